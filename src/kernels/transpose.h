// Moving blocks of rows into the layouts that the emission kernels read.
#pragma once

#include "core/range.h"
#include "covey/matrix.h"

namespace covey::kernels {

/// The least number of columns of a table that has `rows` rows across its lanes: kernels work on
/// whole register tiles.
constexpr Index table_width(Index rows) { return round_up(rows, 64); }

/// `cols` rounded up to whole vectors of any target.
template <class T>
constexpr Index padded_width(Index cols) {
  return round_up(cols, 64 / sizeof(T));
}

/// to[j][i] = from[i][j] for i below `rows` and j below `cols`. Touches nothing else.
template <class T>
void transpose(const T* from, Index from_stride, Index rows, Index cols, T* to, Index to_stride);

/// columns(j, i) = rows(i, j) - origin[j], with finite padding up to `table_width`. `origin` may be
/// null. Returns whether any value is NaN.
template <class T>
bool load_columns(MatrixView<T> rows, const T* origin, MatrixSpan<T> columns);

/// Copies each row and fills it up with zeros; `padded` has a `padded_width`. Returns whether any
/// value is NaN.
template <class T>
bool load_rows(MatrixView<T> rows, MatrixSpan<T> padded);

}  // namespace covey::kernels
