// Telling a Gaussian component that has collapsed from one that holds a distant, repeated value.
#pragma once

#include <vector>

#include "covey/emissions.h"

namespace covey {

/// The directions in which the g-th covariance is below `factor` times `floor`.
Index count_thin_directions(const GaussianEmission& model, Index g, std::vector<double> floor,
                            double factor);

/// Whether component g lies so far from all others that none could take its rows, as for an outlier
/// or a code such as 9999. However thin it is, it then owes its place to the data.
bool is_isolated(const GaussianEmission& model, Index g);

/// The thin directions that isolated components have beyond the most that any other has.
Index count_excused_directions(const GaussianEmission& model, const std::vector<double>& floor,
                               double factor);

}  // namespace covey
