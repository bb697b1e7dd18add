// Standard normal values, many at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "covey/random.h"

namespace covey::kernels {

/// Eight xoshiro256++ generators side by side, whatever the width of a vector, feed the transform
/// of Box and Muller.
class Normals {
 public:
  static constexpr Index kGenerators = 8;
  /// Values are made this many at a time, and what a call leaves over is dropped.
  static constexpr Index kBatch = 2 * kGenerators;

  explicit Normals(Random& random) {
    for (std::uint64_t& word : state_) word = random.bits();
  }

  void fill(std::span<double> values);

 private:
  std::array<std::uint64_t, 4 * kGenerators> state_;
};

}  // namespace covey::kernels
