#pragma once

#include <functional>

#include "covey/kmeans.h"

namespace covey {

enum class BisectingStrategy {
  best_split,       ///< the split that leaves the lowest total SSE
  biggest_inertia,  ///< the cluster with the largest SSE
  largest_cluster,  ///< the cluster with the most rows
};

struct BisectingNode {
  Index left = -1;  ///< the children's places in `BisectingModel::nodes`; -1 for a leaf
  Index right = -1;
  Label label = -1;   ///< a leaf's cluster; -1 for an inner node
  double weight = 0;  ///< of the training rows that reached the node
  double sse = 0;     ///< of those rows about the node's centre

  bool operator==(const BisectingNode&) const = default;
};

struct BisectingModel {
  KMeansModel flat;  ///< the k final centres
  /// The root, then the two children of each split, in the order that the splits were made.
  std::vector<BisectingNode> nodes;
  Matrix<double> node_centers;  ///< a row for each node
  /// Whether `flat` was refined after the splits. If so a row takes its nearest centre in `flat`;
  /// if not, it descends the tree, to the nearer child each time.
  bool refined = false;
};

struct BisectingOptions {
  Index n_clusters = 8;
  KMeansMetric metric = KMeansMetric::euclidean;
  BisectingStrategy strategy = BisectingStrategy::best_split;
  /// These four apply to each 2-means split, as in `KMeansOptions`.
  KMeansInit init = KMeansInit::kmeans_plus_plus;
  int n_init = 1;
  int max_iter = 300;
  double tol = 1e-4;
  /// Finish with flat k-means from the leaves. It lowers the SSE, but the clusters no longer nest.
  bool refine = false;
  std::uint64_t seed = 0;
  /// If set, this takes the place of `init`: it gives two centres from which to split the rows
  /// `members`. It is called on the calling thread, so one cluster is split at a time.
  std::function<Matrix<double>(std::span<const Index> members, std::uint64_t seed)> start{};
};

struct BisectingFit : Assignment {
  BisectingModel model;
  KMeansSummary summary;
};

BisectingFit fit_bisecting(const DataView& data, const BisectingOptions& options,
                           Weights weights = {}, const Execution& execution = {});

std::vector<Label> predict(const BisectingModel& model, const DataView& data,
                           const Execution& execution = {});

/// As `predict`, with the sum of squared distances.
Assignment assign(const BisectingModel& model, const DataView& data, Weights weights = {},
                  const Execution& execution = {});

}  // namespace covey
