// The textbook's two tables, for teaching and for EM steps of your own. `smooth` and `collect` give
// what is usually wanted from them, faster and without keeping them.
#pragma once

#include "covey/markov_chain.h"

namespace covey {

/// Logarithms, rows x states.
struct ForwardBackward {
  Matrix<double> forward;   ///< P(the observations up to the row, its state)
  Matrix<double> backward;  ///< P(the later observations | the row's state), with the end weights
};

/// For one sequence, from each row's log-density under each state. Nothing underflows.
ForwardBackward forward_backward(const MarkovChain& chain, MatrixView<double> log_densities);

}  // namespace covey
