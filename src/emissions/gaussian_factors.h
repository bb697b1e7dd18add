#pragma once

#include <span>
#include <vector>

#include "core/executor.h"
#include "covey/emissions.h"

namespace covey {

inline bool is_diagonal(CovarianceType type) {
  return type == CovarianceType::diag || type == CovarianceType::spherical;
}

/// The entries of one covariance.
inline Index covariance_size(CovarianceType type, Index d) {
  return type == CovarianceType::spherical ? 1 : type == CovarianceType::diag ? d : d * d;
}

/// Column c's variance in the g-th covariance.
inline double variance_of(const GaussianEmission& model, Index g, Index c) {
  if (model.covariance_type == CovarianceType::spherical) return model.covariances(g, 0);
  return model.covariances(g, is_diagonal(model.covariance_type) ? c : c * model.n_features() + c);
}

/// All of `validate` but what `factorize` checks.
void check_entries(const GaussianEmission& model);

/// A Gaussian emission's covariances, factored.
struct GaussianFactors {
  /// For each covariance L Lᵀ, the lower triangular L⁻¹, shaped as the covariance is.
  Matrix<double> whiteners;
  /// For each covariance, the log-density at the mean.
  std::vector<double> log_peaks;
  /// The means' centre. Rows are taken relative to it, so that a common offset cancels first.
  std::vector<double> origin;
};

/// Throws `ParameterError` at a covariance that is not positive definite.
GaussianFactors factorize(const GaussianEmission& model, const Executor& executor);

/// The inverses of the covariances, shaped as they are.
Matrix<double> precisions_of(const GaussianEmission& model, const GaussianFactors& factors);

/// Whether float arithmetic keeps about four digits of each whitened value. It does not where
/// components are narrow for their distance, columns are nearly collinear or units are extreme.
bool suits_float(const GaussianEmission& model, const GaussianFactors& factors);

/// Raises a symmetric matrix to the nearest one, in likelihood, that exceeds diag(floor) by a
/// positive semi-definite matrix. Returns the number of directions raised.
Index raise_to_floor(std::span<double> covariance, std::span<const double> floor);

}  // namespace covey
