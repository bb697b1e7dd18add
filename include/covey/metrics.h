// How well labels fit data, by Euclidean distance. Labels are any integers; there must be from 2 to
// n - 1 different ones.
#pragma once

#include <span>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

enum class SilhouetteMetric {
  euclidean,
  cosine,
  precomputed,  ///< the data is a dense n x n matrix of distances
};

/// Each row's silhouette, from -1 to 1; 0 for a row alone in its cluster. Takes time in proportion
/// to n^2 d (n k d for the cosine metric), and memory in proportion to n.
std::vector<double> silhouette_samples(const DataView& data, std::span<const Label> labels,
                                       SilhouetteMetric metric = SilhouetteMetric::euclidean,
                                       const Execution& execution = {});

/// The mean of `silhouette_samples`. Higher is better.
double silhouette_score(const DataView& data, std::span<const Label> labels,
                        SilhouetteMetric metric = SilhouetteMetric::euclidean,
                        const Execution& execution = {});

/// The ratio of between-cluster to within-cluster variance. Higher is better.
double calinski_harabasz_score(const DataView& data, std::span<const Label> labels,
                               const Execution& execution = {});

/// The mean, over clusters, of the worst ratio of spread to separation. Lower is better.
double davies_bouldin_score(const DataView& data, std::span<const Label> labels,
                            const Execution& execution = {});

}  // namespace covey
