#include "metrics/clusters.h"

#include <cmath>
#include <numeric>

#include "core/require.h"
#include "covey/metrics.h"
#include "kmeans/distance_table.h"

namespace covey {
namespace metrics {

Numbering::Numbering(std::span<const Label> given, Index rows) : labels(given.size()) {
  require<DataError>(std::ssize(given) == rows, "there are {} labels for {} rows", given.size(),
                     rows);
  const auto is_index = [&](Label label) { return label >= 0 && label < rows; };
  if (std::ranges::all_of(given, is_index)) {
    std::vector<Label> number(given.empty() ? 0 : std::ranges::max(given) + 1);
    for (const Label label : given) number[label] = 1;
    std::exclusive_scan(number.begin(), number.end(), number.begin(), 0);
    for (Index i = 0; i < rows; ++i) labels[i] = number[given[i]];
  } else {
    std::vector<Label> distinct(given.begin(), given.end());
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    for (Index i = 0; i < rows; ++i) {
      labels[i] = std::ranges::lower_bound(distinct, given[i]) - distinct.begin();
    }
  }
  sizes.resize(labels.empty() ? 0 : std::ranges::max(labels) + 1);
  for (const Label label : labels) ++sizes[label];
}

void Numbering::require_proper() const {
  require<DataError>(is_proper(),
                     "Number of labels is {}. Valid values are 2 to n_samples - 1 (inclusive)",
                     n_clusters());
}

Clusters::Clusters(const DataView& data, const Numbering& numbering, const Executor& executor) {
  const auto rows = kmeans::make_rows(data, {}, KMeansMetric::euclidean, {}, executor);
  rows->allow_any_center();
  std::vector<Index> members(numbering.n_clusters());
  for (Index i = 0; i < rows->size(); ++i) members[numbering.labels[i]] = i;
  kmeans::Partition partition(*rows);
  partition.adopt(numbering.labels, rows->copy_rows(members));
  means = partition.best_centers();
  squared_distances = rows->distances(means, numbering.labels.data());
}

double Clusters::sse() const {
  return std::reduce(squared_distances.begin(), squared_distances.end());
}

double calinski_harabasz(const Numbering& numbering, const Clusters& clusters) {
  const auto& means = clusters.means;
  const auto n = static_cast<double>(numbering.labels.size());
  const auto k = static_cast<double>(means.rows());
  std::vector<double> grand_mean(means.row(0), means.row(1));
  for (Index c = 1; c < means.rows(); ++c) {
    for (Index j = 0; j < means.cols(); ++j) {
      grand_mean[j] += numbering.sizes[c] / n * (means(c, j) - means(0, j));
    }
  }
  double between = 0;
  for (Index c = 0; c < means.rows(); ++c) {
    between += numbering.sizes[c] *
               kernels::squared_distance(means.row(c), grand_mean.data(), means.cols());
  }
  const double within = clusters.sse();
  return within == 0 ? 1 : between * (n - k) / (within * (k - 1));
}

double davies_bouldin(const Numbering& numbering, const Clusters& clusters,
                      const Executor& executor) {
  const Index k = numbering.n_clusters();
  std::vector<double> spread(k);
  for (Index i = 0; i < std::ssize(numbering.labels); ++i) {
    spread[numbering.labels[i]] += std::sqrt(clusters.squared_distances[i]);
  }
  for (Index c = 0; c < k; ++c) spread[c] /= static_cast<double>(numbering.sizes[c]);
  std::vector<double> worst(k);
  const auto compare = [&](Range range, const DenseView& table) {
    table.visit([&](const auto& separation) {
      for (Index a = range.begin; a < range.end; ++a) {
        for (Index b = 0; b < k; ++b) {
          const double gap = separation(a - range.begin, b);
          if (gap > 0) worst[a] = std::max(worst[a], (spread[a] + spread[b]) / gap);
        }
      }
    });
  };
  kmeans::for_distance_tables(clusters.means, clusters.means, false, executor, compare);
  return std::reduce(worst.begin(), worst.end()) / static_cast<double>(k);
}

}  // namespace metrics

double calinski_harabasz_score(const DataView& data, std::span<const Label> labels,
                               const Execution& execution) {
  const metrics::Numbering numbering(labels, data.rows());
  numbering.require_proper();
  return calinski_harabasz(numbering, {data, numbering, Executor(execution)});
}

double davies_bouldin_score(const DataView& data, std::span<const Label> labels,
                            const Execution& execution) {
  const metrics::Numbering numbering(labels, data.rows());
  numbering.require_proper();
  const Executor executor(execution);
  return davies_bouldin(numbering, {data, numbering, executor}, executor);
}

}  // namespace covey
