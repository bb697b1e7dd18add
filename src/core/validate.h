#pragma once

#include <string_view>

#include "covey/matrix.h"

namespace covey {

/// At least one row and one column, and for CSR a sound structure.
void check_shape(const DataView& data);

/// As `check_shape`, with the number of columns that a model was fitted on.
void check_shape(const DataView& data, Index model_cols);

/// Names the first NaN or infinity. It is a plain scalar scan: on large data, call it only once a
/// kernel that reads the data anyway has seen such a value.
void check_finite(const DataView& data, std::string_view what = "the data");

/// Empty, or one finite, non-negative weight for each row, not all of them zero.
void check_weights(Weights weights, Index rows);

}  // namespace covey
