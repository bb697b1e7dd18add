// Float64 arithmetic on single rows of floats or doubles.
#pragma once

#include "covey/matrix.h"

namespace covey::kernels {

/// The sum of (row[j] - point[j])^2.
template <class T>
double squared_distance(const T* row, const double* point, Index cols);

}  // namespace covey::kernels
