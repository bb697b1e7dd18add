// Gaussian log-densities of a block of rows, given as columns by `load_columns`.
#pragma once

#include "kernels/transpose.h"

namespace covey::kernels {

/// Component j's log-density is constants[j] + factors[j] Σ (x[c] scales[j][c] + offsets[j][c])².
/// That costs what the expanded square does, and cancels far less.
template <class T>
struct DiagonalGaussians {
  const T* scales;  ///< k x d, or null for ones
  const T* offsets;
  const T* factors;
  const T* constants;
};

/// Fills the rows `components` of `table`.
template <class T>
void diagonal_log_densities(MatrixView<T> columns, Index rows, const DiagonalGaussians<T>& model,
                            Range components, MatrixSpan<T> table);

/// Rows of a triangular matrix that are applied together.
constexpr int kPanel = 6;

/// Writes the d (d + 1) / 2 entries of a lower triangular matrix in the order that they are used.
template <class T>
void pack_lower(const double* lower, Index d, T* packed);

/// densities[i] = constant - |W x + offsets|² / 2, with W from `pack_lower`.
template <class T>
void full_log_densities(MatrixView<T> columns, Index rows, const T* packed, const T* offsets,
                        T constant, T* densities);

/// Writes W x, as columns.
template <class T>
void whiten(MatrixView<T> columns, Index rows, const T* packed, MatrixSpan<T> whitened);

/// Replaces a symmetric d x d matrix A = L Lᵀ, of which the upper triangle is read, by L⁻¹.
/// Returns false, leaving rubbish, unless A is positive definite.
bool invert_cholesky(double* matrix, Index d);

/// Wᵀ W for a lower triangular W. After `invert_cholesky`, that is A⁻¹.
void gram_of_lower(const double* lower, Index d, double* gram);

}  // namespace covey::kernels
