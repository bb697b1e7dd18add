// EM iterations on one set of sequences.
#pragma once

#include "em/coordinates.h"
#include "hmm/iteration.h"
#include "hmm/observations.h"
#include "hmm/plan.h"

namespace covey::hmm {

// The work of an iteration, in about nanoseconds of one core.
double row_cost(const HmmModel& model);
double iteration_cost(const HmmModel& model, Index rows);

/// The parameters that `options` leaves free.
Coordinates coordinates_of(Iterate& iterate, const HmmUpdate& options);

class Trainer {
 public:
  /// The arguments must outlive it.
  Trainer(const Sequences& data, const Outline& outline, const HmmOptions& options,
          const Executor& executor);

  Expectation<HmmStatistics> collect(const HmmModel& model) const;
  /// One iteration, on any thread. It begins with a leap where that raises the objective.
  StepResult operator()(Iterate& iterate) const;
  EmOptions stopping() const;
  EmRun<Iterate> run(Iterate start) const;

 private:
  Compacted data_;
  Plan plan_;
  double weight_;
  const HmmUpdate& update_;
  const HmmOptions& options_;
  const Executor& executor_;
  bool leaps_;
};

}  // namespace covey::hmm
