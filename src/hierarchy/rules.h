// What each linkage makes of a merge.
#pragma once

#include <utility>
#include <vector>

#include "covey/hierarchy.h"
#include "kernels/cluster_rows.h"
#include "neighbors/space.h"

namespace covey {

using kernels::MergeRule;

/// Ward, centroid and median take squared distances.
inline MergeRule merge_rule(Linkage linkage, double size_a, double size_b, double gap) {
  if (linkage == Linkage::single) return {MergeRule::Form::least};
  if (linkage == Linkage::complete) return {MergeRule::Form::most};
  if (linkage == Linkage::ward) return {MergeRule::Form::ward, size_a, size_b, gap};
  MergeRule rule;
  if (linkage == Linkage::average || linkage == Linkage::centroid) {
    rule.a = size_a / (size_a + size_b);
    rule.b = size_b / (size_a + size_b);
  }
  if (linkage == Linkage::centroid || linkage == Linkage::median) rule.gap = rule.a * rule.b * gap;
  return rule;
}

/// Clusters as Ward, centroid and median linkage see them. The squared height of a merge is the
/// squared distance between the centres over the sum of the two tags.
class Centers {
 public:
  Centers(Points points, std::vector<double> sizes, Linkage linkage)
      : points_(std::move(points)), sizes_(std::move(sizes)), linkage_(linkage) {}

  const Points& points() const { return points_; }
  double size(Id id) const { return sizes_[id]; }
  double tag(Id id) const { return linkage_ == Linkage::ward ? 0.5 / sizes_[id] : 0.5; }

  void absorb(Id kept, Id gone) {
    sizes_[kept] += sizes_[gone];
    const double share = linkage_ == Linkage::median ? 0.5 : sizes_[gone] / sizes_[kept];
    double* center = points_.row(kept);
    const double* other = points_.row(gone);
    for (Index j = 0; j < points_.cols(); ++j) center[j] += share * (other[j] - center[j]);
  }

 private:
  Points points_;
  std::vector<double> sizes_;
  Linkage linkage_;
};

}  // namespace covey
