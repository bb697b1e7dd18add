#include <cmath>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "covey/metrics.h"
#include "kernels/pairwise.h"
#include "kmeans/distance_table.h"
#include "metrics/clusters.h"

namespace covey {
namespace metrics {
namespace {

/// `total(c)` is the sum of the distances from the row to the other rows of cluster c.
template <class Total>
double silhouette_of(Index row, const Numbering& numbering, const Total& total) {
  const Label own = numbering.labels[row];
  if (numbering.sizes[own] == 1) return 0;
  const double inside = total(own) / static_cast<double>(numbering.sizes[own] - 1);
  double outside = HUGE_VAL;
  for (Label c = 0; c < numbering.n_clusters(); ++c) {
    if (c != own) outside = std::min(outside, total(c) / static_cast<double>(numbering.sizes[c]));
  }
  return inside == outside ? 0 : (outside - inside) / std::max(inside, outside);
}

/// The cosine distance 1 - x.y is linear in y, so its mean over a cluster needs only the cluster's
/// mean m: it is (|x - m|^2 + 1 - |x|^2 + 1 - |m|^2) / 2, where |x| is 1, or 0 for a row of zeros.
std::vector<double> cosine_silhouettes(const DataView& data, const Numbering& numbering,
                                       const Executor& executor) {
  const kmeans::MetricData unit_rows(data, KMeansMetric::cosine, executor);
  const Clusters clusters(unit_rows.view(), numbering, executor);
  const Index k = numbering.n_clusters();
  std::vector<double> shortfall(k);  // 1 - |m|^2 is the cluster's variance plus its share of zeros
  for (Index i = 0; i < data.rows(); ++i) {
    shortfall[numbering.labels[i]] += clusters.squared_distances[i];
  }
  std::vector<char> is_zero(data.rows());
  const auto find_zeros = [&](Range rows, const DenseView& table) {
    table.visit([&](const auto& norms) {
      for (Index i = rows.begin; i < rows.end; ++i) is_zero[i] = norms(i - rows.begin, 0) == 0;
    });
  };
  kmeans::for_distance_tables(unit_rows.view(), kmeans::Centers(1, data.cols()), false, executor,
                              find_zeros);
  for (Index i = 0; i < data.rows(); ++i) shortfall[numbering.labels[i]] += is_zero[i];

  std::vector<double> values(data.rows());
  const auto score = [&](Range rows, const DenseView& table) {
    table.visit([&](const auto& distances) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        values[i] = silhouette_of(i, numbering, [&](Label c) {
          const double distance = distances(i - rows.begin, c);
          const double total =
              (numbering.sizes[c] * (distance * distance + is_zero[i]) + shortfall[c]) / 2;
          return total - (c == numbering.labels[i] ? is_zero[i] : 0);
        });
      }
    });
  };
  kmeans::for_distance_tables(unit_rows.view(), clusters.means, false, executor, score);
  return values;
}

/// Calls `body(column, distance)` for a row's entries. Those that a sparse matrix leaves out are 0.
template <class T, class Body>
void for_entries(MatrixView<T> distances, Index row, const Body& body) {
  for (Index j = 0; j < distances.cols(); ++j) body(j, distances(row, j));
}

template <class T, class Body>
void for_entries(const CsrView<T>& distances, Index row, const Body& body) {
  for (auto at = distances.row_starts[row]; at < distances.row_starts[row + 1]; ++at) {
    const Index column = distances.columns[at];
    require<DataError>(column >= 0 && column < distances.cols(),
                       "row {} has an entry in column {}, of {}", row, column, distances.cols());
    body(column, distances.values[at]);
  }
}

template <class View>
std::vector<double> precomputed_silhouettes(const View& distances, const Numbering& numbering,
                                            const Executor& executor) {
  constexpr double kRounding = 100 * std::numeric_limits<typename View::Value>::epsilon();
  const Index n = distances.rows();
  require<DataError>(distances.cols() == n, "precomputed distances are {} x {}; expected a square",
                     n, distances.cols());
  std::vector<double> values(n);
  executor.for_blocks(n, 64, [&](Range rows) {
    std::vector<double> totals;
    for (Index i = rows.begin; i < rows.end; ++i) {
      totals.assign(numbering.n_clusters(), 0);
      for_entries(distances, i, [&](Index j, double distance) {
        require<DataError>(distance >= 0 && distance < (i == j ? kRounding : HUGE_VAL),
                           "the distance at row {}, column {} is {}; expected finite distances, "
                           "not negative, and zeros on the diagonal",
                           i, j, distance);
        totals[numbering.labels[j]] += distance;
      });
      values[i] = silhouette_of(i, numbering, [&](Label c) { return totals[c]; });
    }
  });
  return values;
}

}  // namespace

std::vector<double> silhouettes(const DataView& data, const Numbering& numbering,
                                std::span<const Index> chosen, const Executor& executor) {
  constexpr Index kBatch = 64;
  const auto rows = kmeans::make_rows(data, {}, KMeansMetric::euclidean, {}, executor);
  std::vector<double> values(chosen.size());
  executor.for_blocks(std::ssize(chosen), kBatch, [&](Range batch) {
    executor.report({"silhouettes", batch.begin, std::ssize(chosen)});
    Matrix<double> totals(numbering.n_clusters(), batch.size());
    const auto add = [&](Range others, const DenseView& table) {
      table.visit([&](const auto& distances) {
        kernels::add_rows_by_label(distances, numbering.labels.data() + others.begin,
                                   totals.span());
      });
    };
    kmeans::for_distance_tables(data, rows->copy_rows(chosen.subspan(batch.begin, batch.size())),
                                true, executor, add);
    for (Index i = batch.begin; i < batch.end; ++i) {
      values[i] =
          silhouette_of(chosen[i], numbering, [&](Label c) { return totals(c, i - batch.begin); });
    }
  });
  return values;
}

}  // namespace metrics

std::vector<double> silhouette_samples(const DataView& data, std::span<const Label> labels,
                                       SilhouetteMetric metric, const Execution& execution) {
  check_shape(data);
  const metrics::Numbering numbering(labels, data.rows());
  numbering.require_proper();
  const Executor executor(execution);
  if (metric == SilhouetteMetric::cosine) {
    return metrics::cosine_silhouettes(data, numbering, executor);
  }
  if (metric == SilhouetteMetric::precomputed) {
    return data.visit([&](const auto& view) {
      return metrics::precomputed_silhouettes(view, numbering, executor);
    });
  }
  std::vector<Index> all(data.rows());
  std::iota(all.begin(), all.end(), 0);
  return metrics::silhouettes(data, numbering, all, executor);
}

double silhouette_score(const DataView& data, std::span<const Label> labels,
                        SilhouetteMetric metric, const Execution& execution) {
  const std::vector<double> values = silhouette_samples(data, labels, metric, execution);
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace covey
