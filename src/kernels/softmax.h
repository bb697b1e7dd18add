// From a table of log-densities, with a row for each component, to responsibilities.
// Arrays with an entry for each data row have `table_width(rows)` entries.
#pragma once

#include "kernels/transpose.h"

namespace covey::kernels {

/// Sets log_sums[i] = ln Σ exp(table(j, i) + log_weights[j]), and table(j, i) to its term's share
/// of that sum, times row_weights[i] unless that is null. Where all terms are 0, so are the shares.
template <class T>
void softmax(MatrixSpan<T> table, Index rows, const T* log_weights, const T* row_weights,
             T* log_sums);

/// As `softmax`, but leaves rubbish in the table.
template <class T>
void log_sum_exp(MatrixSpan<T> table, Index rows, const T* log_weights, T* log_sums);

/// The largest table(j, i) + log_weights[j] and its j, the lowest on a tie. `labels` is not padded.
template <class T>
void best_components(MatrixView<T> table, Index rows, const T* log_weights, Label* labels,
                     T* scores);

}  // namespace covey::kernels
