#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

enum class ScalingKind {
  none,
  standard,  ///< (x - offset) / scale
  log,       ///< (ln(x + shift) - offset) / scale
};

std::string_view name(ScalingKind kind);

/// A change of units, column by column. NaN stays NaN. With `none` the vectors are empty.
struct Scaling {
  ScalingKind kind = ScalingKind::none;
  std::vector<double> offset;
  std::vector<double> scale;
  std::vector<double> shift;  ///< for `log`: 1 for a column that held a zero, and otherwise 0

  double apply(double value, Index column) const;
  double undo(double scaled, Index column) const;
  /// Rows such as centres, in the original units.
  Matrix<double> undo(MatrixView<double> scaled) const;
  /// ln |d scaled / d original| at one row. Added to a log-density of the scaled row, it gives
  /// that of the original row.
  double log_jacobian(const DenseView& scaled, Index row) const;
};

/// Rows that come in batches: it calls its argument with each, and may be called again.
using Batches = std::function<void(const std::function<void(const DenseView&)>&)>;

/// The scaling that gives each column mean 0 and variance 1, NaN aside. A constant column gets a
/// scale of 1. `names`, if given, are for messages.
Scaling fit_scaling(const DenseView& data, ScalingKind kind,
                    std::span<const std::string> names = {}, const Execution& execution = {});
Scaling fit_scaling(const Batches& data, ScalingKind kind, std::span<const std::string> names = {},
                    const Execution& execution = {});

/// Scales float or double rows in place.
template <class T>
void apply_scaling(const Scaling& scaling, MatrixSpan<T> data,
                   std::span<const std::string> names = {}, const Execution& execution = {});

/// Each column's share of the total variance, NaN aside. All are 0 if nothing varies.
std::vector<double> variance_shares(const DenseView& data, const Execution& execution = {});
std::vector<double> variance_shares(const Batches& data, const Execution& execution = {});

}  // namespace covey
