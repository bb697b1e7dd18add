// Sums over each column of a block of rows that may have missing values.
#pragma once

#include <vector>

#include "covey/matrix.h"

namespace covey::kernels {

/// Over the values that are not NaN. Each vector has an entry for every column, and some padding.
struct ColumnSums {
  std::vector<double> count;
  std::vector<double> gaps;     ///< of value - shift
  std::vector<double> squares;  ///< of those gaps
  std::vector<double> min;
  std::vector<double> max;
};

template <class T>
ColumnSums column_sums(MatrixView<T> rows, const double* shift);

}  // namespace covey::kernels
