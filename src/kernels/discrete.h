// Log-probabilities and counts of discrete rows.
#pragma once

#include "kernels/transpose.h"

namespace covey::kernels {

/// scores[i] = constant + row_terms[i] + Σ coefficients[c] columns(c, i), up to `table_width`, for
/// columns that are not negative. 0 times -infinity counts as 0.
void linear_scores(MatrixView<double> columns, Index rows, const double* coefficients,
                   double constant, const double* row_terms, double* scores);

/// Row i of `sums` is the sum of the rows picks(i, c) of `source`. Both have a `padded_width`.
void gather_sums(MatrixView<double> source, MatrixView<Index> picks, MatrixSpan<double> sums);

/// Adds row i of `values` to each row picks(i, c) of `target`. Both have a `padded_width`.
void scatter_add(MatrixView<double> values, MatrixView<Index> picks, MatrixSpan<double> target);

}  // namespace covey::kernels
