#include "kmeans/checks.h"

#include <cmath>

#include "core/require.h"
#include "core/validate.h"
#include "kernels/panels.h"

namespace covey::kmeans {
namespace {

constexpr Index kMaxClusters = kernels::kMaxCenters / 2;  // refinement adds centres for a while

}  // namespace

void check_cluster_count(Index n_clusters, Index rows) {
  require<ParameterError>(n_clusters >= 1 && n_clusters <= kMaxClusters,
                          "n_clusters is {}; expected 1 to {}", n_clusters, kMaxClusters);
  require<DataError>(rows >= n_clusters,
                     "there are fewer rows than clusters: n_samples={} should be >= n_clusters={}",
                     rows, n_clusters);
}

void check_run_limits(int n_init, int max_iter, double tol) {
  require<ParameterError>(n_init >= 1, "n_init is {}; expected at least 1", n_init);
  require<ParameterError>(max_iter >= 1, "max_iter is {}; expected at least 1", max_iter);
  require<ParameterError>(tol >= 0, "tol is {}; expected at least 0", tol);
}

void check_centers(const Centers& centers, std::string_view what) {
  if (!std::isfinite(kernels::squared_norm(centers.data(), centers.size())))
    check_finite(centers, what);
}

void check_model(const KMeansModel& model, const DataView& data) {
  require<ParameterError>(model.centers.size() > 0 && model.centers.rows() <= kMaxClusters,
                          "the model has {} centres of {} columns; expected 1 to {} centres",
                          model.centers.rows(), model.centers.cols(), kMaxClusters);
  check_centers(model.centers, "the model");
  require<DataError>(data.cols() == model.centers.cols(),
                     "the data has {} columns; the model expects {}", data.cols(),
                     model.centers.cols());
}

void follow_rule(CenterRule rule, std::span<double> center) {
  if (rule.unit_length) to_unit_length(center.data(), std::ssize(center), center.data());
  if (!rule.single_precision) return;
  for (double& value : center) value = static_cast<float>(value);
}

void follow_rule(CenterRule rule, Centers& centers) {
  for (Index c = 0; c < centers.rows(); ++c)
    follow_rule(rule, {centers.row(c), centers.row(c + 1)});
}

Centers checked_start(const Centers& given, Index n_clusters, const Rows& rows) {
  return checked_start(given, n_clusters, rows.cols(), rows.center_rule());
}

Centers checked_start(const Centers& given, Index n_clusters, Index cols, CenterRule rule) {
  require<ParameterError>(given.rows() == n_clusters,
                          "The shape of the initial centers ({}, {}) does not match the number of "
                          "clusters {}",
                          given.rows(), given.cols(), n_clusters);
  require<ParameterError>(given.cols() == cols,
                          "The shape of the initial centers ({}, {}) does not match the number of "
                          "features of the data {}",
                          given.rows(), given.cols(), cols);
  Centers start = given;
  follow_rule(rule, start);
  check_finite(start, "init");
  return start;
}

void finish_fit(Rows& rows, const Centers& centers, Assignment& result, FitSummary& summary) {
  result.sse = rows.sse(centers, result.labels.data());
  rows.executor().describe(summary);
  const Index n_clusters = centers.rows();
  std::vector<char> used(n_clusters);
  Index n_used = 0;
  for (Index i = 0; i < rows.size() && n_used < n_clusters; ++i) {
    if (rows.weight(i) > 0) n_used += std::exchange(used[result.labels[i]], 1) == 0;
  }
  warn_of_empty_clusters(n_used, n_clusters, result.sse, summary);
}

void warn_of_empty_clusters(Index n_used, Index n_clusters, double sse, FitSummary& summary) {
  if (n_used == n_clusters) return;
  // Programs silence this warning by scikit-learn's first words.
  summary.warnings.push_back(fmt::format(
      "Number of distinct clusters ({}) found smaller than n_clusters ({}){}.", n_used, n_clusters,
      sse == 0 ? fmt::format(": there are only {} distinct rows", n_used) : ""));
}

}  // namespace covey::kmeans
