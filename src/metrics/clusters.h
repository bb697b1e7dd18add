#pragma once

#include <span>

#include "kmeans/partition.h"

namespace covey::metrics {

/// Labels of any values, numbered from 0 in increasing order.
struct Numbering {
  Numbering(std::span<const Label> given, Index rows);

  Index n_clusters() const { return std::ssize(sizes); }
  /// Whether the criteria are defined.
  bool is_proper() const { return n_clusters() >= 2 && n_clusters() < std::ssize(labels); }
  void require_proper() const;

  std::vector<Label> labels;
  std::vector<Index> sizes;
};

/// Each cluster's mean, and each row's squared distance to its own.
struct Clusters {
  Clusters(const DataView& data, const Numbering& numbering, const Executor& executor);

  double sse() const;

  kmeans::Centers means;
  Buffer<double> squared_distances;
};

double calinski_harabasz(const Numbering& numbering, const Clusters& clusters);
double davies_bouldin(const Numbering& numbering, const Clusters& clusters,
                      const Executor& executor);

/// The Euclidean silhouettes of the `chosen` rows, against all rows.
std::vector<double> silhouettes(const DataView& data, const Numbering& numbering,
                                std::span<const Index> chosen, const Executor& executor);

}  // namespace covey::metrics
