#pragma once

#include "covey/interrupted_fit.h"

namespace covey {

/// Returns `work()`. If that is interrupted, throws an `InterruptedFit` with the model that
/// `best()` points to. If it points to none, whatever the work has kept stands.
template <class Work, class Best>
auto keeping_best(const Work& work, const Best& best) {
  try {
    return work();
  } catch (const Interrupted&) {
    if (const auto* model = best()) throw InterruptedFit(*model);
    throw;
  }
}

}  // namespace covey
