#pragma once

#include <span>

#include "covey/markov_chain.h"

namespace covey::hmm {

/// Maximises Σ arcs ln(transitions) + Σ starts ln(their stationary distribution), given counts that
/// are not negative. Starts from the transitions as they are, and never makes them worse.
void fit_stationary(Transitions& transitions, std::span<const double> arcs,
                    std::span<const double> starts);

}  // namespace covey::hmm
