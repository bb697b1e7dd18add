#include "covey/choose_k.h"

#include <cmath>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "kmeans/seeding.h"
#include "metrics/clusters.h"

namespace covey {
namespace {

constexpr Index kMostCandidates = 10'000;

/// The k with the highest `value`, the smallest on a tie; 0 if no value is defined.
template <class Value>
Index favoured_k(const std::vector<KCriteria>& criteria, const Value& value) {
  const KCriteria* best = nullptr;
  for (const KCriteria& entry : criteria) {
    if (!std::isnan(value(entry)) && (best == nullptr || value(entry) > value(*best)))
      best = &entry;
  }
  return best == nullptr ? 0 : best->k;
}

void decide(KChoice& choice) {
  const std::vector<KCriteria>& all = choice.criteria;
  choice.k = favoured_k(all, [](const KCriteria& c) { return c.silhouette; });
  if (choice.k == 0) {
    choice.k = all.front().k;
    choice.reason = "No k gave two or more clusters to compare, so the smallest was taken.";
    return;
  }
  const double best = all[choice.k - all.front().k].silhouette;
  choice.reason = fmt::format(
      "k = {} has the highest silhouette, {:.3f}. Calinski-Harabasz favours k = {}, and "
      "Davies-Bouldin k = {}.",
      choice.k, best, favoured_k(all, [](const KCriteria& c) { return c.calinski_harabasz; }),
      favoured_k(all, [](const KCriteria& c) { return -c.davies_bouldin; }));
  if (best < 0.25) choice.reason += " A silhouette this low suggests no distinct clusters.";
  if (choice.k == all.back().k && all.size() > 1) {
    choice.reason += " It is the largest k tried, so a larger one may be better.";
  }
}

}  // namespace

KChoice choose_k(const DataView& data, const ChooseKOptions& options, const Clusterer& cluster,
                 const Execution& execution) {
  check_shape(data);
  require<ParameterError>(1 <= options.min_k && options.min_k <= options.max_k &&
                              options.max_k - options.min_k < kMostCandidates,
                          "the range of k is {} to {}; expected 1 to {} values, from 1 up",
                          options.min_k, options.max_k, kMostCandidates);
  require<ParameterError>(options.silhouette_rows >= 1,
                          "silhouette_rows is {}; expected at least 1", options.silhouette_rows);
  require<DataError>(options.min_k < data.rows(),
                     "choosing among k from {} up needs more rows than that; there are {}",
                     options.min_k, data.rows());
  const Executor executor(execution);
  // Each sampled row is compared with all rows, so that small clusters count in full.
  constexpr Index kFewestSampled = 512;
  const Index affordable = options.silhouette_rows * options.silhouette_rows / data.rows();
  const Index n_sampled = std::min(
      data.rows(), std::max(affordable, std::min(kFewestSampled, options.silhouette_rows)));
  Random random(options.seed);
  const std::vector<Index> sample = kmeans::random_rows(
      *kmeans::make_rows(data, {}, KMeansMetric::euclidean, {}, executor), n_sampled, random);

  KChoice choice;
  for (Index k = options.min_k; k <= std::min(options.max_k, data.rows() - 1); ++k) {
    const metrics::Numbering numbering(
        cluster ? cluster(k)
                : fit_kmeans(data, {.n_clusters = k, .seed = options.seed}, {}, execution).labels,
        data.rows());
    const metrics::Clusters clusters(data, numbering, executor);
    KCriteria entry{k, clusters.sse(), NAN, NAN, NAN};
    if (numbering.is_proper()) {
      const std::vector<double> values = metrics::silhouettes(data, numbering, sample, executor);
      entry.silhouette = std::reduce(values.begin(), values.end()) / static_cast<double>(n_sampled);
      entry.calinski_harabasz = metrics::calinski_harabasz(numbering, clusters);
      entry.davies_bouldin = metrics::davies_bouldin(numbering, clusters, executor);
    }
    choice.criteria.push_back(entry);
  }
  decide(choice);
  return choice;
}

}  // namespace covey
