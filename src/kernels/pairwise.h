#pragma once

#include "covey/matrix.h"

namespace covey::kernels {

/// out(i, p) = unit * |rows(i) - point p|, by direct differences. `columns` holds the points
/// transposed, and it and `out` have the same `padded_width`. Returns whether all are finite.
template <class T>
bool pairwise_distances(MatrixView<T> rows, MatrixView<T> columns, T unit, T* out);

/// Adds the first `totals.cols()` values of row i of `table` to row labels[i] of `totals`.
template <class T>
void add_rows_by_label(MatrixView<T> table, const Label* labels, MatrixSpan<double> totals);

}  // namespace covey::kernels
