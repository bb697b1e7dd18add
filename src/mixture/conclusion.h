// When a mixture's iterations on all rows stop, and what the fit then returns.
#pragma once

#include "mixture/problem.h"

namespace covey {

/// With an automatic tolerance, iterations that cost little go on to this gain per row.
constexpr double kPolishedGain = 1e-7;

struct MixtureStopping {
  MixtureStopping(const MixtureOptions& options, Index rows, double total_weight);

  double tol;    ///< within which a run has converged
  EmOptions em;  ///< the limits of a run that is cheap enough to go on from there
};

/// How many iterations count as cheap.
double cheap_iterations(const MixtureProblem& problem);

/// Completes the summary, and puts the components in order.
MixtureFit conclude(const MixtureProblem& problem, MixtureRun run, const MixtureStopping& stopping,
                    MixtureSummary summary);

}  // namespace covey
