#pragma once

#include <utility>
#include <vector>

#include "covey/hierarchy.h"
#include "kernels/merge_rule.h"
#include "neighbors/space.h"

namespace covey {

/// Clusters as Ward, centroid and median linkage see them.
class Centers {
 public:
  Centers(Points points, std::vector<double> sizes, Linkage linkage)
      : points_(std::move(points)), sizes_(std::move(sizes)), linkage_(linkage) {}

  const Points& points() const { return points_; }
  double size(Id id) const { return sizes_[id]; }
  double tag(Id id) const { return kernels::center_tag(linkage_, sizes_[id]); }

  void absorb(Id kept, Id gone) {
    kernels::merge_center(linkage_, std::span(points_.row(kept), points_.cols()), sizes_[kept],
                          points_.row(gone), sizes_[gone]);
    sizes_[kept] += sizes_[gone];
  }

 private:
  Points points_;
  std::vector<double> sizes_;
  Linkage linkage_;
};

}  // namespace covey
