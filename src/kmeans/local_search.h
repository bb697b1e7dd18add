#pragma once

#include "covey/random.h"
#include "kmeans/partition.h"

namespace covey::kmeans {

/// A local search over the centres of some rows. Deadlines are in the rows' work.
class LocalSearch {
 public:
  /// Starts from `centers`, and keeps them at the best that it has found.
  LocalSearch(Partition& partition, Centers& centers, Random& random);

  /// The SSE at the start, and after each improvement.
  const std::vector<double>& history() const { return history_; }
  /// The centres that the partition's labels belong to. Only `wander` lets them be worse than the
  /// best.
  const Centers& current() const { return detour_ ? *detour_ : best_; }

  /// Descends from `centers`, and goes on from the result if it is better, or worse by less than
  /// the share `slack`. Returns whether it does.
  bool try_centers(Centers centers, double deadline, double slack = 0);
  /// Adds `depth` centres, descends, removes as many, and tries what is left.
  bool breathe(Index depth, double noise, double deadline, double slack = 0);
  /// Takes random breaths until the deadline, accepting ever smaller losses.
  void wander(double deadline);

 private:
  /// Lloyd's iterations, until one gains less than `gain` of an average cluster's SSE.
  double descend(Centers& centers, double gain, double deadline);
  double polish(Centers& centers, double sse, double deadline);
  /// The share of the SSE that one cluster holds on average.
  double one_cluster() const { return 1 / static_cast<double>(best_.rows()); }

  Partition& partition_;
  Rows& rows_;
  Random& random_;
  Centers& best_;
  std::optional<Centers> detour_;  ///< the current centres, where they are not the best
  double current_sse_;
  std::vector<double> history_;
};

}  // namespace covey::kmeans
