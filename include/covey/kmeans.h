#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"
#include "covey/summary.h"

namespace covey {

enum class KMeansInit {
  kmeans_plus_plus,  ///< greedy k-means++
  random,            ///< distinct rows, drawn in proportion to their weights
};

enum class KMeansMetric {
  euclidean,
  cosine,  ///< spherical k-means: rows count by direction alone, and centres have length 1
};

struct KMeansModel {
  Matrix<double> centers;  ///< k x d; a fit on float32 rows gives values that float32 can hold
  KMeansMetric metric = KMeansMetric::euclidean;
};

struct KMeansOptions {
  Index n_clusters = 8;
  KMeansMetric metric = KMeansMetric::euclidean;
  KMeansInit init = KMeansInit::kmeans_plus_plus;
  /// k x d. If given, it replaces `init` and `n_init`.
  std::optional<Matrix<double>> initial_centers{};
  /// Independent starts, of which the best is kept. Raising `effort` is usually the better buy.
  int n_init = 1;
  int max_iter = 300;
  /// Stop once the centres' total squared shift is at most `tol` times the mean column variance.
  /// With 0, only unchanged labels or `max_iter` stop the fit.
  double tol = 1e-4;
  /// The work spent on escaping local minima: 0 is plain Lloyd, and 10 is ten times the default.
  /// Unset means 1, or 0 where `initial_centers` is given.
  std::optional<double> effort{};
  std::uint64_t seed = 0;
};

struct KMeansSummary : FitSummary {
  std::string method;      ///< how rows were assigned to centres
  Index relocations = 0;   ///< times an empty cluster was moved to a far row
  bool optimal = false;    ///< whether the centres are proved best, as they can be for one column
  Index improvements = 0;  ///< refinement moves that were kept
};

/// Each row's cluster, and the weighted sum of squared distances to the centres.
struct Assignment {
  std::vector<Label> labels;
  double sse = 0;
};

struct KMeansFit : Assignment {
  KMeansModel model;
  KMeansSummary summary;
};

KMeansFit fit_kmeans(const DataView& data, const KMeansOptions& options, Weights weights = {},
                     const Execution& execution = {});

/// The rows that greedy k-means++ picks as starting centres. Each is the best of `n_trials`
/// candidates; 0 means 2 + ln k. From 128 k and 4,096 rows on, candidates are judged on a weighted
/// sample, and 0 means one more.
std::vector<Index> kmeans_plus_plus(const DataView& data, Index n_clusters, std::uint64_t seed = 0,
                                    int n_trials = 0, Weights weights = {},
                                    const Execution& execution = {});

/// Each row's squared distance to the centre that `labels` gives it.
std::vector<double> squared_errors(const KMeansModel& model, const DataView& data,
                                   std::span<const Label> labels, const Execution& execution = {});

/// Each row's nearest centre by direct float64 distance, the lowest index on a tie.
std::vector<Label> predict(const KMeansModel& model, const DataView& data,
                           const Execution& execution = {});

/// As `predict`, with the sum of squared distances.
Assignment assign(const KMeansModel& model, const DataView& data, Weights weights = {},
                  const Execution& execution = {});

/// Writes each row's distance to each centre into `distances`, n x k, of float or double.
template <class T>
void transform(const KMeansModel& model, const DataView& data, MatrixSpan<T> distances,
               const Execution& execution = {});

}  // namespace covey
