// Squared distances with the columns across the lanes. Rows are read where they lie, with no frame
// and no packed copy, which suits few points or few rows.
#pragma once

#include <span>

#include "kernels/panels.h"

namespace covey::kernels {

/// Writes the squared distances from `range`, at most `kBlockRows` long, to the `chosen` points as
/// a table of chosen x kBlockRows. Each is good to (cols + 8) roundings, if it is in range. The
/// rows of `points` may be padded, so as to be aligned.
template <class T>
void direct_distances(RowSet<T> rows, Range range, MatrixView<T> points,
                      std::span<const Label> chosen, T* table);

/// Labels the first `rows` rows of such a table of `k` points. Where the next distance is not above
/// `factor` x the least + `floor`, the label is `kUnsure`. Returns whether any is.
template <class T>
bool nearest_in_table(const T* table, Index k, Index rows, T factor, T floor, Label* labels);

/// Takes the roots of the first `rows` rows of such a table. Returns whether every square was
/// finite, and above `floor`.
template <class T>
bool take_roots(T* table, Index k, Index rows, T floor);

/// The float64 squared distances from row chosen[i] to centre firsts[i], and to the next centre.
/// Both results have room for a multiple of 8.
template <class T>
void pair_distances(RowSet<T> rows, std::span<const Index> chosen, MatrixView<double> centers,
                    const Label* firsts, double* to_first, double* to_next);

}  // namespace covey::kernels
