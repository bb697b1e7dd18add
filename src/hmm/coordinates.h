// A model's free parameters as one vector, along which leaps are made. Probabilities and rates are
// held as square roots: any vector then gives valid ones, and a maximum at 0 is an ordinary one.
#pragma once

#include <vector>

#include "covey/hmm_fit.h"
#include "em/quasi_newton.h"

namespace covey::hmm {

std::vector<double> position_of(const HmmModel& model, const HmmUpdate& options);

/// The covariances that this gives may not be positive definite.
void move_to(HmmModel& model, const std::vector<double>& position, const HmmUpdate& options);

/// From the EM iteration that began at `position`, found `statistics` and ended in `next`. The
/// objective and its gradient are for one unit of `weight`.
Bearing bearing_at(std::vector<double> position, double objective, const HmmModel& next,
                   const HmmStatistics& statistics, double weight, const HmmUpdate& options);

}  // namespace covey::hmm
