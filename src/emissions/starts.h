// Regularisers and starts that depend on neither the offset nor the unit of a column.
#pragma once

#include <span>
#include <vector>

#include "core/executor.h"
#include "covey/emissions.h"

namespace covey {

/// Weighted figures for each column, over the values that are present.
struct ColumnSummary {
  std::vector<double> means;
  std::vector<double> variances;
  /// A variance that distant groups and outliers do not inflate. Positive, also where the column
  /// is constant.
  std::vector<double> spreads;
  double total_weight = 0;
  bool has_missing = false;
};

/// Throws `DataError` at an infinity, a column with no values, or a variance out of range.
ColumnSummary summarize_columns(const DenseView& data, Weights weights, const Executor& executor);

/// The default `GaussianUpdate::min_variance`: a millionth of each column's spread.
std::vector<double> variance_floor(const ColumnSummary& columns);

/// k equal components with the columns' means and variances: a valid model to `update` from the
/// statistics of a first partition.
GaussianEmission broad_gaussian(const ColumnSummary& columns, Index k, CovarianceType type);

/// The rows, centred and divided by each column's standard deviation, with 0 for a missing value.
Matrix<float> standardized(const DenseView& data, const ColumnSummary& columns,
                           const Executor& executor);

}  // namespace covey
