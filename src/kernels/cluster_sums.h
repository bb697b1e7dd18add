// Running float64 sums of the rows in each cluster, and the centres that they give.
#pragma once

#include <span>
#include <vector>

#include "core/aligned_matrix.h"
#include "core/range.h"
#include "covey/matrix.h"
#include "kernels/row_set.h"

namespace covey::kernels {

constexpr Label kNoCluster = -1;

/// A row that leaves one cluster, or `kNoCluster`, for another.
struct Move {
  Index row;
  Label from;
  Label to;
};

struct Tally {
  Index count = 0;  ///< rows of positive weight
  double weight = 0;
  double squares = 0;  ///< the sum of w |x - anchor|^2
  /// What has left the cluster. Rounding error grows with these, and not with what remains.
  double lost_weight = 0;
  double lost_squares = 0;

  void add(double row_weight, double squared_distance) {
    ++count;
    weight += row_weight;
    squares += row_weight * squared_distance;
  }
  void remove(double row_weight, double squared_distance) {
    --count;
    weight -= row_weight;
    squares -= row_weight * squared_distance;
    lost_weight += row_weight;
    lost_squares += row_weight * squared_distance;
  }
};

/// Rows are summed as offsets from an anchor near their cluster, so that nothing cancels.
struct ClusterSums {
  /// Anchors and offsets are padded with zeros to whole vectors.
  static constexpr Index padded(Index cols) { return round_up(cols, 8); }

  ClusterSums() = default;
  ClusterSums(Index n_clusters, Index cols)
      : offsets(n_clusters, padded(cols)), tallies(n_clusters) {}
  /// A copy with room for `n_clusters`, which is at least as many as this has.
  ClusterSums extended(Index n_clusters) const;
  ClusterSums& operator+=(const ClusterSums& other);

  AlignedMatrix<double> offsets;  ///< the sum of w (x - anchor)
  std::vector<Tally> tallies;
};

/// `weights` may be null.
template <class T>
void apply_moves(RowSet<T> rows, const double* weights, std::span<const Move> moves,
                 MatrixView<double> anchors, ClusterSums& sums);

/// Which points may be centres.
struct CenterRule {
  bool unit_length = false;
  bool single_precision = false;
};

struct ClusterStep {
  double scatter = 0;  ///< the SSE about the mean
  double sse = 0;      ///< the SSE about the old centre
  double shift = 0;    ///< the squared distance from the old centre to the new one
};

/// Writes the best centre that `rule` allows for each of `clusters`. An empty one keeps its old.
void best_centers(const ClusterSums& sums, MatrixView<double> anchors, Range clusters,
                  CenterRule rule, MatrixView<double> old_centers, MatrixSpan<double> new_centers,
                  ClusterStep* steps);

}  // namespace covey::kernels
