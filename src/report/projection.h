#pragma once

#include <array>
#include <vector>

#include "report/plot.h"

namespace covey::report {

/// A linear map from rows to the plane.
struct Projection {
  std::vector<double> origin;
  std::array<std::vector<double>, 2> axes;
  std::array<double, 2> variance_shares{};
  std::array<Index, 2> main_columns{};  ///< the column that weighs most in each axis

  Point operator()(const double* row) const;
  /// The covariance of the two coordinates as (xx, xy, yy), from a d x d or diagonal 1 x d one.
  std::array<double, 3> project_covariance(MatrixView<double> covariance) const;
};

/// The two columns as they are.
Projection identity_projection();
/// The first two principal components, of standardised columns if `standardize`.
Projection principal_components(MatrixView<double> rows, bool standardize);

}  // namespace covey::report
