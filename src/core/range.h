#pragma once

#include "covey/matrix.h"

namespace covey {

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

}  // namespace covey
