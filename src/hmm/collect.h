// The E-step, on a model and data that have been checked.
#pragma once

#include "core/executor.h"
#include "covey/hmm_fit.h"
#include "hmm/plan.h"

namespace covey::hmm {

/// `posteriors` may be empty.
Expectation<HmmStatistics> expect(const HmmModel& model, const Sequences& data, const Plan& plan,
                                  Training training, MatrixSpan<double> posteriors,
                                  const Executor& executor);

/// The statistics of rows under the weights that `weigh(row, weights)` writes over zeros.
EmissionStatistics collect_weighted(const HmmEmission& emission, const Sequences& data,
                                    FunctionRef<void(Index, double*)> weigh,
                                    const Executor& executor);

/// The starts and the arcs that a path takes. Unknown states, and arcs that the chain lacks, are
/// passed over.
HmmStatistics count_path(const MarkovChain& chain, const Sequences& data,
                         std::span<const Label> path);

/// Each row's weight, or nothing if all are 1.
std::vector<double> row_weights(const Sequences& data);

}  // namespace covey::hmm
