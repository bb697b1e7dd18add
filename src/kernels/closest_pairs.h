// Linkage one closest pair at a time. A merge is a few short passes over the clusters, which a call
// and a dispatch for each would outlast, so the whole loop is a kernel.
//
// Both return the n - 1 steps, and those of single linkage are not yet in order. `sizes` counts the
// rows at each point.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/executor.h"
#include "covey/hierarchy.h"
#include "kernels/leaves.h"

namespace covey::kernels {

/// Distances between points that someone else owns.
struct Triangle {
  const double* values = nullptr;
  /// The distance from i to j is values[starts[i] + j], for j above i if `upper`, or else below it.
  std::vector<Index> starts;
  bool upper = false;
  /// If set, each distance is multiplied by this and squared.
  std::optional<double> squaring_scale{};
};

/// How many doubles `merge_closest_rows` may need. It touches only those that it does.
Index room_for_rows(Index n, Linkage linkage);

/// Any linkage, without a copy of the triangle.
std::vector<Edge> merge_closest_rows(const Triangle& triangle, std::span<const double> sizes,
                                     Linkage linkage, double* room, const Executor& executor);

/// Single, Ward, centroid or median linkage, with squared lengths. `points` is overwritten.
std::vector<Edge> merge_closest_points(MatrixSpan<double> points, std::span<const double> sizes,
                                       Linkage linkage, const Executor& executor);

}  // namespace covey::kernels
