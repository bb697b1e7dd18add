// What the searches of point_search.h share.
#if defined(COVEY_KERNELS_POINT_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_POINT_SEARCH_INL_H
#undef COVEY_KERNELS_POINT_SEARCH_INL_H
#else
#define COVEY_KERNELS_POINT_SEARCH_INL_H
#endif

#include <bit>
#include <limits>

#include "kernels/leaves-inl.h"
#include "kernels/point_search.h"
#include "kernels/row_ops.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Gives up a few costs in rising order, without branches. A key is a cost with its place in the
/// lowest bits, so one minimum gives both, and the cost comes back rounded down.
template <Index kSize>
class CostQueue {
 public:
  HWY_INLINE void set(Index i, Vec<double> costs) {
    const auto bits = hn::BitCast(Tag<std::int64_t>(), costs);
    const auto cleared = hn::AndNot(broadcast<std::int64_t>(kSize - 1), bits);
    keys_[i / kDoubles] = hn::Or(cleared, hn::Iota(Tag<std::int64_t>(), i));
  }

  /// Removes the lowest, and returns its place and cost. The cost is infinite once none is left.
  HWY_INLINE std::pair<Index, double> pop() {
    auto lowest = keys_[0];
    COVEY_UNROLL
    for (const auto& keys : keys_) lowest = hn::Min(lowest, keys);
    lowest = hn::MinOfLanes(Tag<std::int64_t>(), lowest);
    const auto removed = broadcast(std::bit_cast<std::int64_t>(kInfinity));
    COVEY_UNROLL
    for (auto& keys : keys_) keys = hn::IfThenElse(keys == lowest, removed, keys);
    const std::int64_t key = hn::GetLane(lowest);
    return {key & (kSize - 1), std::bit_cast<double>(key & ~(kSize - 1))};
  }

 private:
  Vec<std::int64_t> keys_[kSize / kDoubles];
};

/// Distances between what has `tags` and what has `tag`, as the goal ranks them.
template <Goal kGoal>
HWY_INLINE Vec<double> costs(Vec<double> distances, const double* tags, double tag) {
  if constexpr (kGoal == Goal::weighted) return distances / (load(tags) + broadcast(tag));
  if constexpr (kGoal == Goal::other_tag) {
    return hn::IfThenElse(load(tags) == broadcast(tag), broadcast(kInfinity), distances);
  }
  return distances;
}

/// A probe's results so far, and the rules of its goal.
template <Goal kGoal>
class Results {
 public:
  HWY_INLINE Results(const SearchTree& tree, const Probe& probe, Index count)
      : tree_(tree), probe_(probe), last_(count - 1), tag_(probe.tag) {}

  double tag() const { return tag_; }

  template <class Cost>
  HWY_INLINE static auto may_improve(Cost cost, Cost limit) {
    if constexpr (kGoal == Goal::weighted) {
      return cost <= limit;
    } else {
      return cost < limit;
    }
  }

  HWY_INLINE double limit() const { return probe_.distances[last_]; }

  /// Turns a leaf's distances into costs. Returns a bit for each point that may improve the
  /// results.
  HWY_INLINE std::uint32_t rank(Index leaf, double* distances) const {
    const Index first = leaf * kLeafSize;
    const auto bar = broadcast(limit());
    std::uint32_t candidates = 0;
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) {
      const auto cost = costs<kGoal>(load(distances + i), tree_.tags + first + i, tag_);
      store(cost, distances + i);
      candidates |= lane_bits(may_improve(cost, bar)) << i;
    }
    const bool holds_self = probe_.self >= first && probe_.self < first + kLeafSize;
    return holds_self ? candidates & ~(1U << (probe_.self - first)) : candidates;
  }

  /// Takes a leaf's distances or, if `kScreened`, lower bounds on them.
  template <bool kScreened = false>
  HWY_INLINE void take_leaf(Index leaf, double* distances) const {
    std::uint32_t candidates = rank(leaf, distances);
    if (candidates == 0) return;
    const auto take = [&](Index i) HWY_ATTR {
      const auto place = static_cast<std::int32_t>(leaf * kLeafSize + i);
      if (may_improve(distances[i], limit()))
        offer(kScreened ? measure(place) : distances[i], place);
    };
    if (std::popcount(candidates) <= 2) {
      for (; candidates != 0; candidates &= candidates - 1) take(std::countr_zero(candidates));
      return;
    }
    // Nearest first, so that the limit soon shuts out the rest.
    CostQueue<kLeafSize> queue;
    COVEY_UNROLL
    for (Index i = 0; i < kLeafSize; i += kDoubles) queue.set(i, load(distances + i));
    while (true) {
      const auto [i, cost] = queue.pop();
      if (!may_improve(cost, limit())) break;
      if (((candidates >> i) & 1) != 0) take(i);
    }
  }

 private:
  HWY_INLINE double measure(std::int32_t place) const {
    const Index cols = tree_.leaves.cols;
    const double* row = tree_.screen.rows + tree_.ids[place] * cols;
    const double distance = kernels::squared_distance(row, probe_.point, cols);
    return kGoal == Goal::weighted ? distance / (tree_.tags[place] + tag_) : distance;
  }

  HWY_INLINE bool wins_tie(std::int32_t place) const {
    const std::int32_t id = tree_.ids[probe_.self];
    return *probe_.places < 0 || (tree_.ids[place] ^ id) < (tree_.ids[*probe_.places] ^ id);
  }

  HWY_INLINE void offer(double distance, std::int32_t place) const {
    if (!(distance < limit() ||
          (kGoal == Goal::weighted && distance == limit() && wins_tie(place))))
      return;
    Index at = last_;
    for (; kGoal == Goal::nearest && at > 0 && probe_.distances[at - 1] > distance; --at) {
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

using Siblings = CostQueue<kFanOut>;

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
