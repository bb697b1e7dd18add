#pragma once

#include "mixture/arena.h"

namespace covey {

/// With an automatic tolerance, a run has converged once it has less than this to gain, per row.
constexpr double kConvergedGain = 1e-3;

/// The work, in the units of `PassCost`, that an effort of 1 stands for.
double unit_of_effort(const MixtureProblem& problem);

/// The start that `init` and `seed` give, or the one that completes the user's parameters.
MixtureModel plain_start(Arena& arena, Index number);

/// Tries starts and split-and-merge moves for as long as the problem's effort allows, and returns
/// one or two runs to go on from. The first is the favourite. Runs are compared once within
/// `tol` or after `patience` iterations, and keep their history only if it is one of all rows.
std::vector<MixtureRun> search(Arena& all, double tol, int patience, MixtureSummary& summary);

/// Where `run` has stalled with two components on top of each other, a clearly better model.
std::optional<MixtureModel> step_off_saddle(Arena& arena, const MixtureRun& run);

}  // namespace covey
