#include "kernels/extremes.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/extremes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

Extremes extremes_of(std::span<const double> values) {
  constexpr std::size_t kStep = kLanes<double>;
  const auto zero = broadcast(0.0);
  auto low = zero;
  auto high = zero;
  auto poison = zero;  // infinity less itself is NaN, whose bits then stay
  const auto take = [&](Vec<double> x, Vec<double> y) HWY_ATTR {
    low = hn::Min(low, hn::Min(x, y));
    high = hn::Max(high, hn::Max(x, y));
    poison = hn::Or(poison, hn::Or(hn::Sub(x, x), hn::Sub(y, y)));
  };
  for (; values.size() >= 2 * kStep; values = values.subspan(2 * kStep)) {
    take(load(values.data()), load(values.data() + kStep));
  }
  for_vectors(values, [&](Index, Vec<double> x) HWY_ATTR { take(x, x); });
  return {min_of_lanes(low), max_of_lanes(high), hn::AllTrue(Tag<double>(), poison == zero)};
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Extremes extremes_of(std::span<const double> values) { return COVEY_DISPATCH(extremes_of)(values); }

}  // namespace covey::kernels
#endif
