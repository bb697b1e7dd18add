// The points of a leaf, each in a lane, share one descent of the tree. Apart, each would spend more
// on mispredicted branches than on distances.
#include "kernels/dispatch.h"
#include "kernels/point_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/leaf_search.cpp"
#include <hwy/foreach_target.h>

#include "kernels/point_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

/// The point is read from its own leaf, which is in cache, as its row is not.
HWY_INLINE void measure(const Leaves& leaves, Index place, Index leaf, double* distances) {
  const double* point = leaves.leaf(place / kLeafSize) + place % kLeafSize;
  leaf_distances<Norm::squared, 1, kLeafSize>(&point, leaves.leaf(leaf), leaves.cols, distances);
}

/// Fills the lists of a whole leaf's points from that leaf alone.
void list_own_leaf(const Leaves& leaves, Index count, std::span<const Probe> probes) {
  const Index size = std::ssize(probes);
  const std::int32_t start = probes[0].self;
  HWY_ALIGN double distances[kLeafSize * kLeafSize];
  for (Index i = 0; i < size; ++i) {
    double* row = distances + i * kLeafSize;
    measure(leaves, start + i, start / kLeafSize, row);
    row[i] = kInfinity;
  }
  for (Index first = 0; first < size; first += kDoubles) {
    // Each point in turn enters the sorted lists of all lanes, and moves the farther ones down.
    HWY_ALIGN double lists[kMostByLeaf][kDoubles];
    HWY_ALIGN double members[kMostByLeaf][kDoubles];
    for (Index at = 0; at < count; ++at) {
      store(broadcast(kInfinity), lists[at]);
      store(broadcast(0.0), members[at]);
    }
    for (Index i = 0; i < size; ++i) {
      const auto entering = load(distances + i * kLeafSize + first);
      auto moving = entering;
      auto member = broadcast(static_cast<double>(start + i));
      for (Index at = 0; at < std::min(count, i + 1); ++at) {
        const auto held = load(lists[at]);
        const auto holder = load(members[at]);
        const auto yields = entering < held;
        store(hn::Min(held, moving), lists[at]);
        store(hn::IfThenElse(yields, member, holder), members[at]);
        moving = hn::Max(held, moving);
        member = hn::IfThenElse(yields, holder, member);
      }
    }
    for (Index lane = 0; lane < std::min(kDoubles, size - first); ++lane) {
      for (Index at = 0; at < std::min(count, size - 1); ++at) {
        probes[first + lane].distances[at] = lists[at][lane];
        probes[first + lane].places[at] = static_cast<std::int32_t>(members[at][lane]);
      }
    }
  }
}

/// The order in which leaves are read depends on the tree alone, and so does the winner of a tie.
template <Goal kGoal>
class LeafSearch {
 public:
  LeafSearch(const SearchTree& tree, Index count, Index own)
      : tree_(tree), count_(count), own_(own) {}

  HWY_INLINE void run(std::span<const Probe> probes) {
    if (kGoal == Goal::nearest) list_own_leaf(tree_.leaves, count_, probes);
    std::uint32_t lanes = 0;
    for (const Probe& probe : probes) {
      const Index lane = probe.self - own_ * kLeafSize;
      probes_[lane] = &probe;
      limits_[lane] = probe.distances[count_ - 1];
      lanes |= 1U << lane;
    }
    own_tag_ = probes[0].tag;
    for (const Probe& probe : probes) own_tag_ = probe.tag == own_tag_ ? own_tag_ : -2;
    if (kGoal == Goal::other_tag && tree_.levels[0].tags[own_] < 0) read_leaf(own_, lanes);
    search_family(std::ssize(tree_.levels) - 1, 0);
  }

 private:
  /// The box's low in the first column. Its high is `kFanOut` on, and the next column twice that.
  const double* lows_of(Index level, Index box) const {
    return tree_.levels[level].bounds + box / kFanOut * tree_.leaves.cols * 2 * kFanOut +
           box % kFanOut;
  }

  void search_family(Index level, Index family) {
    const double* own = lows_of(0, own_);
    const double* lows = lows_of(level, family * kFanOut);
    const double* tags = tree_.levels[level].tags + family * kFanOut;
    Siblings siblings;
    for (Index i = 0; i < kFanOut; i += kDoubles) {
      auto total = broadcast(0.0);
      for (Index j = 0; j < tree_.leaves.cols * 2 * kFanOut; j += 2 * kFanOut) {
        const auto above = load(lows + j + i) - broadcast(own[j + kFanOut]);
        const auto below = broadcast(own[j]) - load(lows + j + kFanOut + i);
        total = add_gap<Norm::squared>(total, hn::Max(hn::Max(above, below), broadcast(0.0)));
      }
      siblings.set(i, costs<kGoal>(total, tags + i, own_tag_));
    }
    while (true) {
      const auto [sibling, cost] = siblings.pop();
      if (!(cost < highest_limit())) return;
      const Index box = family * kFanOut + sibling;
      if (level == 0 && box == own_) continue;
      const std::uint32_t lanes = lanes_near(lows + sibling, tags[sibling]);
      if (lanes == 0) continue;
      level > 0 ? search_family(level - 1, box) : read_leaf(box, lanes);
    }
  }

  HWY_INLINE double highest_limit() const {
    auto highest = load(limits_);
    COVEY_UNROLL
    for (Index i = kDoubles; i < kLeafSize; i += kDoubles)
      highest = hn::Max(highest, load(limits_ + i));
    return max_of_lanes(highest);
  }

  /// A bit for each probe that the box may hold a result for.
  HWY_INLINE std::uint32_t lanes_near(const double* lows, double tag) const {
    Vec<double> totals[kLeafSize / kDoubles];
    COVEY_UNROLL
    for (auto& total : totals) total = broadcast(0.0);
    const double* column = tree_.leaves.leaf(own_);
    for (Index j = 0; j < tree_.leaves.cols; ++j, column += kLeafSize, lows += 2 * kFanOut) {
      COVEY_UNROLL
      for (Index i = 0; i < kLeafSize; i += kDoubles) {
        const auto value = load(column + i);
        const auto nearest = hn::Max(broadcast(lows[0]), hn::Min(value, broadcast(lows[kFanOut])));
        totals[i / kDoubles] = add_gap<Norm::squared>(totals[i / kDoubles], nearest - value);
      }
    }
    std::uint32_t lanes = 0;
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) {
      const auto cost = costs<kGoal>(totals[i / kDoubles], tree_.tags + own_ * kLeafSize + i, tag);
      lanes |= lane_bits(cost < load(limits_ + i)) << i;
    }
    return lanes;
  }

  /// Finds out first which probes gain, with no branch to mispredict.
  HWY_INLINE void read_leaf(Index leaf, std::uint32_t lanes) {
    HWY_ALIGN double distances[kLeafSize * kLeafSize];
    double nearest[kLeafSize];
    std::uint32_t improved = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const Probe& probe = *probes_[lane];
      double* row = distances + lane * kLeafSize;
      measure(tree_.leaves, probe.self, leaf, row);
      auto least = broadcast(kInfinity);
      COVEY_UNROLL
      for (Index i = 0; i < kLeafSize; i += kDoubles) {
        const auto cost = costs<kGoal>(load(row + i), tree_.tags + leaf * kLeafSize + i, probe.tag);
        store(cost, row + i);
        least = hn::Min(least, cost);
      }
      nearest[lane] = min_of_lanes(least);
      improved |= std::uint32_t{nearest[lane] < limits_[lane]} << lane;
    }
    for (; improved != 0; improved &= improved - 1) {
      const int lane = std::countr_zero(improved);
      const Probe& probe = *probes_[lane];
      double* row = distances + lane * kLeafSize;
      if constexpr (kGoal == Goal::nearest) {
        Results<kGoal>(tree_, probe, count_).take_leaf(leaf, row);
      } else {
        std::uint32_t winners = 0;
        COVEY_UNROLL
        for (Index i = 0; i < kLeafSize; i += kDoubles) {
          winners |= lane_bits(load(row + i) == broadcast(nearest[lane])) << i;
        }
        *probe.distances = nearest[lane];
        *probe.places = static_cast<std::int32_t>(leaf * kLeafSize + std::countr_zero(winners));
      }
      limits_[lane] = probe.distances[count_ - 1];
    }
  }

  const SearchTree& tree_;
  Index count_;
  Index own_;
  double own_tag_ = 0;  ///< that of all the probes, or else one that no box has
  const Probe* probes_[kLeafSize];
  HWY_ALIGN double limits_[kLeafSize] = {};  ///< 0 in a lane without a probe
};

}  // namespace

void descend_by_leaf(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  for (auto first = probes.begin(); first != probes.end();) {
    const Index leaf = first->self / kLeafSize;
    const auto last = std::find_if(
        first, probes.end(), [&](const Probe& probe) { return probe.self / kLeafSize != leaf; });
    if (search.goal == Goal::nearest) {
      LeafSearch<Goal::nearest>(tree, search.count, leaf).run({first, last});
    } else {
      LeafSearch<Goal::other_tag>(tree, 1, leaf).run({first, last});
    }
    first = last;
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void descend_by_leaf(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  COVEY_DISPATCH(descend_by_leaf)(tree, search, probes);
}

}  // namespace covey::kernels
#endif
