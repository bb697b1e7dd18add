// Points packed so that one query meets many of them in each vector.
#pragma once

#include <cstdint>

#include "covey/matrix.h"

namespace covey::kernels {

/// What is summed or maximised over the columns. No root is taken.
enum class Norm { squared, manhattan, chebyshev };

constexpr Index kLeafSize = 32;

/// Each leaf holds `kLeafSize` points, column after column. A vacant place is infinitely far.
struct Leaves {
  const double* values = nullptr;
  Index count = 0;
  Index cols = 0;
  Norm norm = Norm::squared;

  const double* leaf(Index i) const { return values + i * cols * kLeafSize; }
};

/// Two points, or clusters that hold them, and how far apart they are.
struct Edge {
  std::int32_t a = 0;
  std::int32_t b = 0;
  double length = 0;
};

}  // namespace covey::kernels
