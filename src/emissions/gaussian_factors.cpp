#include "emissions/gaussian_factors.h"

#include <cmath>
#include <numbers>

#include "core/require.h"
#include "kernels/gaussian_density.h"

namespace covey {

GaussianFactors factorize(const GaussianEmission& model, const Executor& executor) {
  const Index d = model.n_features();
  const Index count = model.covariances.rows();
  const Index size = model.covariances.cols();
  const bool diagonal = is_diagonal(model.covariance_type);
  GaussianFactors factors{model.covariances, std::vector<double>(count), std::vector<double>(d)};

  const auto factor = [&](Index g) {
    double* whitener = factors.whiteners.row(g);
    const bool positive =
        diagonal ? std::all_of(whitener, whitener + size, [](double v) { return v > 0; })
                 : kernels::invert_cholesky(whitener, d);
    require<ParameterError>(positive, "covariance {} is not positive definite", g);
    for (Index c = 0; diagonal && c < size; ++c) whitener[c] = 1 / std::sqrt(whitener[c]);
    // One logarithm serves many columns, while their product is in range.
    double log_determinant = 0;
    double product = 1;
    for (Index c = 0; c < d; ++c) {
      product *= whitener[size == 1 ? 0 : diagonal ? c : c * d + c];
      if (c + 1 == d || product > 1e100 || product < 1e-100) {
        log_determinant += std::log(std::exchange(product, 1));
      }
    }
    factors.log_peaks[g] = log_determinant - 0.5 * d * std::log(2 * std::numbers::pi);
  };
  constexpr Index kWorkPerTask = 100'000;
  executor.for_blocks(count, divide_up(kWorkPerTask, diagonal ? 8 * d : d * d * d),
                      [&](Range range) {
                        for (Index g = range.begin; g < range.end; ++g) factor(g);
                      });

  // Summed about the first mean, so that a column in which all means agree is cancelled exactly.
  for (Index j = 0; j < model.n_components(); ++j) {
    for (Index c = 0; c < d; ++c) factors.origin[c] += model.means(j, c) - model.means(0, c);
  }
  for (Index c = 0; c < d; ++c) {
    factors.origin[c] = model.means(0, c) + factors.origin[c] / model.n_components();
  }
  return factors;
}

Matrix<double> precisions_of(const GaussianEmission& model, const GaussianFactors& factors) {
  Matrix<double> precisions = factors.whiteners;
  if (is_diagonal(model.covariance_type)) {
    for (double& value : precisions.values()) value *= value;
    return precisions;
  }
  for (Index g = 0; g < precisions.rows(); ++g) {
    kernels::gram_of_lower(factors.whiteners.row(g), model.n_features(), precisions.row(g));
  }
  return precisions;
}

bool suits_float(const GaussianEmission& model, const GaussianFactors& factors) {
  // Rounding errors grow by these factors. The second also enters the covariances, squared.
  constexpr double kMaxDistance = 1000;
  constexpr double kMaxCollinearity = 100;
  constexpr double kMaxVariance = 1e24;
  const Index d = model.n_features();
  const bool diagonal = is_diagonal(model.covariance_type);
  std::vector<double> gaps(d), variances(d);
  for (Index j = 0; j < model.n_components(); ++j) {
    const Index g = model.covariance_of(j);
    for (Index c = 0; c < d; ++c) {
      gaps[c] = std::pow(model.means(j, c) - static_cast<float>(factors.origin[c]), 2);
      variances[c] = variance_of(model, g, c);
      if (variances[c] > kMaxVariance || variances[c] < 1 / kMaxVariance) return false;
      if (!(gaps[c] <= kMaxDistance * kMaxDistance * variances[c])) return false;
    }
    for (Index a = 0; a < d && !diagonal; ++a) {
      double distance = 0, collinearity = 0;
      for (Index c = 0; c <= a; ++c) {
        const double square = std::pow(factors.whiteners(g, a * d + c), 2);
        distance += square * gaps[c];
        collinearity += square * variances[c];
      }
      if (distance > kMaxDistance * kMaxDistance) return false;
      if (collinearity > kMaxCollinearity * kMaxCollinearity) return false;
    }
  }
  return true;
}

}  // namespace covey
