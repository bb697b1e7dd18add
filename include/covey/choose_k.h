#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

/// The evidence for one k. The three criteria are NaN where they are not defined, as for k = 1.
struct KCriteria {
  Index k = 0;
  double sse = 0;  ///< about the means of the clusters
  double silhouette = 0;
  double calinski_harabasz = 0;
  double davies_bouldin = 0;
};

struct KChoice {
  Index k = 0;
  std::string reason;  ///< why this k, and what the other criteria favour
  std::vector<KCriteria> criteria;
};

struct ChooseKOptions {
  Index min_k = 2;
  Index max_k = 10;
  /// With more rows than this, the silhouette is the mean over a random sample of rows, the same
  /// for every k, each of which is compared with all rows.
  Index silhouette_rows = 5000;
  std::uint64_t seed = 0;
};

/// Clusters the data into k clusters, and returns each row's label.
using Clusterer = std::function<std::vector<Label>(Index k)>;

/// Tries each k and picks the one with the highest silhouette. An empty `cluster` means default
/// k-means. Values of k that are not below the number of rows are left out.
KChoice choose_k(const DataView& data, const ChooseKOptions& options, const Clusterer& cluster = {},
                 const Execution& execution = {});

}  // namespace covey
