// Clusters as points, or centres, that are measured anew by each search. With few columns that is
// quicker than reading a distance from a matrix.
#include "core/buffer.h"
#include "kernels/closest_pairs.h"
#include "kernels/dispatch.h"
#include "kernels/merge_rule.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/closest_points.cpp"
#include <hwy/foreach_target.h>

#include "kernels/closest_pairs-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

class PointClusters : public Slots {
 public:
  static Index room(Index n, Index cols) { return Slots::room(n, 2 + cols); }

  PointClusters(MatrixSpan<double> points, std::span<const double> point_sizes, Linkage linkage,
                double* room)
      : Slots(point_sizes, room),
        points_(points),
        linkage_(linkage),
        tags_(extra_row(0)),
        columns_(extra_row(1)),
        costs_(extra_row(1 + points.cols())),
        names_(3 * stride) {
    const Index n = points.rows();
    std::fill_n(tags_, (1 + points.cols()) * stride, 0.5);
    for (Index slot = 0; slot < n; ++slot) {
      names_[slot] = static_cast<std::int32_t>(slot);
      births[slot] = static_cast<double>(slot - n);
      for (Index j = 0; j < points.cols(); ++j) columns_[j * stride + slot] = points(slot, j);
      if (sizes[slot] == 1) continue;
      tags_[slot] = center_tag(linkage, sizes[slot]);
      has_copies_ = true;
    }
  }

  std::int32_t name(Index slot) const { return names_[slot]; }

  HWY_INLINE Least search(Index slot) {
    const double birth = births[slot];
    const bool weighted = linkage_ == Linkage::ward && (birth > 0 || has_copies_);
    const auto tag = broadcast(tags_[slot]);
    return pass(slot, birth < 0 ? slot + 1 : width, costs_, [&](auto distances, Index i) HWY_ATTR {
      return if_older(weighted ? distances / (load(tags_ + i) + tag) : distances, i, birth);
    });
  }

  HWY_INLINE Least merge(Index a, Index b, double /*length*/, double time) {
    merge_center(linkage_, std::span(point(a), points_.cols()), sizes[a], point(b), sizes[b]);
    sizes[a] += sizes[b];
    put(births, a, time);
    put(births, b, kInfinity);
    for (Index j = 0; j < points_.cols(); ++j) put(columns_ + j * stride, a, point(a)[j]);
    if (linkage_ == Linkage::ward) put(tags_, a, center_tag(linkage_, sizes[a]));
    return search(a);
  }

  HWY_INLINE Least reach_from(Index slot) {
    return pass(slot, width, bounds, [&](auto distances, Index i) HWY_ATTR {
      return if_older(hn::Min(distances, load(bounds + i)), i, 0);
    });
  }

  bool is_sparse(Index n_live) const { return n_live < width - std::max(width / 4, kLeafSize); }

  /// Leaves a vacant slot at the end, to which all point whose nearest is gone.
  HWY_NOINLINE Index tidy(Index followed) {
    std::int32_t* moved = names_.data() + stride;
    std::int32_t* sources = moved + stride;
    std::int32_t count = 0;
    for (std::int32_t slot = 0; slot < width; ++slot) {
      sources[count] = slot;
      moved[slot] = count;
      count += static_cast<int>(births[slot] < kInfinity);
    }
    for (Index slot = 0; slot < count; ++slot) {
      const std::int32_t target = nearest[sources[slot]];
      nearest[slot] = births[target] < kInfinity ? moved[target] : count;
      names_[slot] = names_[sources[slot]];
    }
    for (double* row = births; row != costs_; row += stride) {
      for (Index slot = 0; slot < count; ++slot) row[slot] = row[sources[slot]];
    }
    width = round_up(count + 1, kSlotStep);
    std::fill(births + count, births + width, kInfinity);
    std::fill(bounds + count, bounds + width, kInfinity);
    return moved[followed];
  }

 private:
  double* point(Index slot) const { return points_.row(names_[slot]); }

  /// Writes `cost(distances, first slot)` to `out` for the slots below `end`, and returns the
  /// least.
  template <class Cost>
  HWY_INLINE Least pass(Index slot, Index end, double* out, const Cost& cost) const {
    constexpr Index kVectors = kSlotStep / kDoubles;
    const double* query = point(slot);
    const Index cols = points_.cols();
    auto least = broadcast(kInfinity);
    for (Index first = 0; first < end; first += kSlotStep) {
      Vec<double> totals[kVectors];
      COVEY_UNROLL
      for (auto& total : totals) total = broadcast(0.0);
      const double* column = columns_ + first;
      for (Index j = 0; j < cols; ++j, column += stride) {
        const auto value = broadcast(query[j]);
        COVEY_UNROLL
        for (Index v = 0; v < kVectors; ++v) {
          totals[v] = add_gap<Norm::squared>(totals[v], value - load(column + v * kDoubles));
        }
      }
      COVEY_UNROLL
      for (Index v = 0; v < kVectors; ++v) totals[v] = cost(totals[v], first + v * kDoubles);
      COVEY_UNROLL
      for (Index v = 0; v < kVectors; ++v) store(totals[v], out + first + v * kDoubles);
      least = hn::Min(least, hn::Min(hn::Min(totals[0], totals[1]), hn::Min(totals[2], totals[3])));
    }
    return locate_in(out, hn::MinOfLanes(Tag<double>(), least));
  }

  MatrixSpan<double> points_;  ///< by name
  Linkage linkage_;
  bool has_copies_ = false;
  double* tags_;
  double* columns_;
  double* costs_;
  std::vector<std::int32_t> names_;  ///< and two more rows for `tidy`
};

}  // namespace

std::vector<Edge> merge_closest_points(MatrixSpan<double> points, std::span<const double> sizes,
                                       Linkage linkage, const Executor& executor) {
  const Index n = points.rows();
  Buffer<double> room(PointClusters::room(n, points.cols()));
  PointClusters clusters(points, sizes, linkage, room.data());
  if (linkage == Linkage::single) return grow_spanning_tree(clusters, n, executor);
  for (Index slot = 1; slot < n; ++slot) clusters.set_bound(slot, clusters.search(slot));
  return merge_closest(clusters, n, executor);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

std::vector<Edge> merge_closest_points(MatrixSpan<double> points, std::span<const double> sizes,
                                       Linkage linkage, const Executor& executor) {
  return COVEY_DISPATCH(merge_closest_points)(points, sizes, linkage, executor);
}

}  // namespace covey::kernels
#endif
