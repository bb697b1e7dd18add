#pragma once

#include <algorithm>
#include <span>

namespace covey::kernels {

/// The range of some values and 0.
struct Extremes {
  double low = 0;
  double high = 0;
  bool finite = true;

  void operator+=(const Extremes& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), finite && other.finite};
  }
};

Extremes extremes_of(std::span<const double> values);

}  // namespace covey::kernels
