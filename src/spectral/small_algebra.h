// Dense algebra on matrices whose size does not grow with the data.
#pragma once

#include <vector>

#include "covey/matrix.h"

namespace covey {

struct Eigenpairs {
  std::vector<double> values;  ///< rising
  Matrix<double> vectors;      ///< a column for each
};

Eigenpairs symmetric_eigenpairs(MatrixView<double> matrix);

/// The orthogonal matrix nearest to a square one.
Matrix<double> nearest_rotation(MatrixView<double> matrix);

/// The Rayleigh-Ritz step of LOBPCG on a basis [X P W] of three blocks of `width` columns: the Ritz
/// vectors, the last steps and the new directions. X and P are kept orthonormal. Unused columns
/// are zero.
class RayleighRitz {
 public:
  explicit RayleighRitz(Index width)
      : width_(width), step_energies_(width, width), values_(width) {}

  /// The Ritz values of X.
  const std::vector<double>& values() const { return values_; }

  /// Takes X' L X, and [X P W]' [L W, D W]. Returns the matrix that takes [X P W] to the next [X
  /// P].
  Matrix<double> advance(MatrixView<double> x_energies, MatrixView<double> w_products);

 private:
  Index width_;
  Index n_vectors_ = 0;
  Index n_steps_ = 0;
  Matrix<double> step_energies_;  ///< P' L P
  std::vector<double> values_;
};

}  // namespace covey
