// One discrete distribution: a mixture's weights, a row of transitions, a state's symbols.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "covey/random.h"

namespace covey {

/// Throws `ParameterError` unless the entries are not negative and sum to 1, as float32 would.
void check_probabilities(std::span<const double> probabilities, std::string_view what);

/// Sets the probabilities in proportion to max(counts + pseudo_counts, 0); zeros stay zero.
/// `pseudo_counts` may be empty. Returns false, and changes nothing, if all would be 0.
bool update_probabilities(std::span<double> probabilities, std::span<const double> counts,
                          std::span<const double> pseudo_counts = {});

/// Σ pseudo_counts x ln(probabilities), over the probabilities that are not 0.
double log_dirichlet_prior(std::span<const double> probabilities,
                           std::span<const double> pseudo_counts);

/// Draws from one distribution many times, by binary search.
class DiscreteSampler {
 public:
  /// The weights need not sum to 1.
  explicit DiscreteSampler(std::span<const double> weights);
  Index operator()(Random& random) const;

 private:
  std::vector<double> running_sums_;
};

}  // namespace covey
