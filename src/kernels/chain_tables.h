// The tables around an HMM's recursions. "By state" tables have a row for each state and a width
// of whole vectors; "by step" tables have a row of `stride` values for each observation.
#pragma once

#include <cstdint>
#include <span>

#include "covey/matrix.h"

namespace covey::kernels {

/// Replaces each value by its logarithm.
void take_logs(std::span<double> values);

/// Takes each column's greatest log-density out of the first `columns` columns of a by-state
/// table, into `peaks`, and then exponentiates if asked. NaN counts as -infinity.
void take_out_peaks(MatrixSpan<double> table, Index columns, bool exponentiate, double* peaks);

/// Scales each row of a by-step table to sum to 1, after exponentiating if asked. A row without
/// any probability becomes zeros.
void normalize_rows(MatrixSpan<double> table, bool exponentiate);

/// Copies the first `columns` columns of a by-step table, without its padding.
void copy_columns(MatrixView<double> table, Index columns, double* to);

/// Adds row r of a by-step table to row targets[r] of `sums`.
void add_rows(MatrixView<double> table, const std::int32_t* targets, double* sums);

/// Copies symbols as int32, with `count` for NaN and for `missing`. Returns false if any other
/// value is not an integer from 0 to count - 1.
template <class T>
bool read_symbols(std::span<const T> values, std::int32_t count, double missing,
                  std::int32_t* symbols);

}  // namespace covey::kernels
