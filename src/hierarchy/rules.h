// What each linkage makes of a merge.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "covey/hierarchy.h"
#include "neighbors/space.h"

namespace covey {

/// The formula of Lance and Williams: the distance from a third cluster to the union of a and b.
/// Ward, centroid and median take squared distances.
class MergeRule {
 public:
  MergeRule(Linkage linkage, double size_a, double size_b, double gap)
      : linkage_(linkage), size_a_(size_a), size_b_(size_b), gap_(gap) {
    if (linkage == Linkage::average || linkage == Linkage::centroid) {
      share_a_ = size_a / (size_a + size_b);
      share_b_ = size_b / (size_a + size_b);
    }
    if (linkage == Linkage::centroid || linkage == Linkage::median) {
      shrink_ = share_a_ * share_b_ * gap;
    }
  }

  double operator()(double to_a, double to_b, double size) const {
    if (linkage_ == Linkage::complete) return std::max(to_a, to_b);
    if (linkage_ != Linkage::ward) return share_a_ * to_a + share_b_ * to_b - shrink_;
    return ((size_a_ + size) * to_a + (size_b_ + size) * to_b - size * gap_) /
           (size_a_ + size_b_ + size);
  }

 private:
  Linkage linkage_;
  double size_a_;
  double size_b_;
  double gap_;
  double share_a_ = 0.5;
  double share_b_ = 0.5;
  double shrink_ = 0;
};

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
