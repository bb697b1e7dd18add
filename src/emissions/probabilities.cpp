#include "emissions/probabilities.h"

#include <bit>
#include <numeric>

#include "emissions/arrays.h"
#include "kernels/moments.h"

namespace covey {

void check_probabilities(std::span<const double> probabilities, std::string_view what) {
  constexpr double kTolerance = 1e-5;
  const double total = kernels::sum(probabilities);
  std::uint64_t signs = 0;
  for (const double probability : probabilities) signs |= std::bit_cast<std::uint64_t>(probability);
  if (signs >> 63 == 0 && std::abs(total - 1) <= kTolerance) return;
  for (Index i = 0; i < std::ssize(probabilities); ++i) {
    require<ParameterError>(probabilities[i] >= 0 && probabilities[i] <= 1 + kTolerance,
                            "entry {} of {} is {}; expected a probability from 0 to 1", i, what,
                            probabilities[i]);
  }
  require<ParameterError>(std::abs(total - 1) <= kTolerance, "the sum of {} is {}; expected 1",
                          what, total);
}

bool update_probabilities(std::span<double> probabilities, std::span<const double> counts,
                          std::span<const double> pseudo_counts) {
  const auto share = [&](Index i) {
    return probabilities[i] > 0 ? std::max(counts[i] + entry_or_zero(pseudo_counts, i), 0.0) : 0.0;
  };
  double total = 0;
  for (Index i = 0; i < std::ssize(counts); ++i) total += share(i);
  if (!(total > 0)) return false;
  for (Index i = 0; i < std::ssize(counts); ++i) probabilities[i] = share(i) / total;
  return true;
}

double log_dirichlet_prior(std::span<const double> probabilities,
                           std::span<const double> pseudo_counts) {
  double total = 0;
  for (Index i = 0; i < std::ssize(pseudo_counts); ++i) {
    if (pseudo_counts[i] != 0 && probabilities[i] > 0) {
      total += pseudo_counts[i] * std::log(probabilities[i]);
    }
  }
  return total;
}

DiscreteSampler::DiscreteSampler(std::span<const double> weights) : running_sums_(weights.size()) {
  std::partial_sum(weights.begin(), weights.end(), running_sums_.begin());
}

Index DiscreteSampler::operator()(Random& random) const {
  // The target is above 0, so an entry of weight 0 is never the first to reach it.
  const double target = (1 - random.uniform()) * running_sums_.back();
  // As std::lower_bound, whose branches a random target would defeat.
  Index first = 0;
  for (Index left = std::ssize(running_sums_); left > 1; left -= left / 2) {
    first += left / 2 * static_cast<Index>(running_sums_[first + left / 2 - 1] < target);
  }
  return first;
}

}  // namespace covey
