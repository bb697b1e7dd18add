#include "covey/spectral.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "covey/kmeans.h"
#include "spectral/affinity.h"
#include "spectral/cut.h"
#include "spectral/embedding.h"
#include "spectral/rotation.h"

namespace covey {
namespace {

void check_options(const SpectralOptions& options, Index rows) {
  require<DataError>(rows >= 2, "the data has 1 sample; expected at least 2");
  if (options.n_clusters) check_cluster_count(*options.n_clusters, rows);
  const Index n_eigenvectors = options.n_eigenvectors.value_or(1);
  require<ParameterError>(n_eigenvectors >= 1 && n_eigenvectors <= rows,
                          "n_components is {}; expected 1 to the number of samples, {}",
                          n_eigenvectors, rows);
  const auto check_at_least = [](std::string_view name, double value, double least) {
    require<ParameterError>(value >= least && std::isfinite(value), "{} is {}; expected {} or more",
                            name, value, least);
  };
  check_at_least("min_clusters", static_cast<double>(options.min_clusters), 1);
  check_at_least("max_clusters", static_cast<double>(options.max_clusters),
                 static_cast<double>(options.min_clusters));
  check_at_least("n_neighbors", static_cast<double>(options.n_neighbors.value_or(1)), 1);
  check_at_least("n_init", options.n_init.value_or(1), 1);
  check_at_least("max_iter", options.max_iter, 1);
  check_at_least("gamma", options.gamma, 0);
  check_at_least("eigen_tol", options.eigen_tol, 0);
}

Index count_from_eigengap(std::span<const double> eigenvalues, Index least, Index most) {
  Index best = std::min(least, most);
  for (Index k = least + 1; k <= most; ++k) {
    if (eigengap(eigenvalues, k) > eigengap(eigenvalues, best)) best = k;
  }
  return best;
}

std::string_view cure_for_components(Affinity affinity) {
  if (affinity == Affinity::rbf) return "lower gamma";
  return affinity == Affinity::precomputed ? "link them in the affinity matrix"
                                           : "raise n_neighbors";
}

/// The largest components are clusters of their own, and the last cluster takes the rest.
std::vector<Label> labels_of_components(const Components& components, Index n_clusters) {
  const std::vector<Label> ranking = components_by_size(components);
  std::vector<Label> clusters(components.count);
  for (Index rank = 0; rank < components.count; ++rank) {
    clusters[ranking[rank]] = static_cast<Label>(std::min(rank, n_clusters - 1));
  }
  std::vector<Label> labels = components.labels;
  for (Label& label : labels) label = clusters[label];
  return labels;
}

std::vector<Label> labels_of_embedding(const Matrix<double>& embedding, Index n_clusters,
                                       const SpectralOptions& options, const Execution& execution) {
  const bool by_kmeans = options.assign_labels == LabelAssignment::kmeans;
  Matrix<double> rows(embedding.rows(),
                      by_kmeans ? options.n_eigenvectors.value_or(n_clusters) : n_clusters);
  double largest = 0;
  for (const double value : embedding.values()) largest = std::max(largest, std::abs(value));
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) rows(i, j) = embedding(i, j) / largest;
  }
  if (options.assign_labels == LabelAssignment::cluster_qr) {
    return labels_by_qr(rows, Executor(execution));
  }
  if (options.assign_labels == LabelAssignment::discretize) {
    return labels_by_discretizing(std::move(rows), options.seed, Executor(execution));
  }
  // Its weights give a sparse cluster little mass, and so long rows, which would sway k-means.
  if (options.affinity == Affinity::self_tuning) normalize_rows(rows);
  KMeansOptions kmeans{.n_clusters = n_clusters, .seed = options.seed};
  if (options.n_init) {
    kmeans.n_init = *options.n_init;
    kmeans.effort = 0;
  }
  return fit_kmeans(rows, kmeans, {}, execution).labels;
}

/// Numbers the clusters by first row, and returns how many there are.
Index renumber(std::vector<Label>& labels) {
  std::vector<Label> numbers(std::ranges::max(labels) + 1, -1);
  Label count = 0;
  for (Label& label : labels) {
    if (numbers[label] < 0) numbers[label] = count++;
    label = numbers[label];
  }
  return count;
}

template <class T>
Matrix<double> rows_to_keep(MatrixView<T> data) {
  return Matrix<double>(data);
}

template <class T>
Matrix<double> rows_to_keep(const CsrView<T>& /*data*/) {
  return {};
}

}  // namespace

double eigengap(std::span<const double> eigenvalues, Index n_clusters) {
  require<ParameterError>(n_clusters >= 1 && n_clusters < std::ssize(eigenvalues),
                          "n_clusters is {}; expected 1 to {}", n_clusters,
                          std::ssize(eigenvalues) - 1);
  // Along a cluster the eigenvalues grow as squares do, so their roots are evenly spaced. The last
  // one sets a floor, or a step from nothing to next to nothing would be the widest.
  const double next = std::sqrt(eigenvalues[n_clusters]);
  const double gap = next - std::sqrt(eigenvalues[n_clusters - 1]);
  return gap > 0 ? gap / (next + 0.05 * std::sqrt(eigenvalues.back())) : 0;
}

SpectralFit fit_spectral(const DataView& data, const SpectralOptions& options,
                         const Execution& execution) {
  check_shape(data);
  check_options(options, data.rows());
  const Executor executor(execution);
  SpectralFit fit;
  SpectralSummary& summary = fit.summary;
  executor.describe(summary);

  const Index most = options.n_clusters.value_or(std::min(options.max_clusters, data.rows() - 1));
  auto [graph, first_copies] = build_affinity(data, options, most, executor, summary);
  const std::vector<double> degrees = degrees_of(graph, executor);
  require<DataError>(std::isfinite(std::reduce(degrees.begin(), degrees.end())),
                     "the sum of the affinities overflows; scale them down");
  const Components components = components_of(graph);
  summary.n_components = components.count;

  const Index n_eigenvectors =
      std::max(options.n_eigenvectors.value_or(1), options.n_clusters ? most : most + 1);
  auto [eigenvalues, embedding] =
      spectral_embedding(graph, degrees, components, n_eigenvectors, options, executor, summary);
  const Index n_clusters = options.n_clusters || components.count >= most
                               ? most
                               : count_from_eigengap(eigenvalues, options.min_clusters, most);

  if (components.count > n_clusters && n_clusters > 1) {
    summary.warnings.push_back(fmt::format(
        "the graph has {} connected components but n_clusters is {}, so the smallest were put "
        "together; raise n_clusters, or {}",
        components.count, n_clusters, cure_for_components(options.affinity)));
  }
  std::vector<Label> labels = components.count >= n_clusters
                                  ? labels_of_components(components, n_clusters)
                                  : labels_of_embedding(embedding, n_clusters, options, execution);
  if (components.count < n_clusters && options.assign_labels == LabelAssignment::kmeans &&
      !options.n_init) {
    tidy_boundaries(graph, degrees, labels, executor);
  }
  for (std::size_t i = 0; i < first_copies.size(); ++i) labels[i] = labels[first_copies[i]];
  fit.model.n_clusters = renumber(labels);
  if (fit.model.n_clusters < n_clusters) {
    summary.warnings.push_back(fmt::format("only {} distinct clusters were found; n_clusters is {}",
                                           fit.model.n_clusters, n_clusters));
  }
  summary.normalized_cut = normalized_cut(graph, degrees, labels, executor);

  fit.model.eigenvalues = std::move(eigenvalues);
  fit.model.training.labels = std::move(labels);
  if (options.affinity != Affinity::precomputed &&
      options.affinity != Affinity::precomputed_nearest_neighbors) {
    fit.model.training.rows = data.visit([](const auto& view) { return rows_to_keep(view); });
  }
  fit.embedding = std::move(embedding);
  if (options.affinity != Affinity::precomputed) fit.affinity = std::move(graph);
  return fit;
}

std::vector<Label> predict(const SpectralModel& model, const DataView& data,
                           const Execution& execution) {
  return predict(model.training, data, execution);
}

}  // namespace covey
