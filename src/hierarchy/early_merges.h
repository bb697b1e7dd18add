#pragma once

#include "hierarchy/steps.h"

namespace covey {

/// Points gathered into clusters under complete, average or weighted linkage. The distance between
/// two clusters is the largest between their points, or the mean with the points' shares as
/// weights.
struct PointGroups {
  Steps steps;                ///< that made the clusters, in no particular order of length
  std::vector<Id> names;      ///< the point that names each cluster in the steps
  std::vector<double> sizes;  ///< of each cluster, in rows
  std::vector<Id> starts;  ///< where each cluster begins in the next two, and where the last ends
  std::vector<Id> points;
  std::vector<double> shares;
};

/// Makes the merges that lists of each point's nearest neighbours can prove right, where that pays.
/// They often leave under half of the clusters, and a fifth of the matrix. Clusters that are near
/// each other in the result are near in space.
PointGroups merge_early(const Points& points, const Space& space, std::span<const double> sizes,
                        Linkage linkage, const Executor& executor);

/// The distances from each group to the groups before it.
class GroupDistances {
 public:
  GroupDistances(const Points& points, const PointGroups& groups, const Space& space,
                 Linkage linkage, const Executor& executor);

  /// Writes those of each group i in `range` to `row_of(i)`. Any thread may call it.
  void fill(Range range, FunctionRef<double*(Index)> row_of);

 private:
  /// into[j] takes in from[j], which has this share.
  void fold_points(const double* from, double share, Index count, double* into) const;
  void fold_groups(const double* by_point, Index n_groups, double* into) const;

  const Points& points_;
  const PointGroups& groups_;
  PackedPoints packed_;
  bool rooted_;
  bool largest_;
  std::vector<Id> group_of_;
  PerWorker<Matrix<double>> scratch_;
};

}  // namespace covey
