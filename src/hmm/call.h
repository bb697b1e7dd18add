// What the public functions share.
#pragma once

#include "hmm/observations.h"
#include "hmm/passes.h"

namespace covey::hmm {

/// Checks a model and its data, and readies one pass over them.
struct Call {
  /// `rereads` says that the pass reads a long sequence more than once.
  Call(const HmmModel& model, const Sequences& data, const Execution& execution,
       bool rereads = true);

  Executor executor;
  std::optional<Compacted> compacted;
  Plan plan;
  Passes passes;
};

/// A table of the caller's must be rows x states.
void check_table(MatrixView<double> table, const Sequences& data, Index states);

/// Copies a piece's probabilities to their rows of such a table.
void copy_probabilities(const Passed& passed, MatrixSpan<double> to);

}  // namespace covey::hmm
