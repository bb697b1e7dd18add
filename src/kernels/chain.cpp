#include "kernels/chain.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/chain.cpp"
#include <hwy/foreach_target.h>

#include "kernels/chain_small-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace chain {

/// Brings the row's peak near 1. Returns the factor, and adds to `taken` the logarithm of its
/// inverse: to base 2 in the scaled semiring, so that the sum is exact.
template <Semiring S>
HWY_INLINE double rescale(double* row, Index stride, double& taken) {
  V peaks = load(row);
  for (Index j = kWidth; j < stride; j += kWidth) peaks = hn::Max(peaks, load(row + j));
  const double peak = max_of_lanes(peaks);
  double factor = 0;
  if constexpr (S == Semiring::scaled) {
    const std::int64_t exponent = std::bit_cast<std::int64_t>(std::max(peak, kLeastPeak)) >> 52;
    factor = std::bit_cast<double>((2046 - exponent) << 52);
    taken += static_cast<double>(exponent - 1023);
  } else if (peak > kLogZero) {
    factor = -peak;
    taken += peak;
  }
  for (Index j = 0; j < stride; j += kWidth) {
    store(times<S>(load(row + j), broadcast(factor)), row + j);
  }
  return factor;
}

// The arguments are copies, which the stores cannot alias.
template <Semiring S, Layout L>
HWY_NOINLINE void run_forward(Arcs arcs, Trellis trellis, ForwardOptions options) {
  constexpr bool kSmall = L != Layout::dense && L != Layout::sparse;
  if constexpr (kSmall) arcs.stride = kWidth;
  const Index stride = arcs.stride;
  const Index row_mask = options.keep_rows ? -1 : 1;
  const std::span<Strand> all = trellis.strands;
  for (Index s = 0; s < std::ssize(all); ++s) {
    double* row = trellis.forward + all[s].first * stride;
    const double* emission = trellis.emissions + trellis.emission_rows[all[s].first] * stride;
    for (Index j = 0; L != Layout::words && j < stride; j += kWidth) {
      store(times<S>(load(row + j), load(emission + j)), row + j);
    }
    store(broadcast(1.0), trellis.extremes + s * kWidth);
    all[s].extreme = 0;  // for now, what the rescalings take out
  }
  const V zero = broadcast(S == Semiring::scaled ? 0.0 : kLogZero);
  std::span<Strand> strands = all;
  for (Index t = 1; !(strands = reaching(strands, t)).empty(); ++t) {
    if constexpr (kSmall) {
      const Range steps{t, strands.back().length};
      for (Index s = 0; s < std::ssize(strands); s += kGroup) {
        forward_in_registers<S, L>(arcs, trellis, options,
                                   {s, std::min(s + kGroup, std::ssize(strands))}, steps);
      }
      t = steps.end - 1;
      continue;
    }
    double* table = trellis.forward + (t & row_mask) * stride;
    const auto emit = [&]<int N>(Index s, Index state, const V(&predicted)[N]) COVEY_INLINE_LAMBDA {
      const Index first = all[s].first;
      const double* emission = trellis.emissions + trellis.emission_rows[first + t] * stride;
      const double* next = trellis.emissions + trellis.emission_rows[first + t + 1] * stride;
      V least = load(trellis.extremes + s * kWidth);
      COVEY_UNROLL
      for (Index v = 0; v < N; ++v) {
        const Index j = state + v * kWidth;
        __builtin_prefetch(next + j);
        store(times<S>(predicted[v], load(emission + j)), table + first * stride + j);
        least = options.exact_zeros
                    ? hn::IfThenElse(predicted[v] == zero, least, hn::Min(least, predicted[v]))
                    : hn::Min(least, predicted[v]);
      }
      if constexpr (S == Semiring::scaled) store(least, trellis.extremes + s * kWidth);
    };
    advance<S, L>(arcs, trellis.forward + ((t - 1) & row_mask) * stride, strands, zero, emit);
    if (S == Semiring::max || !rescales_at(t)) continue;
    for (Strand& strand : strands) {
      trellis.scales[strand.first + t] =
          rescale<S>(table + strand.first * stride, stride, strand.extreme);
    }
  }
  for (Index s = 0; s < std::ssize(all); ++s) {
    all[s].log_scale += all[s].extreme * (S == Semiring::scaled ? std::numbers::ln2 : 1);
    all[s].extreme = min_of_lanes(load(trellis.extremes + s * kWidth));
  }
}

template <Semiring S, Layout L>
HWY_NOINLINE void run_backward(Arcs reversed, Trellis trellis) {
  if constexpr (L == Layout::one_vector) reversed.stride = kWidth;
  const Index stride = reversed.stride;
  const std::span<Strand> all = trellis.strands;
  const V floor = broadcast(S == Semiring::scaled ? kBackwardFloor : kLogZero);
  Index started = 0;
  for (Index t = all.front().length - 1; t >= 0; --t) {
    const auto emit = [&]<int N>(Index s, Index state, const V(&values)[N]) COVEY_INLINE_LAMBDA {
      V greatest = load(trellis.extremes + s * kWidth);
      COVEY_UNROLL
      for (Index v = 0; v < N; ++v) {
        finish_backward<S>(trellis, stride, all[s].first + t, state + v * kWidth, rescales_at(t),
                           values[v], greatest);
      }
      if constexpr (S == Semiring::scaled) store(greatest, trellis.extremes + s * kWidth);
    };
    if constexpr (L == Layout::one_vector) {
      const Range steps{started < std::ssize(all) ? all[started].length - 1 : 0, t + 1};
      for (Index s = 0; s < started; s += kGroup) {
        backward_in_registers<S>(reversed, trellis, {s, std::min(s + kGroup, started)}, steps);
      }
      t = steps.begin;
    } else {
      advance<S, L>(reversed, trellis.backward + (t + 1) * stride, all.first(started), floor, emit);
    }
    for (; started < std::ssize(all) && all[started].length > t; ++started) {
      store(broadcast(0.0), trellis.extremes + started * kWidth);
      const double* last = trellis.backward + (all[started].first + t) * stride;
      for (Index j = 0; j < stride; j += kWidth) {
        const V values[] = {hn::Max(load(last + j), floor)};
        emit(started, j, values);
      }
    }
  }
  for (Index s = 0; s < std::ssize(all); ++s) {
    all[s].extreme = max_of_lanes(load(trellis.extremes + s * kWidth));
  }
}

template <Semiring S>
void forward_in_layout(const Arcs& arcs, const Trellis& trellis, ForwardOptions options) {
  if (!arcs.dense()) return run_forward<S, Layout::sparse>(arcs, trellis, options);
  if (arcs.stride > kWidth) return run_forward<S, Layout::dense>(arcs, trellis, options);
  if constexpr (kWidth >= 4 && S == Semiring::max) {
    if (trellis.choices != nullptr) return run_forward<S, Layout::choices>(arcs, trellis, options);
  }
  if constexpr (kWidth >= 4) run_forward<S, Layout::one_vector>(arcs, trellis, options);
}

}  // namespace chain

Index chain_lanes() { return chain::kWidth; }

void forward(Semiring semiring, const Arcs& arcs, const Trellis& trellis, ForwardOptions options) {
  using namespace chain;
  using enum Semiring;
  if (semiring == log) return run_forward<log, Layout::sparse>(arcs, trellis, options);
  if (semiring == max) return forward_in_layout<max>(arcs, trellis, options);
  forward_in_layout<scaled>(arcs, trellis, options);
}

void backward(Semiring semiring, const Arcs& reversed, const Trellis& trellis) {
  using namespace chain;
  using enum Semiring;
  if (semiring == log) return run_backward<log, Layout::sparse>(reversed, trellis);
  if (!reversed.dense()) return run_backward<scaled, Layout::sparse>(reversed, trellis);
  if (reversed.stride > kWidth) return run_backward<scaled, Layout::dense>(reversed, trellis);
  if constexpr (kWidth >= 4) run_backward<scaled, Layout::one_vector>(reversed, trellis);
}

void forward_words(Semiring semiring, const Arcs& matrices, const Trellis& trellis) {
  using namespace chain;
  using enum Semiring;
  if constexpr (kWidth >= 4) {
    if (semiring == max) return run_forward<max, Layout::words>(matrices, trellis, {false});
    run_forward<scaled, Layout::words>(matrices, trellis, {false});
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Index chain_lanes() { return COVEY_DISPATCH(chain_lanes)(); }

void forward(Semiring semiring, const Arcs& arcs, const Trellis& trellis, ForwardOptions options) {
  COVEY_DISPATCH(forward)(semiring, arcs, trellis, options);
}

void backward(Semiring semiring, const Arcs& reversed, const Trellis& trellis) {
  COVEY_DISPATCH(backward)(semiring, reversed, trellis);
}

void forward_words(Semiring semiring, const Arcs& matrices, const Trellis& trellis) {
  COVEY_DISPATCH(forward_words)(semiring, matrices, trellis);
}

}  // namespace covey::kernels
#endif
