#pragma once

#include <span>
#include <vector>

#include "emissions/gaussian_factors.h"

namespace covey {

/// Fills the gaps in a block of rows with their conditional means under one component.
///
/// That is all that missing values need. The density of what is present is that of the completed
/// row over the peak of the gaps' conditional density, and the expected statistics are those of the
/// completed row plus the gaps' conditional covariance.
class Completion {
 public:
  struct Gap {
    Index row = 0;
    Index column = 0;
    double mean = 0;
    double log_term = 0;  ///< to be added to the completed row's log-density
  };

  Completion(const GaussianEmission& model, const GaussianFactors& factors);

  /// Finds the gaps of `rows`, which must outlive the calls to `complete`.
  void load(const DenseView& rows);

  /// The rows in which every value is missing.
  std::span<const Index> empty_rows() const { return empty_rows_; }

  /// With a weight for each row, also adds the weighted conditional covariances to `scatter`, whose
  /// rows are `width` apart unless it is diagonal, and leaves rows of weight 0 roughly filled.
  std::span<const Gap> complete(Index component, const double* weights = nullptr,
                                double* scatter = nullptr, Index width = 0);

 private:
  /// Consecutive rows of `gaps_` that miss the same columns, and so share one factorisation.
  struct Pattern {
    Index first_gap = 0;
    Index n_missing = 0;
    Index n_rows = 0;
  };

  void group_by_pattern(std::vector<std::span<const Gap>>& rows);
  void condition(const Pattern& pattern, Index component);

  const GaussianEmission& model_;
  Matrix<double> precisions_;
  Matrix<double> log_terms_;  ///< of a diagonal model, for each component and column
  DenseView rows_ = MatrixView<double>();
  std::vector<Gap> gaps_;
  std::vector<Pattern> patterns_;
  std::vector<Index> empty_rows_;
  std::vector<double> whitener_, covariance_, centered_, pulls_;
};

}  // namespace covey
