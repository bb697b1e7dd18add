#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/executor.h"
#include "covey/scaling.h"

namespace covey::io {

/// What is known of one column's values, NaN aside.
struct Moments {
  double count = 0;
  double mean = 0;
  double scatter = 0;  ///< the sum of squares about the mean
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  double variance() const { return count > 0 ? scatter / count : 0; }
  void add(double value) {
    if (std::isnan(value)) return;
    const double gap = value - mean;
    mean += gap / ++count;
    scatter += gap * (value - mean);
    min = std::min(min, value);
    max = std::max(max, value);
  }
  Moments& operator+=(const Moments& other);
};

/// Rows in a block of work that stays in the cache.
inline Index block_rows(Index cols) {
  return std::max<Index>(16, (1 << 15) / std::max<Index>(cols, 1));
}

/// The moments that each column would have after `scaling`.
std::vector<Moments> column_moments(const DenseView& data, const Scaling& scaling,
                                    const Executor& executor);

}  // namespace covey::io
