#include "kernels/normals.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normals.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

using Words = Vec<std::uint64_t>;

template <int kBits>
HWY_INLINE Words rotate_left(Words words) {
  return hn::ShiftLeft<kBits>(words) | hn::ShiftRight<64 - kBits>(words);
}

HWY_INLINE Words next_words(Words (&state)[4]) {
  const Words result = rotate_left<23>(state[0] + state[3]) + state[0];
  const Words shifted = hn::ShiftLeft<17>(state[1]);
  state[2] ^= state[0];
  state[3] ^= state[1];
  state[1] ^= state[2];
  state[0] ^= state[3];
  state[2] ^= shifted;
  state[3] = rotate_left<45>(state[3]);
  return result;
}

/// From 1 to below 2, by the upper 52 bits.
HWY_INLINE Vec<double> from_one_to_two(Words words) {
  return hn::BitCast(Tag<double>(), hn::ShiftRight<12>(words)) | broadcast(1.0);
}

/// The Taylor series in x² of cos x or, from `first` = 1, of sin x / x. It is exact to rounding up
/// to a right angle.
constexpr std::array<double, 11> alternating_series(int first) {
  std::array<double, 11> terms{1};
  for (int i = 1; i < std::ssize(terms); ++i) {
    terms[i] = -terms[i - 1] / ((2 * i + first) * (2 * i + first - 1));
  }
  return terms;
}

}  // namespace

void fill_normal(std::uint64_t* words, double* values, Index n_batches) {
  static constexpr auto kCosine = alternating_series(0);
  static constexpr auto kSine = alternating_series(1);
  constexpr Index kGenerators = Normals::kGenerators;
  for (Index lane = 0; lane < kGenerators; lane += kLanes<double>) {
    Words state[4];
    for (int i = 0; i < 4; ++i) state[i] = load(words + i * kGenerators + lane);
    for (Index batch = 0; batch < n_batches; ++batch) {
      const auto uniform = broadcast(2.0) - from_one_to_two(next_words(state));
      const auto radius = hn::Sqrt(broadcast(-2.0) * log_of_normal(uniform));
      // The angle covers half of the circle, and a spare bit picks the half.
      const Words turn = next_words(state);
      const auto angle = (from_one_to_two(turn) - broadcast(1.5)) * broadcast(std::numbers::pi);
      const auto sign = hn::BitCast(Tag<double>(), hn::ShiftLeft<63>(turn));
      double* out = values + batch * Normals::kBatch + lane;
      store(radius * angle * polynomial(angle * angle, kSine), out);
      store((radius ^ sign) * polynomial(angle * angle, kCosine), out + kGenerators);
    }
    for (int i = 0; i < 4; ++i) store<std::uint64_t>(state[i], words + i * kGenerators + lane);
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void Normals::fill(std::span<double> values) {
  const auto fill_batches = COVEY_DISPATCH(fill_normal);
  fill_batches(state_.data(), values.data(), std::ssize(values) / kBatch);
  if (const Index rest = std::ssize(values) % kBatch; rest > 0) {
    double last[kBatch];
    fill_batches(state_.data(), last, 1);
    std::copy_n(last, rest, values.end() - rest);
  }
}

}  // namespace covey::kernels
#endif
