// Clusters as rows of distances, on a triangle that is only read.
//
// A pair's distance stands in the triangle if both are points, and otherwise in a row that the
// newer of the two was given at its birth. So no column is ever written.
#include <numeric>
#include <utility>

#include "kernels/closest_pairs.h"
#include "kernels/dispatch.h"
#include "kernels/merge_rule.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/closest_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/closest_pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

class RowClusters : public Slots {
 public:
  RowClusters(const Triangle& triangle, std::span<const double> point_sizes, Linkage linkage,
              double* room)
      : Slots(point_sizes, room),
        triangle_(triangle),
        linkage_(linkage),
        n_(std::ssize(point_sizes)),
        points_(n_) {
    std::iota(points_.begin(), points_.end(), 0);
    if (triangle.upper) std::ranges::reverse(points_);
    if (linkage == Linkage::single) return;
    rows_.resize(n_);
    unions_.reserve(n_ / 2);
    spare_rows_.reserve(n_ / 2 + 2);
  }

  static std::int32_t name(Index slot) { return static_cast<std::int32_t>(slot); }
  static bool is_sparse(Index /*n_live*/) { return false; }
  static Index tidy(Index slot) { return slot; }

  HWY_INLINE Least search(Index slot) const {
    if (const double* row = rows_[slot]) {
      const auto at = [&, birth = births[slot]](Index i)
                          HWY_ATTR { return if_older(load(row + i), i, birth); };
      return locate(least_value(width, at), at);
    }
    auto least = broadcast(kInfinity);
    auto other = least;
    for_stored(slot, [&](Index i, Vec<double> values) HWY_ATTR {
      const auto lower = hn::Min(least, if_older(values, i, 1));
      least = other;
      other = lower;
    });
    least = hn::MinOfLanes(Tag<double>(), hn::Min(least, other));
    if (hn::GetLane(least) == kInfinity) return {};
    const auto [first, end] = stored(slot);
    const double* row = stored_row(slot);
    const auto [value, at] = locate(least, [&, first = first, end = end](Index i) HWY_ATTR {
      i += first;
      return if_older(i + kDoubles <= end ? load(row + i) : last_values(row + i, end - i), i, 1);
    });
    const std::optional<double> scale = triangle_.squaring_scale;
    return {scale ? square(value * *scale) : value, first + at};
  }

  HWY_INLINE Least merge(Index a, Index b, double length, double time) {
    double* to_a = take_row(a);
    double* to_b = take_row(b);
    const Least least = merge_rows(merge_rule(linkage_, sizes[a], sizes[b], length), to_a, to_b);
    spare_rows_.push_back(to_b);
    rows_[a] = to_a;
    unions_.push_back({a, to_a});
    put(births, a, time);
    sizes[a] += sizes[b];
    return least;
  }

  HWY_INLINE Least reach_from(Index slot) {
    double* reach = bounds;
    for_stored(slot, [&](Index i, Vec<double> values) HWY_ATTR {
      store(hn::Min(load(reach + i), if_older(values, i, 1)), reach + i);
    });
    take_column(slot, [&](Index i, double value) { reach[i] = std::min(reach[i], value); });
    return least_bound();
  }

 private:
  struct Union {
    Index slot;
    const double* row;
  };

  template <class T>
  HWY_INLINE static T square(T value) {
    return value * value;
  }

  /// The slots that a point's row of the triangle covers.
  Range stored(Index slot) const { return triangle_.upper ? Range{slot + 1, n_} : Range{0, slot}; }
  const double* stored_row(Index slot) const { return triangle_.values + triangle_.starts[slot]; }

  HWY_INLINE static Vec<double> last_values(const double* from, Index count) {
    const Tag<double> tag;
    return hn::IfThenElse(hn::FirstN(tag, count), load_first(tag, from, count),
                          broadcast(kInfinity));
  }

  /// Calls `visit(first slot, distances)` for each vector of that row, filled up with infinity.
  template <class Visit>
  HWY_INLINE void for_stored(Index slot, const Visit& visit) const {
    auto [i, end] = stored(slot);
    const double* row = stored_row(slot);
    for (; i + 2 * kDoubles <= end; i += 2 * kDoubles) {
      visit(i, load(row + i));
      visit(i + kDoubles, load(row + i + kDoubles));
    }
    for (; i < end; i += kDoubles) visit(i, last_values(row + i, std::min(end - i, kDoubles)));
  }

  /// Calls `visit(slot, distance)` for the other points that are left, and takes this one out.
  template <class Visit>
  HWY_INLINE void take_column(Index slot, const Visit& visit) {
    const double* column = triangle_.values + slot;
    const Index* starts = triangle_.starts.data();
    std::int32_t* at = &points_.back();
    for (Index point = *at; point != slot;) {
      visit(point, column[starts[point]]);
      point = std::exchange(*--at, static_cast<std::int32_t>(point));
    }
    points_.pop_back();
  }

  HWY_INLINE double* take_point(Index slot) {
    if (spare_rows_.empty()) {
      spare_rows_.push_back(extra_row(rows_used_++));
      std::fill_n(spare_rows_.back(), width, 0);
    }
    double* row = spare_rows_.back();
    spare_rows_.pop_back();
    if (triangle_.squaring_scale) {
      const double scale = *triangle_.squaring_scale;
      for_stored(slot, [&](Index i, Vec<double> values)
                           HWY_ATTR { store(square(values * broadcast(scale)), row + i); });
      take_column(slot, [&](Index i, double value) { row[i] = square(value * scale); });
    } else {
      for_stored(slot, [&](Index i, Vec<double> values) HWY_ATTR { store(values, row + i); });
      take_column(slot, [&](Index i, double value) { row[i] = value; });
    }
    return row;
  }

  /// Takes a cluster out, and returns its distances to all the live ones.
  HWY_INLINE double* take_row(Index slot) {
    put(births, slot, kInfinity);
    double* row = std::exchange(rows_[slot], nullptr);
    if (row == nullptr) {
      row = take_point(slot);
      for (const Union& other : unions_) row[other.slot] = other.row[slot];
      return row;
    }
    Union* at = &unions_.back();
    for (Union newer = *at; newer.slot != slot; newer = std::exchange(*--at, newer)) {
      row[newer.slot] = newer.row[slot];
    }
    unions_.pop_back();
    return row;
  }

  /// Makes `to_a` the row of the union, and returns its least.
  HWY_INLINE Least merge_rows(const MergeRule& rule, double* to_a, const double* to_b) const {
    using V = Vec<double>;
    const auto apply = [&](const auto& formula) HWY_ATTR {
      return least_value(width, [&](Index i) HWY_ATTR {
        const V merged = if_older(formula(load(to_a + i), load(to_b + i), i), i, kInfinity);
        store(merged, to_a + i);
        return merged;
      });
    };
    const V a = broadcast(rule.a);
    const V b = broadcast(rule.b);
    const V gap = broadcast(rule.gap);
    V least;
    if (rule.form == MergeRule::Form::most) {
      least = apply([](V x, V y, Index) HWY_ATTR { return hn::Max(x, y); });
    } else if (rule.form == MergeRule::Form::linear) {
      least = apply([&](V x, V y, Index) HWY_ATTR { return a * x + b * y - gap; });
    } else {
      least = apply([&](V x, V y, Index i) HWY_ATTR {
        const V size = load(sizes + i);
        return ((a + size) * x + (b + size) * y - size * gap) / (a + b + size);
      });
    }
    return locate_in(to_a, least);
  }

  const Triangle& triangle_;
  Linkage linkage_;
  Index n_;
  std::vector<std::int32_t> points_;  ///< those that are left, with the longest rows last
  std::vector<double*> rows_;         ///< null for a point
  std::vector<Union> unions_;         ///< those that are left, oldest first
  Index rows_used_ = 0;               ///< only so many are touched as there are unions at one time
  std::vector<double*> spare_rows_;
};

}  // namespace

std::vector<Edge> merge_closest_rows(const Triangle& triangle, std::span<const double> sizes,
                                     Linkage linkage, double* room, const Executor& executor) {
  const Index n = std::ssize(sizes);
  RowClusters clusters(triangle, sizes, linkage, room);
  if (linkage == Linkage::single) return grow_spanning_tree(clusters, n, executor);
  constexpr Index kDistancesPerBlock = 1 << 19;
  executor.for_blocks(n, divide_up(kDistancesPerBlock, n), [&](Range slots) HWY_ATTR {
    for (Index i = slots.begin; i < slots.end; ++i) clusters.set_bound(i, clusters.search(i));
  });
  return merge_closest(clusters, n, executor);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Index room_for_rows(Index n, Linkage linkage) {
  return HWY_STATIC_DISPATCH(Slots)::room(n, linkage == Linkage::single ? 0 : n / 2 + 2);
}

std::vector<Edge> merge_closest_rows(const Triangle& triangle, std::span<const double> sizes,
                                     Linkage linkage, double* room, const Executor& executor) {
  return COVEY_DISPATCH(merge_closest_rows)(triangle, sizes, linkage, room, executor);
}

}  // namespace covey::kernels
#endif
