// What the public functions share.
#pragma once

#include "hmm/passes.h"

namespace covey::hmm {

/// Checks a model and its data, and readies one pass over them.
struct Call {
  /// With `weighted`, sequences of weight 0 are left out.
  Call(const HmmModel& model, const Sequences& data, const Execution& execution,
       bool weighted = false);

  Executor executor;
  Plan plan;
  Passes passes;
};

/// A table of the caller's must be rows x states.
void check_table(MatrixView<double> table, const Sequences& data, Index states);

/// Copies a piece's probabilities to their rows of such a table.
void copy_probabilities(const Passed& passed, MatrixSpan<double> to);

}  // namespace covey::hmm
