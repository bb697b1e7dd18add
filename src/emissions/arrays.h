// Small operations on the arrays of models and statistics.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "core/require.h"
#include "covey/matrix.h"

namespace covey {

inline void add(std::span<double> sums, std::span<const double> terms) {
  require<ParameterError>(sums.size() == terms.size(), "the statistics are of different shapes");
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i];
}

inline void scale(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

/// An entry of an optional array, where an empty one stands for zeros.
inline double entry_or_zero(std::span<const double> values, Index i) {
  return values.empty() ? 0 : values[i];
}

/// Throws unless an optional array is empty or has `size` finite entries, none below `least`.
inline void check_optional(std::span<const double> values, Index size, std::string_view what,
                           double least = 0) {
  require<ParameterError>(values.empty() || std::ssize(values) == size,
                          "{} has {} entries; expected {}", what, values.size(), size);
  for (const double value : values) {
    require<ParameterError>(std::isfinite(value), "{} holds {}; expected a finite number", what,
                            value);
    require<ParameterError>(value >= least, "{} holds {}; expected {} or more", what, value, least);
  }
}

template <class T>
Matrix<T> take_rows(MatrixView<T> matrix, std::span<const Index> rows) {
  Matrix<T> taken(std::ssize(rows), matrix.cols());
  for (Index i = 0; i < taken.rows(); ++i) {
    require<ParameterError>(rows[i] >= 0 && rows[i] < matrix.rows(),
                            "entry {} of the order is {}; expected 0 to {}", i, rows[i],
                            matrix.rows() - 1);
    std::copy_n(matrix.row(rows[i]), matrix.cols(), taken.row(i));
  }
  return taken;
}

/// Throws `DataError` at the first value that is not NaN and fails `is_valid(value, column)`.
/// `expected(column)` says what would pass.
template <class IsValid, class Expected>
void check_values(const DenseView& data, const IsValid& is_valid, const Expected& expected) {
  data.visit([&](auto rows) {
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index c = 0; c < rows.cols(); ++c) {
        const double value = rows(i, c);
        if (is_valid(value, c) || std::isnan(value)) continue;
        fail<DataError>("the data contains {} at row {}, column {}; expected {}",
                        std::isinf(value) ? "infinity" : fmt::format("{}", rows(i, c)), i, c,
                        expected(c));
      }
    }
  });
}

/// Whether `value` is one of 0, 1, ... below `limit`, which is at most 2^53.
inline bool is_whole_below(double value, double limit) {
  return value >= 0 && value < limit && static_cast<double>(static_cast<Index>(value)) == value;
}

inline void check_components(std::span<const Label> components, Index k) {
  for (const Label j : components) {
    require<ParameterError>(j >= 0 && j < k, "component {} does not exist; expected 0 to {}", j,
                            k - 1);
  }
}

}  // namespace covey
