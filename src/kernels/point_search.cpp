#include "kernels/point_search.h"

#include <bit>
#include <limits>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/point_search.cpp"
#include <hwy/foreach_target.h>

#include "kernels/leaves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A probe's results so far, and the rules of its goal.
template <Goal kGoal>
class Results {
 public:
  HWY_INLINE Results(const SearchTree& tree, const Probe& probe, Index count)
      : tree_(tree),
        probe_(probe),
        last_(count - 1),
        tag_(kGoal == Goal::nearest ? 0 : tree.tags[probe.self]) {}

  /// Distances to points or boxes, as the goal ranks them.
  HWY_INLINE Vec<double> costs(Vec<double> distances, const double* tags) const {
    if constexpr (kGoal == Goal::weighted) return distances / (load(tags) + broadcast(tag_));
    if constexpr (kGoal == Goal::other_tag) {
      return hn::IfThenElse(load(tags) == broadcast(tag_), broadcast(kInfinity), distances);
    }
    return distances;
  }

  template <class Cost>
  HWY_INLINE static auto may_improve(Cost cost, Cost limit) {
    if constexpr (kGoal == Goal::weighted) {
      return cost <= limit;
    } else {
      return cost < limit;
    }
  }

  HWY_INLINE double limit() const { return probe_.distances[last_]; }

  HWY_INLINE void take_leaf(Index leaf, double* distances) const {
    const Index first = leaf * kLeafSize;
    const auto bar = broadcast(limit());
    std::uint32_t candidates = 0;
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) {
      const auto cost = costs(load(distances + i), tree_.tags + first + i);
      store(cost, distances + i);
      candidates |= lane_bits(may_improve(cost, bar)) << i;
    }
    if (probe_.self >= first && probe_.self < first + kLeafSize) {
      candidates &= ~(1U << (probe_.self - first));
    }
    if (candidates == 0) return;
    if (kGoal != Goal::nearest || last_ == 0) {
      take_best(first, distances, candidates);
      return;
    }
    for (; candidates != 0; candidates &= candidates - 1) {
      const int i = std::countr_zero(candidates);
      if (distances[i] < limit()) insert(distances[i], static_cast<std::int32_t>(first + i));
    }
  }

 private:
  HWY_INLINE void take_best(Index first, double* costs, std::uint32_t candidates) const {
    auto lowest = broadcast(kInfinity);
    const auto self = broadcast(static_cast<double>(probe_.self - first));
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) {
      const auto is_self = hn::Iota(Tag<double>(), i) == self;
      lowest = hn::IfThenElse(is_self, lowest, hn::Min(lowest, load(costs + i)));
    }
    lowest = hn::MinOfLanes(Tag<double>(), lowest);
    std::uint32_t best = 0;
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) {
      best |= lane_bits(load(costs + i) == lowest) << i;
    }
    const double cost = hn::GetLane(lowest);
    for (best &= candidates; best != 0; best &= best - 1) {
      const auto place = static_cast<std::int32_t>(first + std::countr_zero(best));
      if (cost < limit() || (kGoal == Goal::weighted && wins_tie(place))) {
        *probe_.distances = cost;
        *probe_.places = place;
      }
    }
  }

  HWY_INLINE bool wins_tie(std::int32_t place) const {
    const std::int32_t id = tree_.ids[probe_.self];
    return *probe_.places < 0 || (tree_.ids[place] ^ id) < (tree_.ids[*probe_.places] ^ id);
  }

  HWY_INLINE void insert(double distance, std::int32_t place) const {
    Index at = last_;
    for (; at > 0 && probe_.distances[at - 1] > distance; --at) {
      probe_.distances[at] = probe_.distances[at - 1];
      probe_.places[at] = probe_.places[at - 1];
    }
    probe_.distances[at] = distance;
    probe_.places[at] = place;
  }

  const SearchTree& tree_;
  Probe probe_;
  Index last_;
  double tag_;
};

/// The boxes of one family that are still to be visited. A key is a box's cost with its place
/// in the lowest bits, which only lowers the bound, so one minimum gives both.
class Siblings {
 public:
  HWY_INLINE void set(Index i, Vec<double> costs) {
    const auto bits = hn::BitCast(Tag<std::int64_t>(), costs);
    const auto cleared = hn::AndNot(broadcast<std::int64_t>(kFanOut - 1), bits);
    store<std::int64_t>(hn::Or(cleared, hn::Iota(Tag<std::int64_t>(), i)), keys_ + i);
  }

  /// Removes the nearest box, and returns its place and cost.
  HWY_INLINE std::pair<Index, double> pop() {
    auto lowest = load(keys_);
    for (Index i = kDoubles; i < kFanOut; i += kDoubles) lowest = hn::Min(lowest, load(keys_ + i));
    lowest = hn::MinOfLanes(Tag<std::int64_t>(), lowest);
    for (Index i = 0; i < kFanOut; i += kDoubles) {
      const auto keys = load(keys_ + i);
      const auto visited = broadcast(std::bit_cast<std::int64_t>(kInfinity));
      store<std::int64_t>(hn::IfThenElse(keys == lowest, visited, keys), keys_ + i);
    }
    const std::int64_t key = hn::GetLane(lowest);
    return {key & (kFanOut - 1), std::bit_cast<double>(key & ~(kFanOut - 1))};
  }

 private:
  HWY_ALIGN std::int64_t keys_[kFanOut];
};

template <Norm kNorm, Goal kGoal>
HWY_INLINE void measure_boxes(const BoxLevel& level, Index family, Index cols, const double* point,
                              const Results<kGoal>& results, Siblings& siblings) {
  const double* bounds = level.bounds + family * cols * 2 * kFanOut;
  for (Index i = 0; i < kFanOut; i += kDoubles) {
    auto total = broadcast(0.0);
    for (Index j = 0; j < cols; ++j) {
      const double* lows = bounds + j * 2 * kFanOut + i;
      const auto value = broadcast(point[j]);
      const auto nearest = hn::Max(load(lows), hn::Min(value, load(lows + kFanOut)));
      total = add_gap<kNorm>(total, nearest - value);
    }
    siblings.set(i, results.costs(total, level.tags + family * kFanOut + i));
  }
}

template <Norm kNorm, Goal kGoal>
Index descend_all(const SearchTree& tree, Index count, std::span<const Probe> probes) {
  constexpr Index kMaxLevels = 12;  // for 2^31 points
  const Index top = std::ssize(tree.levels) - 1;
  const Index cols = tree.leaves.cols;
  Siblings pending[kMaxLevels];
  HWY_ALIGN double distances[kLeafSize];
  Index leaves_read = 0;
  for (const Probe& probe : probes) {
    const Results<kGoal> results(tree, probe, count);
    Index family = 0;
    measure_boxes<kNorm>(tree.levels[top], family, cols, probe.point, results, pending[top]);
    for (Index level = top; level <= top;) {
      const auto [sibling, cost] = pending[level].pop();
      const Index box = family * kFanOut + sibling;
      if (!results.may_improve(cost, results.limit())) {
        ++level;
        family /= kFanOut;
      } else if (level == 0) {
        leaf_distances<kNorm, 1>(&probe.point, tree.leaves.leaf(box), cols, distances);
        results.take_leaf(box, distances);
        ++leaves_read;
      } else {
        --level;
        family = box;
        measure_boxes<kNorm>(tree.levels[level], family, cols, probe.point, results,
                             pending[level]);
      }
    }
  }
  return leaves_read;
}

template <Goal kGoal>
Index descend_by_norm(const SearchTree& tree, Index count, std::span<const Probe> probes) {
  if constexpr (kGoal != Goal::weighted) {
    if (tree.leaves.norm == Norm::manhattan) {
      return descend_all<Norm::manhattan, kGoal>(tree, count, probes);
    }
    if (tree.leaves.norm == Norm::chebyshev) {
      return descend_all<Norm::chebyshev, kGoal>(tree, count, probes);
    }
  }
  return descend_all<Norm::squared, kGoal>(tree, count, probes);
}

template <Goal kGoal>
void scan_all(const SearchTree& tree, Index count, std::span<const Probe> probes, Range leaves) {
  HWY_ALIGN double distances[kTileQueries * kLeafSize];
  for (Index leaf = leaves.begin; leaf < leaves.end; ++leaf) {
    for (Index next = 0; next < std::ssize(probes);) {
      const Probe* tile[kTileQueries];
      const double* points[kTileQueries];
      int size = 0;
      for (; next < std::ssize(probes) && size < kTileQueries; ++next) {
        const Probe& probe = probes[next];
        if (kGoal == Goal::other_tag && tree.levels[0].tags[leaf] == tree.tags[probe.self])
          continue;
        tile[size++] = &probe;
      }
      if (size == 0) break;
      for (int q = 0; q < kTileQueries; ++q) points[q] = tile[std::min(q, size - 1)]->point;
      if (size == 1 && tree.leaves.norm == Norm::squared) {
        leaf_distances<Norm::squared, 1>(points, tree.leaves.leaf(leaf), tree.leaves.cols,
                                         distances);
      } else {
        tile_distances(tree.leaves, leaf, points, distances);
      }
      for (int q = 0; q < size; ++q) {
        Results<kGoal>(tree, *tile[q], count).take_leaf(leaf, distances + q * kLeafSize);
      }
    }
  }
}

}  // namespace

Index descend(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  if (search.goal == Goal::weighted) return descend_by_norm<Goal::weighted>(tree, 1, probes);
  if (search.goal == Goal::other_tag) return descend_by_norm<Goal::other_tag>(tree, 1, probes);
  return descend_by_norm<Goal::nearest>(tree, search.count, probes);
}

void scan(const SearchTree& tree, Search search, std::span<const Probe> probes, Range leaves) {
  if (search.goal == Goal::weighted) return scan_all<Goal::weighted>(tree, 1, probes, leaves);
  if (search.goal == Goal::other_tag) return scan_all<Goal::other_tag>(tree, 1, probes, leaves);
  scan_all<Goal::nearest>(tree, search.count, probes, leaves);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Index descend(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  return COVEY_DISPATCH(descend)(tree, search, probes);
}

void scan(const SearchTree& tree, Search search, std::span<const Probe> probes, Range leaves) {
  COVEY_DISPATCH(scan)(tree, search, probes, leaves);
}

}  // namespace covey::kernels
#endif
