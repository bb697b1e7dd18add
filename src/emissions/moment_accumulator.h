#pragma once

#include <span>
#include <vector>

#include "emissions/gaussian_factors.h"
#include "emissions/worker.h"
#include "kernels/moments.h"

namespace covey {

/// Gathers a Gaussian emission's statistics block by block.
///
/// Each component's moments are summed about a shift: the mean of some of its own rows, never the
/// model's mean. If those rows hold a share s of its weight, the sums are at most 1 / s times the
/// centred scatter, so the shift moves whenever s gets small, and little can cancel.
template <class T>
class MomentAccumulator {
 public:
  explicit MomentAccumulator(const GaussianEmission& model);

  /// Takes at most `kBlockRows` rows for the calls to `add`. Returns whether any value is NaN.
  bool load(MatrixView<T> rows);
  /// A value of the loaded block.
  T& at(Index row, Index column) { return by_rows_ ? block_(row, column) : block_(column, row); }

  void add(Index component, std::span<const T> weights);

  /// The running sums of products, for what is added to a scatter from outside.
  kernels::MomentSums<T> sums_of(Index component);

  /// What was added since the last call.
  GaussianStatistics take();

 private:
  void choose_shift(Index component, std::span<const T> weights, double block_weight);
  /// Makes the sums those about a shift that is `step_` further on.
  void move_sums(Index component);

  const GaussianEmission& model_;
  bool diagonal_;
  bool by_rows_;
  Index width_;
  Index rows_seen_ = 0;
  std::vector<double> weights_;
  std::vector<double> shift_weights_;  ///< of the rows whose mean the shift is
  Buffer<T> shifts_;
  Buffer<double> sums_, products_;
  std::vector<double> step_;
  MatrixSpan<T> block_;
  Scratch<T> block_space_, centered_space_;
  kernels::RowNumber selected_[kBlockRows];
};

}  // namespace covey
