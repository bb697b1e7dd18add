#pragma once

#include "spectral/graph.h"
#include "spectral/small_algebra.h"

namespace covey {

/// (D - W) u = lambda D u, on the vectors that have a weighted mean of 0 on each component.
struct Eigenproblem {
  const Graph& graph;
  std::span<const double> masses;  ///< the diagonal of D; positive
  std::span<const Label> components;
  std::span<const double> volumes;  ///< each component's mass
};

/// How many vectors the solver carries in order to find `count`.
Index block_width(Index count);

/// The `count` lowest eigenpairs, by Knyazev's locally optimal block preconditioned conjugate
/// gradients. Unlike Lanczos from one vector, a block finds every copy of a repeated eigenvalue.
/// The problem's dimension is at least four times `block_width(count)`.
Eigenpairs lobpcg(const Eigenproblem& problem, Index count, const SpectralOptions& options,
                  const Executor& executor, FitSummary& summary);

}  // namespace covey
