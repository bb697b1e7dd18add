#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"
#include "covey/neighbors.h"
#include "covey/summary.h"

namespace covey {

enum class Affinity {
  /// A sparse graph of near rows, with weights that follow the local scale and density.
  self_tuning,
  /// exp(-gamma |x - y|^2) for every pair: n x n entries.
  rbf,
  /// 1 where each row is among the other's `n_neighbors` nearest, itself included; 1/2 where one
  /// is.
  nearest_neighbors,
  /// The data is the n x n affinity matrix, dense or sparse. Its diagonal is ignored.
  precomputed,
  /// As `nearest_neighbors`, from an n x n matrix of distances, dense or sparse.
  precomputed_nearest_neighbors,
};

/// How the rows of the embedding become clusters.
enum class LabelAssignment {
  kmeans,
  discretize,  ///< the rotation of Yu and Shi (2003)
  cluster_qr,  ///< the pivoted QR of Damle, Minden and Ying (2019)
};

struct SpectralOptions {
  /// Unset means the count, within the next two limits, that the widest eigengap follows.
  std::optional<Index> n_clusters = 8;
  Index min_clusters = 2;
  Index max_clusters = 20;
  /// The eigenvectors that k-means is given. Unset means one for each cluster.
  std::optional<Index> n_eigenvectors{};
  Affinity affinity = Affinity::self_tuning;
  double gamma = 1;
  /// Unset means 10, or up to 40 for `self_tuning` on a single column.
  std::optional<Index> n_neighbors{};
  LabelAssignment assign_labels = LabelAssignment::kmeans;
  /// Starts of plain k-means. Unset means one refined start, then a pass that lowers the cut.
  std::optional<int> n_init{};
  /// The eigenvalues' error, as a share of their spread. 0 means all that float64 can give.
  double eigen_tol = 1e-6;
  int max_iter = 500;  ///< of the eigensolver
  std::uint64_t seed = 0;
};

/// A square matrix in compressed sparse row form or, if `row_starts` is empty, dense.
struct AffinityMatrix {
  Index rows = 0;
  std::vector<double> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> row_starts;
};

struct SpectralModel {
  Index n_clusters = 0;
  /// The smallest of the normalised Laplacian, rising. Each component of the graph gives one 0.
  std::vector<double> eigenvalues;
  /// The rows are kept only if they are dense and not a precomputed matrix.
  LabeledRows training;
};

/// The iterations are the eigensolver's, and its objective is the sum of the eigenvalues.
struct SpectralSummary : FitSummary {
  Index n_components = 1;     ///< of the graph
  double normalized_cut = 0;  ///< the sum over clusters of the share of their affinity that leaves
};

struct SpectralFit {
  SpectralModel model;       ///< the rows' clusters are `model.training.labels`
  Matrix<double> embedding;  ///< a column for each eigenvector u of (D - W) u = lambda D u
  AffinityMatrix affinity;   ///< W; empty for `Affinity::precomputed`
  SpectralSummary summary;
};

/// Clusters are numbered by first row. A graph with as many components as clusters gives those
/// components; one with more gives a warning, and no component is split.
SpectralFit fit_spectral(const DataView& data, const SpectralOptions& options,
                         const Execution& execution = {});

/// How steeply the eigenvalues rise after the first `n_clusters`, from 0 to 1.
double eigengap(std::span<const double> eigenvalues, Index n_clusters);

/// Throws `DataError` if a dense affinity matrix of `rows` rows will not fit in memory.
void check_affinities_fit(Index rows);

/// The cluster of each row's nearest training row.
std::vector<Label> predict(const SpectralModel& model, const DataView& data,
                           const Execution& execution = {});

}  // namespace covey
