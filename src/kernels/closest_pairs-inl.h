// The loops of closest_pairs.h, for any store of clusters.
#if defined(COVEY_KERNELS_CLOSEST_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_CLOSEST_PAIRS_INL_H
#undef COVEY_KERNELS_CLOSEST_PAIRS_INL_H
#else
#define COVEY_KERNELS_CLOSEST_PAIRS_INL_H
#endif

#include <algorithm>
#include <bit>

#include "core/range.h"
#include "kernels/closest_pairs.h"
#include "kernels/leaves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// The slots that a pass takes at a time, in enough vectors to hide the latency of a minimum.
constexpr Index kSlotStep = 4 * kDoubles;

/// The first of the least values.
struct Least {
  double value = kInfinity;
  Index at = 0;
};

/// The least of `values_at(i)` over [0, width), in every lane.
template <class ValuesAt>
HWY_INLINE Vec<double> least_value(Index width, const ValuesAt& values_at) {
  auto least = broadcast(kInfinity);
  for (Index i = 0; i < width; i += kSlotStep) {
    const auto low = hn::Min(values_at(i), values_at(i + kDoubles));
    const auto high = hn::Min(values_at(i + 2 * kDoubles), values_at(i + 3 * kDoubles));
    least = hn::Min(least, hn::Min(low, high));
  }
  return hn::MinOfLanes(Tag<double>(), least);
}

/// Where `values_at` first gives `least`, as it must somewhere. Looking again costs less than
/// keeping track of places on the way.
template <class ValuesAt>
HWY_INLINE Least locate(Vec<double> least, const ValuesAt& values_at) {
  for (Index first = 0;; first += kSlotStep) {
    COVEY_UNROLL
    for (Index i = 0; i < kSlotStep; i += kDoubles) {
      const std::uint32_t lanes = lane_bits(values_at(first + i) == least);
      if (lanes != 0) return {hn::GetLane(least), first + i + std::countr_zero(lanes)};
    }
  }
}

HWY_INLINE Least locate_in(const double* values, Vec<double> least) {
  return locate(least, [values](Index i) HWY_ATTR { return load(values + i); });
}

/// row[slot] = value, as a store of the whole vector. The next pass can then load that at once,
/// where after a narrower store it would wait for all earlier work to end.
HWY_INLINE void put(double* row, Index slot, double value) {
  const Index lane = slot & (kDoubles - 1);
  const auto chosen = hn::Iota(Tag<std::int64_t>(), 0) == broadcast<std::int64_t>(lane);
  row += slot - lane;
  store(hn::IfThenElse(hn::RebindMask(Tag<double>(), chosen), broadcast(value), load(row)), row);
}

/// What is known of each cluster, by its slot. A pair is the concern of the one born later.
struct Slots {
  /// An odd number of cache lines, so that a column spreads over all of a cache's sets. A vector
  /// that starts at any slot ends within it.
  static Index stride_for(Index n) { return round_up(n, 32) + 8; }
  static Index room(Index n, Index n_extra_rows) { return (3 + n_extra_rows) * stride_for(n) + 8; }

  /// The rows start at the first cache line of `memory`.
  Slots(std::span<const double> point_sizes, double* memory)
      : width(round_up(std::ssize(point_sizes), kSlotStep)),
        stride(stride_for(std::ssize(point_sizes))),
        births(memory + -reinterpret_cast<std::uintptr_t>(memory) % 64 / 8),
        sizes(births + stride),
        bounds(sizes + stride),
        nearest(width) {
    const Index n = std::ssize(point_sizes);
    for (Index i = 0; i < stride; i += kDoubles) {
      store(broadcast(kInfinity), births + i);
      store(broadcast(1.0), sizes + i);
      store(broadcast(kInfinity), bounds + i);
    }
    std::fill_n(births, n, 0);
    std::ranges::copy(point_sizes, sizes);
  }

  double* extra_row(Index i) const { return bounds + (i + 1) * stride; }

  HWY_INLINE void set_bound(Index slot, Least least) {
    bounds[slot] = least.value;
    nearest[slot] = static_cast<std::int32_t>(least.at);
  }

  HWY_INLINE Least least_bound() const {
    return locate_in(bounds,
                     least_value(width, [&](Index i) HWY_ATTR { return load(bounds + i); }));
  }

  /// `values` for the slots from `first` that were born before `time`, and infinity for the rest.
  HWY_INLINE Vec<double> if_older(Vec<double> values, Index first, double time) const {
    return hn::IfThenElse(load(births + first) < broadcast(time), values, broadcast(kInfinity));
  }

  Index width;  ///< of a pass
  Index stride;
  double* births;  ///< not above 0 for a point, a merge's number for its union, infinite once gone
  double* sizes;
  double* bounds;                     ///< no pair of the cluster's concern is closer
  std::vector<std::int32_t> nearest;  ///< where each bound was found
};

inline void report_step(Index step, Index n_steps, const Executor& executor) {
  if (step % 256 == 255) executor.report({"merging", step, n_steps});
}

/// A cluster searches again only when its bound is the least of all (Muellner, 2011). `Clusters`
/// are `Slots` whose bounds are set, with these calls.
///   search(slot)              the closest pair of that cluster's concern
///   merge(a, b, length, time) puts the union in slot a, and searches for it
///   name(slot)                one of the cluster's points
///   is_sparse(n_live)         whether it pays to tidy
///   tidy(slot)                closes the gaps; returns where that cluster has gone
template <class Clusters>
HWY_INLINE std::vector<Edge> merge_closest(Clusters& clusters, Index n, const Executor& executor) {
  std::vector<Edge> steps(n - 1);
  double* const bounds = clusters.bounds;
  Least next = clusters.least_bound();
  Least last;
  for (Index step = 0; step < n - 1;) {
    // Ties take turns. One cluster that won them all would make a tree too deep to recurse into.
    if (next.value == last.value) {
      const Index turn =
          std::find(bounds + last.at + 1, bounds + clusters.width, last.value) - bounds;
      if (turn < clusters.width) next.at = turn;
    }
    const auto [length, a] = next;
    const Index b = clusters.nearest[a];
    // The best of the others is looked for first, so that it need not wait for the search.
    put(bounds, a, kInfinity);
    const bool is_current = clusters.births[b] <= clusters.births[a];
    if (is_current) {
      put(bounds, b, kInfinity);
      steps[step] = {clusters.name(a), clusters.name(b), length};
      report_step(step++, n - 1, executor);
      last = {length, a};
    }
    next = clusters.least_bound();
    const Least found =
        is_current ? clusters.merge(a, b, length, static_cast<double>(step)) : clusters.search(a);
    put(bounds, a, found.value);
    clusters.nearest[a] = static_cast<std::int32_t>(found.at);
    if (found.value < next.value || (found.value == next.value && a < next.at)) {
      next = {found.value, a};
    }
    if (clusters.is_sparse(n - step)) {
      last.at = clusters.tidy(last.at);
      next = clusters.least_bound();
    }
  }
  return steps;
}

/// Prim's algorithm, in which `bounds` are the distances to the tree. `reach_from(slot)` lowers
/// them by a point that has left for the tree, and returns the least.
///
/// A step names the point that was added before, not the nearest one: once the steps are sorted,
/// the two are in one cluster by then.
template <class Clusters>
HWY_INLINE std::vector<Edge> grow_spanning_tree(Clusters& clusters, Index n,
                                                const Executor& executor) {
  std::vector<Edge> steps(n - 1);
  Least next;
  for (Index step = 0; step < n - 1; ++step) {
    if (clusters.is_sparse(n - step)) next.at = clusters.tidy(next.at);
    const Index added = next.at;
    put(clusters.births, added, kInfinity);
    put(clusters.bounds, added, kInfinity);
    next = clusters.reach_from(added);
    steps[step] = {clusters.name(added), clusters.name(next.at), next.value};
    report_step(step, n - 1, executor);
  }
  return steps;
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
