#pragma once

#include <cstdint>
#include <random>
#include <span>

#include "covey/matrix.h"

namespace covey {

/// Seeded random numbers that are the same with every standard library. The standard fixes the
/// engine's output but not that of its distributions, so the distributions are defined here.
class Random {
 public:
  /// Streams of one seed are independent: give each restart or block of rows its own.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0);

  std::uint64_t bits() { return engine_(); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// In [0, bound).
  Index below(Index bound);
  double normal();
  /// An index with probability in proportion to its weight. Some weight must be positive.
  Index choose(std::span<const double> weights);

 private:
  std::mt19937_64 engine_;
};

}  // namespace covey
