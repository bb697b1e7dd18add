#pragma once

#include <optional>
#include <vector>

#include "core/executor.h"
#include "covey/hmm.h"

namespace covey::hmm {

/// The state whose rows another one would explain best.
struct SpareState {
  Label state = 0;
  std::vector<Label> states{};  ///< of each row on the best path, once that one has taken them over
  std::vector<Label> others{};  ///< all states but those two, the most visited first
};

/// None if there are under three states, or if each has rows that no other can emit.
std::optional<SpareState> find_spare_state(const HmmModel& model, const Sequences& data,
                                           const Executor& executor);

}  // namespace covey::hmm
