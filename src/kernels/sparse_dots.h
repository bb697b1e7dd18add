#pragma once

#include <bit>
#include <span>

#include "kernels/transpose.h"

namespace covey::kernels {

/// The width of a table of `count` points: no row of it spans more cache lines than it must.
template <class Real>
constexpr Index sparse_table_width(Index count) {
  const auto narrow = static_cast<Index>(std::bit_ceil<std::size_t>(count < 2 ? 2 : count));
  return std::min(narrow, padded_width<Real>(count));
}

/// The dot products of one sparse row with the first `count` columns of `table`, all in `Real`.
/// `dots` has room for the table's width.
template <class Real, class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<Real> table,
                 Index count, Real* dots);

/// Writes the columns `span` of `points`, rounded, into those rows of `table`. Adds to shifts[p]
/// the squared distance that this moves point p, to 3 digits if the span is at most 8,192 long.
template <class Real>
void update_table(MatrixView<double> points, Range span, MatrixSpan<Real> table, double* shifts);

}  // namespace covey::kernels
