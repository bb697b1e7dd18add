// What fits share, whether or not their rows are at hand.
#pragma once

#include "em/quasi_newton.h"
#include "em/race.h"
#include "hmm/outline.h"

namespace covey::hmm {

struct Iterate {
  HmmModel model;
  HmmStatistics statistics{};  ///< from which the model was estimated
  QuasiNewton climb{};
};

/// The rows, each times its sequence's weight.
double weighted_rows(const Sequences& data);

/// Whether windows can stand in for sequences, though they have neither their start nor their end.
bool may_cut(const Outline& outline);

/// Makes a model that was fitted to a sample of `rows` rows into a start for all of them.
void open_to_all_rows(HmmModel& model, const Outline& outline, Index rows);

/// The rest of an iteration, given its E-step.
StepResult finish_step(Iterate& iterate, Expectation<HmmStatistics> expectation,
                       const HmmUpdate& options);

EmOptions stopping_for(const HmmOptions& options, double weighted_rows);

/// Returns `work()`, and takes the model out of the `Iterate` that an interrupt has kept.
template <class Work>
auto keeping_model(const Work& work) {
  try {
    return work();
  } catch (InterruptedFit<Iterate>& interrupt) {
    throw InterruptedFit(std::move(interrupt.model.model));
  }
}

HmmFit conclude(EmRun<Iterate> run, const Outline& outline, const HmmOptions& options,
                double weighted_rows, Index starts, const Executor& executor);

}  // namespace covey::hmm
