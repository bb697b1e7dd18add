#pragma once

#include <span>

#include "hierarchy/steps.h"

namespace covey {

/// Clusters that can name their nearest neighbours. They start as the points 0 to n - 1.
class Clusters {
 public:
  virtual ~Clusters() = default;

  /// Sets each edge's `b` and `length` to those of the cluster nearest to its `a`. For
  /// `merge_mutual_pairs`, `b` may be -1: not known.
  virtual void find_nearest(std::span<Edge> edges) = 0;
  /// Returns which of the two names the union.
  virtual Id merge(const Edge& edge) = 0;
};

/// Merges the closest pair each time. It suits any linkage, but is sequential.
Steps merge_closest_pairs(Clusters& clusters, Index n_points, const Executor& executor);

/// Merges, in rounds, all pairs that are known to be each other's nearest. The linkage must be
/// reducible, and ties must go to the lowest XOR of the two names. The steps are not yet in order.
Steps merge_mutual_pairs(Clusters& clusters, Index n_points, const Executor& executor);

}  // namespace covey
