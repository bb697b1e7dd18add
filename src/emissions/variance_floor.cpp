#include <Eigen/Eigenvalues>

#include "emissions/gaussian_factors.h"
#include "kernels/gaussian_density.h"

namespace covey {

Index raise_to_floor(std::span<double> covariance, std::span<const double> floor) {
  const Index d = std::ssize(floor);
  std::vector<double> excess(covariance.begin(), covariance.end());
  for (Index c = 0; c < d; ++c) excess[c * d + c] -= floor[c];
  if (kernels::invert_cholesky(excess.data(), d)) return 0;

  // In units of the floor, the constrained maximum has the same eigenvectors, and no value below 1.
  Eigen::MatrixXd scaled(d, d);
  std::vector<double> units(d);
  for (Index c = 0; c < d; ++c) units[c] = std::sqrt(floor[c]);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b < d; ++b) scaled(a, b) = covariance[a * d + b] / units[a] / units[b];
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scaled);
  Index raised = 0;
  for (; raised < d && solver.eigenvalues()[raised] < 1; ++raised) {
    const double shortfall = 1 - solver.eigenvalues()[raised];
    const double* direction = solver.eigenvectors().col(raised).data();
    for (Index a = 0; a < d; ++a) {
      for (Index b = 0; b < d; ++b) {
        covariance[a * d + b] +=
            shortfall * ((direction[a] * units[a]) * (direction[b] * units[b]));
      }
    }
  }
  return raised;
}

}  // namespace covey
