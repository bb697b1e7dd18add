#include "core/validate.h"

#include <cmath>
#include <numeric>

#include "core/require.h"

namespace covey {
namespace {

void check_value(double value, Index row, Index col, std::string_view what) {
  require<DataError>(std::isfinite(value),
                     "{} contains {} at row {}, column {}; expected a finite number", what,
                     std::isnan(value) ? "NaN" : "infinity", row, col);
}

template <class T>
void check_values(MatrixView<T> data, std::string_view what) {
  // A sum of zeros, unless some value is not finite. It is several times quicker than the search.
  const auto zero = [](T value) { return value - value; };
  if (std::transform_reduce(data.data(), data.row(data.rows()), T{0}, std::plus(), zero) == 0)
    return;
  for (Index i = 0; i < data.rows(); ++i) {
    for (Index j = 0; j < data.cols(); ++j) check_value(data(i, j), i, j, what);
  }
}

template <class T>
void check_values(const CsrView<T>& data, std::string_view what) {
  for (Index i = 0; i < data.rows(); ++i) {
    for (Index at = data.row_starts[i]; at < data.row_starts[i + 1]; ++at) {
      check_value(data.values[at], i, data.columns[at], what);
    }
  }
}

template <class T>
void check_structure(MatrixView<T> /*data*/) {}

template <class T>
void check_structure(const CsrView<T>& data) {
  const Index stored = std::min(std::ssize(data.values), std::ssize(data.columns));
  for (Index i = 0; i < data.rows(); ++i) {
    const Index begin = data.row_starts[i];
    const Index end = data.row_starts[i + 1];
    require<DataError>(
        0 <= begin && begin <= end && end <= stored,
        "sparse row {} spans entries {} to {}; expected a range within the {} stored", i, begin,
        end, stored);
    Index previous = -1;
    for (Index at = begin; at < end; previous = data.columns[at++]) {
      require<DataError>(previous < data.columns[at] && data.columns[at] < data.cols(),
                         "sparse row {} lists column {}; expected increasing columns below {}", i,
                         data.columns[at], data.cols());
    }
  }
}

}  // namespace

void check_shape(const DataView& data) {
  require<DataError>(data.rows() > 0 && data.cols() > 0,
                     "the data has {} rows and {} columns; expected at least one of each",
                     data.rows(), data.cols());
  data.visit([](const auto& view) { check_structure(view); });
}

void check_shape(const DataView& data, Index model_cols) {
  require<DataError>(data.cols() == model_cols, "the data has {} columns; the model expects {}",
                     data.cols(), model_cols);
  check_shape(data);
}

void check_finite(const DataView& data, std::string_view what) {
  data.visit([&](const auto& view) { check_values(view, what); });
}

void check_weights(Weights weights, Index rows) {
  if (weights.empty()) return;
  require<DataError>(std::ssize(weights) == rows, "sample_weight has {} entries; expected {}",
                     weights.size(), rows);
  double total = 0;
  for (Index i = 0; i < rows; ++i) {
    require<DataError>(weights[i] >= 0 && std::isfinite(weights[i]),
                       "sample_weight is {} at row {}; expected a finite weight, not negative",
                       weights[i], i);
    total += weights[i];
  }
  require<DataError>(total > 0,
                     "every sample weight is zero; expected at least one non-zero weight");
  require<DataError>(std::isfinite(total), "the sum of sample_weight overflows; scale it down");
}

}  // namespace covey
