#pragma once

#include <span>

#include "core/range.h"
#include "covey/matrix.h"

namespace covey::kernels {

/// The width of a table of `count` columns. Two are kept narrow, for the sake of bisecting.
constexpr Index sparse_table_width(Index count) { return count <= 2 ? 2 : round_up(count, 8); }

/// The dot products of one sparse row with each column of `table`.
template <class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<double> table,
                 double* dots);

}  // namespace covey::kernels
