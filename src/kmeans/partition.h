#pragma once

#include <optional>
#include <vector>

#include "kmeans/rows.h"

namespace covey::kmeans {

/// Rows with their present labels, and each cluster's sums. Only rows that change cluster are
/// summed again.
class Partition {
 public:
  /// What one assignment found.
  struct Step {
    Index moved = 0;
    double sse = 0;    ///< about the centres that were given
    double shift = 0;  ///< the squared distance from those to `best_centers`, summed
    Index n_empty = 0;
  };

  explicit Partition(Rows& rows);

  /// Gives each row its nearest centre. The number of centres may change from call to call.
  Step assign(const Centers& centers);
  /// Moves `centers`, those of the last assignment, to `best_centers`, and assigns.
  Step advance(Centers& centers);
  /// Takes `labels` as they are. Each cluster's rows should lie around its centre.
  Step adopt(std::vector<Label> labels, const Centers& centers);

  /// Starts afresh on other rows of the same data, in the memory that it has.
  void move_to(Rows& rows);

  /// Frees whatever can be rebuilt.
  void drop_caches() {
    log_.reset();
    rows_->drop_caches();
  }

  Rows& rows() const { return *rows_; }
  const std::vector<Label>& labels() const { return labels_; }
  std::vector<Label> take_labels() && { return std::move(labels_); }

  /// The centres that suit the present labels. An empty cluster keeps the one it was given.
  const Centers& best_centers() const { return best_centers_; }
  /// What `best_centers` would be after `moves`.
  Centers best_centers_after(std::span<const Move> moves) const;

  /// Counts only rows of positive weight.
  Index count(Index cluster) const { return sums_.tallies[cluster].count; }
  double weight(Index cluster) const { return sums_.tallies[cluster].weight; }
  /// About the centre that was given.
  double sse(Index cluster) const { return steps_[cluster].sse; }
  /// About the mean.
  double scatter(Index cluster) const { return steps_[cluster].scatter; }
  /// The weighted variance of a column, averaged over the columns.
  double mean_variance() const;

 private:
  /// Rows that need no anchors share one at the origin.
  MatrixView<double> anchors() const {
    return {anchors_.row(0), n_sums(), rows_->needs_anchors() ? anchors_.cols() : 0};
  }
  Index n_sums() const { return sums_.offsets.rows(); }
  void make_anchor(Index cluster, const Centers& around);
  Step reassign(const Centers& centers);
  void clear_sums(Index cluster);
  void sum_all(const Centers& around);
  void sum_moves(std::span<const Move> moves, const Centers& centers);
  /// Adds to the sums the `count` moves that `apply` makes, on several threads where that pays.
  void accumulate(Index count, FunctionRef<void(Range, ClusterSums&)> apply);
  Step finish_step(const Centers& centers, Index moved);
  void find_best_centers(const Centers& centers);
  bool sums_have_cancelled() const;

  Rows* rows_;
  std::vector<Label> labels_;
  std::optional<MoveLog> log_;
  /// These two never shrink, so that rows can leave a cluster that no longer exists.
  AlignedMatrix<double> anchors_;
  ClusterSums sums_;
  Centers best_centers_;
  std::vector<kernels::ClusterStep> steps_;
  /// Clusters whose step and best centre still hold.
  std::vector<char> settled_;
};

}  // namespace covey::kmeans
