#include "core/require.h"
#include "covey/kmeans.h"
#include "kmeans/checks.h"
#include "kmeans/seeding.h"
#include "kmeans/solve.h"
#include "kmeans/spatial_order.h"

namespace covey {

KMeansFit fit_kmeans(const DataView& data, const KMeansOptions& options, Weights weights,
                     const Execution& execution) {
  kmeans::check_options(options, data.rows());
  const Executor executor(execution);
  const kmeans::OrderedRows ordered(data, weights, options.metric, options.n_clusters,
                                    {kmeans::expected_passes(options)}, executor);
  KMeansFit fit = kmeans::solve(ordered.rows(), options, true);
  ordered.rows().drop_caches();
  fit.labels = ordered.restore(std::move(fit.labels));
  kmeans::finish_fit(ordered.original(), fit.model.centers, fit, fit.summary);
  return fit;
}

std::vector<Index> kmeans_plus_plus(const DataView& data, Index n_clusters, std::uint64_t seed,
                                    int n_trials, Weights weights, const Execution& execution) {
  constexpr int kMaxTrials = 10'000;
  require<ParameterError>(n_trials >= 0 && n_trials <= kMaxTrials,
                          "n_local_trials is {}; expected 1 to {}", n_trials, kMaxTrials);
  kmeans::check_cluster_count(n_clusters, data.rows());
  const Executor executor(execution);
  Random random(seed);
  const auto rows = kmeans::make_rows(data, weights, KMeansMetric::euclidean, {}, executor);
  return kmeans::plus_plus_rows(*rows, n_clusters, n_trials, random);
}

}  // namespace covey
