#pragma once

#include "spectral/graph.h"

namespace covey {

/// The sum over clusters of the share of their nodes' degrees that goes to other clusters.
double normalized_cut(const Graph& graph, std::span<const double> degrees,
                      std::span<const Label> labels, const Executor& executor);

/// Moves each node once, if that lowers the normalised cut, to a cluster that it links to. The
/// eigenvectors only approximate the best cut, and are least sure at its edges.
void tidy_boundaries(const Graph& graph, std::span<const double> degrees, std::span<Label> labels,
                     const Executor& executor);

}  // namespace covey
