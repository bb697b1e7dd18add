#pragma once

#include <string>
#include <vector>

#include "covey/execution.h"

namespace covey {

enum class StopReason { converged, iteration_limit };

/// What every fit reports. A method's own summary extends it.
struct FitSummary {
  StopReason stop_reason = StopReason::converged;
  int iterations = 0;
  std::vector<double> objective_history;  ///< one value for each iteration
  InstructionSet instruction_set = InstructionSet::baseline;
  int n_threads = 1;                  ///< as used
  std::vector<std::string> warnings;  ///< one sentence for each kind of repair or doubt

  bool converged() const { return stop_reason == StopReason::converged; }
};

}  // namespace covey
