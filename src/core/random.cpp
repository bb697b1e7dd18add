#include "covey/random.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace covey {

Random::Random(std::uint64_t seed, std::uint64_t stream)
    : engine_(seed + stream * 0x9e3779b97f4a7c15ULL) {}

Index Random::below(Index bound) {
  // The bias, bound / 2^64, is too small to observe.
  return static_cast<Index>(bits() % static_cast<std::uint64_t>(bound));
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Index Random::choose(std::span<const double> weights) {
  double remaining = uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  Index chosen = 0;
  for (Index i = 0; i < std::ssize(weights) && remaining >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    remaining -= weights[i];
  }
  return chosen;
}

}  // namespace covey
