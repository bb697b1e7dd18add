#pragma once

#include "core/memory.h"
#include "covey/matrix.h"

namespace covey::kmeans {

/// Zeros, in huge pages. The centres of sparse rows take longer to fault in than to iterate on.
inline Matrix<double> large_centers(Index k, Index cols) {
  return {k, cols, large_vector<double>(k * cols)};
}

}  // namespace covey::kmeans
