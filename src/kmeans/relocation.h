// Moving empty clusters to far rows.
#pragma once

#include <optional>
#include <vector>

#include "kmeans/partition.h"

namespace covey::kmeans {

/// Hands out the rows of positive weight and distance, farthest first. Equal rows of one cluster
/// come together, so that a row of weight w behaves as w copies of it would.
class FarthestRows {
 public:
  FarthestRows(const Partition& partition, const Centers& centers);

  /// Empty when no row is left.
  std::vector<Index> next();
  double squared_distance(Index row) const { return distances_[row]; }

 private:
  struct Nearer {
    const double* distances;
    bool operator()(Index a, Index b) const {
      return std::pair(distances[a], b) < std::pair(distances[b], a);
    }
  };
  Nearer nearer() const { return {distances_.data()}; }

  const Partition& partition_;
  Buffer<double> distances_;
  std::vector<Index> heap_;
  std::vector<Index> tied_;
};

struct EqualRows {
  Label cluster = 0;
  Index count = 0;
};

/// Gives each empty cluster the farthest rows that another can spare. `next` hands them out, and
/// `move` puts the last of them into a cluster. Returns the number of clusters filled.
Index relocate(std::vector<Index> counts, FunctionRef<std::optional<EqualRows>()> next,
               FunctionRef<void(Label)> move);

/// The next centres when some clusters are empty. Counts those filled in `relocations`.
Centers fill_empty_clusters(const Partition& partition, const Centers& centers, Index& relocations);

}  // namespace covey::kmeans
