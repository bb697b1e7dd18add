#include "kernels/cluster_rows.h"

#include <limits>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cluster_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

constexpr Index kStep = kLanes<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Each lane's least value so far, and the start of the vector that held it.
struct Lowest {
  Vec<double> values;
  Vec<double> starts;

  HWY_INLINE void take(Vec<double> candidates, Vec<double> start) {
    starts = hn::IfThenElse(candidates < values, start, starts);
    values = hn::Min(values, candidates);
  }
};

/// The least of `values_at(i)` over [0, count). `last_values_at(i)` gives the last, partial vector.
template <class ValuesAt, class LastValuesAt>
HWY_INLINE Least find_least(Index count, const ValuesAt& values_at,
                            const LastValuesAt& last_values_at) {
  // Two chains hide the latency of the minimum.
  Lowest even{broadcast(kInfinity), broadcast(0.0)};
  Lowest odd = even;
  auto start = broadcast(0.0);
  const auto step = broadcast<double>(kStep);
  Index i = 0;
  for (; i + 2 * kStep <= count; i += 2 * kStep, start += step + step) {
    even.take(values_at(i), start);
    odd.take(values_at(i + kStep), start + step);
  }
  if (i < count) {
    even.take(last_values_at(i), start);
    odd.take(last_values_at(std::min(i + kStep, count)), start + step);
  }
  const auto least = hn::MinOfLanes(Tag<double>(), hn::Min(even.values, odd.values));
  const auto none = broadcast(kInfinity);
  const auto starts = hn::Min(hn::IfThenElse(even.values == least, even.starts, none),
                              hn::IfThenElse(odd.values == least, odd.starts, none));
  return {hn::GetLane(least),
          static_cast<Index>(min_of_lanes(starts + hn::Iota(Tag<double>(), 0)))};
}

}  // namespace

Least least_of(std::span<const double> values) {
  const auto at = [&](Index i) HWY_ATTR { return load(values.data() + i); };
  return find_least(std::ssize(values), at, at);
}

Least least_born_before(std::span<const double> values, const double* births, double time) {
  const Tag<double> tag;
  const Index count = std::ssize(values);
  const auto none = broadcast(kInfinity);
  return find_least(
      count,
      [&](Index i) HWY_ATTR {
        return hn::IfThenElse(load(births + i) < broadcast(time), load(values.data() + i), none);
      },
      [&](Index i) HWY_ATTR {
        const Index left = std::min(count - i, kStep);
        const auto older = load_first(tag, births + i, left) < broadcast(time);
        return hn::IfThenElse(hn::And(older, hn::FirstN(tag, left)),
                              load_first(tag, values.data() + i, left), none);
      });
}

Least merge_rows(const MergeRule& rule, std::span<double> to_a, const double* to_b,
                 const double* sizes, const double* births) {
  const auto apply = [&](const auto& formula) HWY_ATTR {
    const auto none = broadcast(kInfinity);
    const auto at = [&](Index i) HWY_ATTR {
      const auto merged = formula(load(to_a.data() + i), load(to_b + i), i);
      store(merged, to_a.data() + i);
      return hn::IfThenElse(load(births + i) < none, merged, none);
    };
    return find_least(std::ssize(to_a), at, at);
  };
  using V = Vec<double>;
  const V a = broadcast(rule.a);
  const V b = broadcast(rule.b);
  const V gap = broadcast(rule.gap);
  switch (rule.form) {
    case MergeRule::Form::least:
      return apply([](V x, V y, Index) HWY_ATTR { return hn::Min(x, y); });
    case MergeRule::Form::most:
      return apply([](V x, V y, Index) HWY_ATTR { return hn::Max(x, y); });
    case MergeRule::Form::linear:
      return apply([&](V x, V y, Index) HWY_ATTR { return a * x + b * y - gap; });
    case MergeRule::Form::ward:
      break;
  }
  return apply([&](V x, V y, Index i) HWY_ATTR {
    const V size = load(sizes + i);
    return ((a + size) * x + (b + size) * y - size * gap) / (a + b + size);
  });
}

void square_scaled(std::span<const double> from, double scale, double* to) {
  const Index count = std::ssize(from);
  for_vectors(from, [&](Index i, Vec<double> values) HWY_ATTR {
    values *= broadcast(scale);
    if (i + kStep <= count) return store(values * values, to + i);
    store_first(Tag<double>(), values * values, to + i, count - i);
  });
}

Extremes extremes_of(std::span<const double> values) {
  const auto zero = broadcast(0.0);
  auto low = zero;
  auto high = zero;
  auto poison = zero;  // 0 x infinity is NaN, whose bits then stay
  for_vectors(values, [&](Index, Vec<double> part) HWY_ATTR {
    low = hn::Min(low, part);
    high = hn::Max(high, part);
    poison = hn::Or(poison, part * zero);
  });
  return {min_of_lanes(low), max_of_lanes(high), hn::AllTrue(Tag<double>(), poison == zero)};
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Least least_of(std::span<const double> values) { return COVEY_DISPATCH(least_of)(values); }

Least least_born_before(std::span<const double> values, const double* births, double time) {
  return COVEY_DISPATCH(least_born_before)(values, births, time);
}

Least merge_rows(const MergeRule& rule, std::span<double> to_a, const double* to_b,
                 const double* sizes, const double* births) {
  return COVEY_DISPATCH(merge_rows)(rule, to_a, to_b, sizes, births);
}

void square_scaled(std::span<const double> from, double scale, double* to) {
  COVEY_DISPATCH(square_scaled)(from, scale, to);
}

Extremes extremes_of(std::span<const double> values) { return COVEY_DISPATCH(extremes_of)(values); }

}  // namespace covey::kernels
#endif
