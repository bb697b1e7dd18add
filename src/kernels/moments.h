// Weighted first and second moments of a block of rows.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/transpose.h"

namespace covey::kernels {

/// Summed in double.
template <class T>
double sum(std::span<const T> values);

double dot(std::span<const double> left, const double* right);

/// A row's place in its block.
using RowNumber = std::uint8_t;

struct Selection {
  Index count = 0;
  double total = 0;  ///< of all the weights
};

/// Lists the positions of those of at most 256 weights that are above a threshold of 0 or more.
/// `selected` has room for 256.
template <class T>
Selection select_above(std::span<const T> weights, T threshold, RowNumber* selected);

/// Where the moments of gap = row - shift go. A block is summed in T, and then added in double.
template <class T>
struct MomentSums {
  const T* shift;
  double* sums;  ///< of weight x gap
  /// Of weight x gap x gapᵀ: the diagonal, or `width` x `width`, right in the lower triangle only.
  double* products;
  Index width;
  bool diagonal;
};

/// For few columns: rows lie across the lanes, as `load_columns` leaves them.
template <class T>
void add_column_moments(MatrixView<T> columns, std::span<const T> weights,
                        const MomentSums<T>& moments);

/// Rows that `add_row_moments` centres at a time.
constexpr Index kScatterBatch = 64;

/// For many columns: they lie across the lanes, as `load_rows` leaves them, so rows can be skipped.
/// `moments.width` is `rows.cols()`, and `scratch` holds 2 x `kScatterBatch` such rows.
template <class T>
void add_row_moments(MatrixView<T> rows, Index d, const T* weights,
                     std::span<const RowNumber> selected, const MomentSums<T>& moments, T* scratch);

}  // namespace covey::kernels
