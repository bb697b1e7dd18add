// Tells measurements from the other things that tables hold.
#pragma once

#include <span>
#include <string_view>

#include "covey/table.h"

namespace covey::io {

/// For a column of `values` that holds nothing but numbers and NaN. `name` is empty if it has none,
/// and `zero_padded` says that its numbers are written like 00123.
ColumnType type_of_numbers(std::string_view name, MatrixView<double> values, Index column,
                           bool zero_padded);

/// Whether the last row holds the sums of the others, in each of `columns`.
bool ends_with_sums(MatrixView<double> values, std::span<const Index> columns);

/// For a text column, from some of its cells that are not missing.
ColumnType type_of_text(std::string_view name, std::vector<std::string_view> cells);

}  // namespace covey::io
