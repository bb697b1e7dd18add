#pragma once

#include <optional>

#include "covey/kmeans.h"

namespace covey {

struct MiniBatchOptions {
  Index n_clusters = 8;
  KMeansMetric metric = KMeansMetric::euclidean;
  /// These four make the start, from `init_size` rows, as they do in `KMeansOptions`. With an
  /// effort of 0 the start is the seeding alone; with more, a whole fit also ends with exact
  /// updates.
  KMeansInit init = KMeansInit::kmeans_plus_plus;
  std::optional<Matrix<double>> initial_centers{};
  int n_init = 1;
  std::optional<double> effort{};
  /// 0 means 3 batches. It is raised to 3 rows a cluster.
  Index init_size = 0;
  Index batch_size = 1024;
  /// Passes over the data.
  int max_iter = 100;
  /// Stop once one batch shifts the centres by at most this, as in `KMeansOptions`; 0 never does.
  double tol = 0;
  /// Stop after this many batches in a row that do not lower the smoothed SSE. Unset never does.
  std::optional<int> max_no_improvement = 10;
  /// A centre with less than this share of the heaviest one's weight may move to a row, if that
  /// lowers the batch's SSE.
  double reassignment_ratio = 0.01;
  /// Without labels, the fit's `sse` is an estimate from the last batches.
  bool compute_labels = true;
  std::uint64_t seed = 0;
};

/// All that is needed to go on learning.
struct MiniBatchState {
  KMeansModel model;
  std::vector<double> weights;  ///< what each centre has absorbed
  Index steps = 0;              ///< batches so far
};

struct MiniBatchFit : Assignment {
  MiniBatchState state;
  KMeansSummary summary;  ///< an iteration is a pass's worth of batches
};

/// Draws batches at random, in proportion to the weights, and moves each centre to the running mean
/// of the rows that it has been given.
MiniBatchFit fit_minibatch(const DataView& data, const MiniBatchOptions& options,
                           Weights weights = {}, const Execution& execution = {});

/// The state after one more batch, which is all of `batch`. An empty state is started from it.
MiniBatchState partial_fit(MiniBatchState state, const DataView& batch,
                           const MiniBatchOptions& options, Weights weights = {},
                           const Execution& execution = {});

}  // namespace covey
