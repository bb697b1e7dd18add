#pragma once

#include "spectral/graph.h"

namespace covey {

struct AffinityGraph {
  Graph graph;
  /// For each row, the first row equal to it, whose cluster it must share. May be empty.
  std::vector<Id> first_copies{};
};

/// The affinities that `options` asks for. `most_clusters` is the largest count that may be wanted.
AffinityGraph build_affinity(const DataView& data, const SpectralOptions& options,
                             Index most_clusters, const Executor& executor,
                             SpectralSummary& summary);

/// `Affinity::self_tuning`. Unless the data is very sparse, the graph has at most `most_clusters`
/// components.
AffinityGraph self_tuning_affinity(const DataView& data, const SpectralOptions& options,
                                   Index most_clusters, const Executor& executor);

}  // namespace covey
