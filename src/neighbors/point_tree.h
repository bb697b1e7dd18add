#pragma once

#include <limits>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "kernels/point_search.h"
#include "neighbors/space.h"

namespace covey {

/// The limit of a search that takes any point.
constexpr double kNoLimit = std::numeric_limits<double>::max();

/// 0 to count - 1.
std::vector<Id> all_ids(Index count);

/// Reorders `ids` so that each leaf, and each family of leaves, is a cell of a k-d tree.
void sort_spatially(const Points& points, std::span<Id> ids, const Executor& executor);

/// A copy of the rows `ids`, in that order, as the kernels read them.
class PackedPoints {
 public:
  PackedPoints(const Points& points, std::span<const Id> ids, kernels::Norm norm,
               const Executor& executor);

  const kernels::Leaves& leaves() const { return leaves_; }
  double& at(Index place, Index col) {
    constexpr Index kSize = kernels::kLeafSize;
    return values_[(place / kSize * leaves_.cols + col) * kSize + place % kSize];
  }

 private:
  Buffer<double> values_;
  kernels::Leaves leaves_;
};

/// Exact nearest-point searches among some rows of a matrix. A point is known by its place in the
/// tree's order. Points may move or leave; searches then slow down until the tree is built anew.
/// The matrix must outlive the tree, and hold a point's new position before it moves.
class PointTree {
 public:
  PointTree(const Points& points, std::vector<Id> ids, kernels::Norm norm,
            const Executor& executor);

  /// The row at each place.
  std::span<const Id> ids() const { return ids_; }
  /// Whether trial searches read so many leaves that passes over all of them are cheaper.
  bool scans() const { return scans_; }

  /// Sets the tag of each place. `goal` says how a box sums up its points' tags.
  void set_tags(kernels::Goal goal, FunctionRef<double(Index place)> tag_of,
                const Executor& executor);
  /// For `Goal::weighted`, whose tags are positive. A point that has left may move back in.
  void move(Index place, const double* point, double tag);
  void remove(Index place);

  /// Answers the probes on this thread.
  void search(kernels::Search search, std::span<const kernels::Probe> probes) const;
  /// The same for probes that are the tree's own points, in order: any of them for
  /// `Goal::other_tag`, and whole leaves for `Goal::nearest`.
  void search_own(kernels::Search search, std::span<const kernels::Probe> probes) const;
  /// The same in one pass over some of the leaves.
  void scan(kernels::Search search, std::span<const kernels::Probe> probes, Range leaves) const;
  Index n_leaves() const { return packed_.leaves().count; }
  /// How many probes make a block of work.
  Index probes_per_block() const { return scans_ ? 96 : 256; }

 private:
  struct Level {
    Buffer<double> bounds;
    std::vector<double> tags;
  };

  double* low_of(Level& level, Index box, Index col) const;
  void retag(Index place, double tag);
  void build_boxes(const Executor& executor);
  bool boxes_prune_little(const Points& points) const;
  void build_screen(const Points& points, const Executor& executor);
  void set_in_screen(Index place, const double* point);
  kernels::SearchTree view() const;

  std::vector<Id> ids_;
  PackedPoints packed_;
  std::vector<double> tags_;
  std::vector<Level> levels_;
  std::vector<kernels::BoxLevel> level_views_;
  bool scans_ = false;
  Buffer<float> rounded_;
  Buffer<float> floors_;
  std::vector<double> origin_;
  kernels::Screen screen_;
};

}  // namespace covey
