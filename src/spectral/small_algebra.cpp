#include "spectral/small_algebra.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

namespace covey {
namespace {

using Dense = Eigen::MatrixXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Solver = Eigen::SelfAdjointEigenSolver<Dense>;

/// A direction with less than this of its squared length outside the others is mostly rounding.
constexpr double kLeastIndependence = 1e-9;

Dense to_eigen(MatrixView<double> matrix) {
  return Eigen::Map<const RowMajor>(matrix.data(), matrix.rows(), matrix.cols());
}

Matrix<double> from_eigen(const Dense& matrix) {
  Matrix<double> result(matrix.rows(), matrix.cols());
  Eigen::Map<RowMajor>(result.data(), matrix.rows(), matrix.cols()) = matrix;
  return result;
}

// All products go through here, as each further form adds seconds of compiling.
Dense product(const Dense& a, const Dense& b) { return a * b; }

Dense congruence(const Dense& basis, const Dense& matrix) {
  return product(basis.transpose(), product(matrix, basis));
}

/// `count` orthonormal columns. The first j span the first j of `columns`, as far as those are
/// independent, and point the same way.
Dense orthonormalized(const Dense& columns, Index count) {
  const Index n = columns.rows();
  Dense basis = Dense::Zero(n, count);
  for (Index j = 0; j < count; ++j) {
    Eigen::VectorXd next = columns.col(j).stableNormalized();
    for (int pass = 0; pass < 4; ++pass) {
      for (Index i = 0; i < j; ++i) next -= basis.col(i) * basis.col(i).dot(next);
      const double length = next.norm();
      if (length > 1e-14) next /= length;
      if (length > 0.5) break;
      if (length <= 1e-14) {
        Index least_covered = 0;
        basis.rowwise().squaredNorm().minCoeff(&least_covered);
        next = Eigen::VectorXd::Unit(n, least_covered);
      }
    }
    basis.col(j) = next;
  }
  return basis;
}

/// Combinations that are orthonormal under `gram`, leaving out those that are nearly dependent.
Dense whitening(const Dense& gram, const Eigen::VectorXd& squared_lengths) {
  const Eigen::VectorXd scales = squared_lengths.unaryExpr(
      [](double value) { return value > 0 ? 1 / std::sqrt(value) : 0.0; });
  const Solver solver(Dense(scales.asDiagonal() * gram * scales.asDiagonal()));
  const Index count = (solver.eigenvalues().array() > kLeastIndependence).count();
  return scales.asDiagonal() * solver.eigenvectors().rightCols(count) *
         solver.eigenvalues().tail(count).cwiseSqrt().cwiseInverse().asDiagonal();
}

}  // namespace

Eigenpairs symmetric_eigenpairs(MatrixView<double> matrix) {
  const Solver solver(to_eigen(matrix));
  return {{solver.eigenvalues().begin(), solver.eigenvalues().end()},
          from_eigen(solver.eigenvectors())};
}

Matrix<double> nearest_rotation(MatrixView<double> matrix) {
  const Dense a = to_eigen(matrix);
  const Dense right = Solver(product(a.transpose(), a)).eigenvectors().rowwise().reverse();
  const Dense left = orthonormalized(product(a, right), a.cols());
  return from_eigen(product(left, right.transpose()));
}

Matrix<double> RayleighRitz::advance(MatrixView<double> x_energies, MatrixView<double> w_products) {
  const Index b = width_;
  const Dense products = to_eigen(w_products);
  Dense energies = Dense::Zero(3 * b, 3 * b);
  energies.topLeftCorner(b, b) = to_eigen(x_energies);
  energies.block(b, b, b, b) = to_eigen(step_energies_);
  energies.rightCols(b) = products.leftCols(b);
  energies.bottomRows(b) = products.leftCols(b).transpose();

  const Dense overlaps = products.topRightCorner(2 * b, b);
  const Dense gram = products.bottomRightCorner(b, b);
  const Dense white = whitening(gram - product(overlaps.transpose(), overlaps), gram.diagonal());
  const Index size = n_vectors_ + n_steps_ + white.cols();
  Dense basis = Dense::Zero(3 * b, size);
  basis.block(0, 0, n_vectors_, n_vectors_).setIdentity();
  basis.block(b, n_vectors_, n_steps_, n_steps_).setIdentity();
  basis.topRightCorner(2 * b, white.cols()) = -product(overlaps, white);
  basis.bottomRightCorner(b, white.cols()) = white;

  const Solver ritz(congruence(basis, energies));
  const Index kept = std::min(b, size);
  const Index rest = size - kept;
  // The next steps: the part of the old vectors that the new ones do not hold (Duersch, Shao, Yang
  // and Gu, 2018).
  n_steps_ = std::min(n_vectors_, rest);
  const Dense steps =
      orthonormalized(ritz.eigenvectors().topRightCorner(n_vectors_, rest).transpose(), n_steps_);
  Dense step_energies = Dense::Zero(b, b);
  step_energies.topLeftCorner(n_steps_, n_steps_) =
      product(steps.transpose(), ritz.eigenvalues().tail(rest).asDiagonal() * steps);
  step_energies_ = from_eigen(step_energies);
  n_vectors_ = kept;
  std::copy_n(ritz.eigenvalues().begin(), kept, values_.begin());

  Dense next = Dense::Zero(size, 2 * b);
  next.leftCols(kept) = ritz.eigenvectors().leftCols(kept);
  next.middleCols(b, n_steps_) = product(ritz.eigenvectors().rightCols(rest), steps);
  return from_eigen(product(basis, next));
}

}  // namespace covey
