// exp and log of vectors of floats or doubles, right for zeros, infinities and NaN.
#if defined(COVEY_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_MATH_INL_H
#undef COVEY_KERNELS_MATH_INL_H
#else
#define COVEY_KERNELS_MATH_INL_H
#endif

#include <array>
#include <limits>
#include <numbers>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class T>
struct FloatFormat {
  using Bits = hwy::MakeUnsigned<T>;
  static constexpr bool kDouble = sizeof(T) == 8;
  static constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  static constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  /// From here to twice this, a float's last place is 1.
  static constexpr T kIntegerScale = Bits{1} << kFractionBits;
  /// ln 2 in two parts. The first is short, so its product with an exponent is exact.
  static constexpr T kLn2High = kDouble ? 0x1.62e42feep-1 : 0x1.62ep-1;
  static constexpr T kLn2Low = static_cast<T>(std::numbers::ln2_v<long double> - kLn2High);
};

/// The polynomial with these coefficients, constant term first. The odd and the even terms are
/// summed apart, which halves the chain of dependent operations.
template <class V, class T, std::size_t N>
HWY_INLINE V polynomial(V x, const std::array<T, N>& coefficients) {
  const V square = x * x;
  V sums[2];
  COVEY_UNROLL
  for (std::size_t i = N - 1; i > 0; --i) {
    const V coefficient = broadcast(coefficients[i]);
    sums[i % 2] = i + 2 >= N ? coefficient : hn::MulAdd(sums[i % 2], square, coefficient);
  }
  return hn::MulAdd(hn::MulAdd(sums[0], x, sums[1]), x, broadcast(coefficients[0]));
}

/// e^x within 3 units in the last place, for x up to 709 (88 in float); larger x gives rubbish.
/// Below -708 (-87), -infinity included, it gives 0, never a subnormal. NaN gives NaN.
template <class V>
HWY_INLINE V exp_no_overflow(V x) {
  using T = hn::TFromV<V>;
  using Format = FloatFormat<T>;
  static constexpr auto kTaylor = [] {
    std::array<T, Format::kDouble ? 13 : 7> terms{};
    double factorial = 1;
    for (std::size_t i = 0; i < terms.size(); factorial *= ++i) terms[i] = 1 / factorial;
    return terms;
  }();
  // The sum rounds x / ln 2 to an integer n, and holds n's biased exponent in its last bits.
  const V rounder = broadcast<T>(Format::kIntegerScale + Format::kBias);
  const V biased = hn::MulAdd(x, broadcast(std::numbers::log2e_v<T>), rounder);
  const V n = biased - rounder;
  const V rest = hn::NegMulAdd(n, broadcast(Format::kLn2Low),
                               hn::NegMulAdd(n, broadcast(Format::kLn2High), x));
  const V power = hn::BitCast(Tag<T>(), hn::ShiftLeft<Format::kFractionBits>(
                                            hn::BitCast(Tag<typename Format::Bits>(), biased)));
  const auto underflows = x < broadcast<T>(Format::kDouble ? -708 : -87);
  return hn::IfThenZeroElse(underflows, polynomial(rest, kTaylor) * power);
}

/// As `exp_no_overflow`, but infinity for x above 709 (88 in float).
template <class V>
HWY_INLINE V fast_exp(V x) {
  using T = hn::TFromV<V>;
  return hn::IfThenElse(x > broadcast<T>(FloatFormat<T>::kDouble ? 709 : 88),
                        broadcast(std::numeric_limits<T>::infinity()), exp_no_overflow(x));
}

/// ln x - `twos` ln 2 within 3 units in the last place, for a positive, normal, finite x.
template <class V>
HWY_INLINE V log_of_normal(V x, V twos = broadcast<hn::TFromV<V>>(0)) {
  using T = hn::TFromV<V>;
  using Format = FloatFormat<T>;
  const Tag<typename Format::Bits> bits;
  static constexpr auto kAtanh = [] {
    std::array<T, Format::kDouble ? 10 : 5> terms{};
    for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = T{2} / (2 * i + 1);
    return terms;
  }();
  // x = m 2^e with m between sqrt(1/2) and sqrt(2).
  const auto one = hn::BitCast(bits, broadcast<T>(1));
  const auto root_half = hn::BitCast(bits, broadcast(std::numbers::sqrt2_v<T> / 2));
  const auto biased = hn::ShiftRight<Format::kFractionBits>(hn::BitCast(bits, x) + one - root_half);
  const V m = hn::BitCast(
      Tag<T>(), hn::BitCast(bits, x) + one - hn::ShiftLeft<Format::kFractionBits>(biased));
  const V e = hn::BitCast(Tag<T>(), biased | hn::BitCast(bits, broadcast(Format::kIntegerScale))) -
              broadcast<T>(Format::kIntegerScale + Format::kBias) - twos;
  const V s = (m - broadcast<T>(1)) / (m + broadcast<T>(1));
  const V small = hn::MulAdd(s, polynomial(s * s, kAtanh), e * broadcast(Format::kLn2Low));
  return hn::MulAdd(e, broadcast(Format::kLn2High), small);
}

/// ln x for any x: -infinity at 0, and NaN below.
template <class V>
HWY_INLINE V fast_log(V x) {
  using T = hn::TFromV<V>;
  using Limits = std::numeric_limits<T>;
  const auto subnormal = x < broadcast(Limits::min());
  V log = log_of_normal(hn::IfThenElse(subnormal, x * broadcast(FloatFormat<T>::kIntegerScale), x),
                        hn::IfThenElseZero(subnormal, broadcast<T>(FloatFormat<T>::kFractionBits)));
  log = hn::IfThenElse(x > broadcast<T>(0), log, broadcast(Limits::quiet_NaN()));
  log = hn::IfThenElse(x == broadcast<T>(0), broadcast(-Limits::infinity()), log);
  return hn::IfThenElse(x == broadcast(Limits::infinity()), x, log);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
