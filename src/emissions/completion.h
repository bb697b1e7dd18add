#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/aligned_matrix.h"
#include "emissions/gaussian_factors.h"
#include "emissions/worker.h"
#include "kernels/conditioning.h"

namespace covey {

/// Fills the gaps in a block of rows with their conditional means under each component.
///
/// That is all that missing values need. The density of what is present is that of the completed
/// row over the peak of the gaps' conditional density, and the expected statistics are those of the
/// completed row plus the gaps' conditional covariance.
class Completion {
 public:
  Completion(const GaussianEmission& model, const GaussianFactors& factors);

  /// Finds the gaps of `rows`. `weights`, a row for each component, are for `add_covariances`. Both
  /// must outlive the calls below, which are fastest for the components in order.
  void load(const DenseView& rows, std::optional<DenseView> weights = {});

  /// The rows in which every value is missing.
  std::span<const Index> empty_rows() const { return empty_rows_; }

  /// Calls `fill(row, column, mean)` for each gap.
  template <class Fill>
  void for_gaps(Index component, const Fill& fill) {
    const double* means = gap_means_.data() + condition(component);
    for (Index gap = 0; gap < n_gaps_; ++gap) {
      fill(gap_rows_[gap], gap_columns_[gap], means[gap * kernels::kBundle]);
    }
  }

  /// Turns the log-densities of the completed rows into those of what is present.
  template <class T>
  void marginalize(Index component, T* log_densities) {
    const double* terms = log_terms_.data() + condition(component);
    for (const Incomplete& row : incomplete_) {
      log_densities[row.number] += static_cast<T>(terms[row.number * kernels::kBundle]);
    }
    for (const Index row : empty_rows_) log_densities[row] = 0;
  }

  /// Adds the weighted conditional covariances of all but the empty rows to the lower triangle of
  /// `scatter`, whose rows are `width` apart unless it is diagonal.
  void add_covariances(Index component, double* scatter, Index width);

 private:
  struct Incomplete {
    Index number = 0;
    Index first_gap = 0;
    Index n_gaps = 0;
  };

  std::span<const std::int32_t> columns_of(const Incomplete& row) const {
    return std::span(gap_columns_).subspan(row.first_gap, row.n_gaps);
  }
  /// Works out the component's bundle, unless that has been done, and returns its place in it.
  Index condition(Index component);
  void condition_independent();
  void condition_correlated();
  void read_weights(Index row, double* bundle) const;

  const GaussianEmission& model_;
  bool diagonal_;
  /// A row for each bundle of components. A diagonal model has variances in place of precisions.
  AlignedMatrix<double> means_, spreads_;
  AlignedMatrix<double> log_peaks_;  ///< of a diagonal model's columns, negated

  DenseView rows_ = MatrixView<double>();
  std::optional<DenseView> weights_;
  Index n_gaps_ = 0;
  std::vector<std::int32_t> gap_rows_, gap_columns_;
  std::vector<Incomplete> incomplete_;
  std::vector<Index> empty_rows_;

  Index bundle_ = -1;  ///< that the arrays below are for
  Buffer<double> gap_means_, log_terms_, scatters_;
  Scratch<double> covariance_, pulls_;
};

}  // namespace covey
