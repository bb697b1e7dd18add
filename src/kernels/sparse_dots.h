#pragma once

#include <span>

#include "covey/matrix.h"

namespace covey::kernels {

/// The dot products of one sparse row with each column of `table`, whose width is a multiple of 8.
template <class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<double> table,
                 double* dots);

}  // namespace covey::kernels
