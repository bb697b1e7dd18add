#pragma once

#include "spectral/graph.h"
#include "spectral/small_algebra.h"

namespace covey {

/// The components' numbers, from the most nodes to the fewest.
std::vector<Label> components_by_size(const Components& components);

/// The `count` lowest eigenpairs of (D - W) u = lambda D u, with u' D u = 1. The first are known:
/// each component gives an eigenvalue of 0 and a vector that is constant on it, largest first.
Eigenpairs spectral_embedding(const Graph& graph, std::span<const double> degrees,
                              const Components& components, Index count,
                              const SpectralOptions& options, const Executor& executor,
                              FitSummary& summary);

}  // namespace covey
