// The sections of a report. Each is empty where the report lacks what it shows.
#pragma once

#include <vector>

#include "core/executor.h"
#include "io/moments.h"
#include "report/html.h"

namespace covey::report {

constexpr double kPageWidth = 920;

/// What several sections need.
struct Clusters {
  std::vector<Index> sizes;
  Index labeled = 0;
  std::vector<Index> listed;    ///< the largest, as many as a table has room for, in order
  std::vector<Index> places;    ///< of each cluster in `listed`; one past it for the rest
  Matrix<io::Moments> moments;  ///< in the original units: of each of `listed`, then of the rest
  std::vector<io::Moments> overall;
  std::vector<Index> sample;  ///< labelled rows, drawn evenly, in order
};

Clusters survey(const Report& report, const Executor& executor);
/// The scaled values of labelled rows, with the cluster's mean for a missing one.
Matrix<double> complete_rows(const Report& report, const Clusters& clusters,
                             std::span<const Index> rows);
/// " The 20 largest of 50 clusters are listed.", or nothing.
std::string mention_unlisted(const Report& report, const Clusters& clusters);
Html legend(const Report& report, const Clusters& clusters);

Html sizes_section(const Report& report, const Clusters& clusters);
Html profile_section(const Report& report, const Clusters& clusters);
Html categories_section(const Report& report, const Clusters& clusters);
Html map_section(const Report& report, const Clusters& clusters);
Html silhouette_section(const Report& report, const Clusters& clusters, const Execution& execution);
Html dendrogram_section(const Report& report, const Clusters& clusters);
Html series_section(const Report& report, const Clusters& clusters);
Html probabilities_section(const Report& report, const Clusters& clusters);
Html transitions_section(const Report& report, const Clusters& clusters);
Html eigenvalue_section(const Report& report);
Html evidence_section(const Report& report);
Html convergence_section(const Report& report);

}  // namespace covey::report
