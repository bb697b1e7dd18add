// The Poisson and categorical emissions, laid out for the kernels. Each prepared form refers to its
// model, which must outlive it.
#pragma once

#include <vector>

#include "core/executor.h"
#include "covey/emissions.h"
#include "emissions/worker.h"

namespace covey {

/// ln(count!) for a whole number.
double log_factorial(double count);

/// ln P(count), which keeps its digits at any size.
double log_poisson(double count, double rate);

/// The workers' linear formula has terms of count * ln(rate), which cancel. Up to this mean count
/// in a column, that costs about 1e-8; beyond it they use `log_poisson`, which is much slower.
constexpr double kLargeCount = 0x1p22;

class PoissonWorker;

class PreparedPoisson {
 public:
  using Real = double;
  using Worker = PoissonWorker;

  explicit PreparedPoisson(const PoissonEmission& model);

 private:
  friend Worker;

  const PoissonEmission& model_;
  Matrix<double> coefficients_;  ///< k x 2d: of the counts, then of whether each is present
  std::vector<double> total_rates_;
};

inline PreparedPoisson prepare(const PoissonEmission& model, const Executor& /*executor*/) {
  return PreparedPoisson(model);
}

class PoissonWorker final : public EmissionWorker<double> {
 public:
  explicit PoissonWorker(const PreparedPoisson& prepared);

  void log_densities(const DenseView& rows, MatrixSpan<double> table) override;
  void accumulate(const DenseView& rows, MatrixView<double> weights) override;
  PoissonStatistics take_statistics();

 private:
  /// The d columns of counts and, if some are missing, d more that are 1 where one is present.
  MatrixView<double> load(MatrixView<double> block);

  const PreparedPoisson& prepared_;
  PoissonStatistics statistics_;
  Scratch<double> converted_, columns_;
};

class CategoricalWorker;

class PreparedCategorical {
 public:
  using Real = double;
  using Worker = CategoricalWorker;

  explicit PreparedCategorical(const CategoricalEmission& model);

 private:
  friend Worker;

  const CategoricalEmission& model_;
  /// Each column's first row of `log_probabilities_`. Its symbols follow a row for "missing".
  std::vector<Index> first_rows_;
  Matrix<double> log_probabilities_;  ///< the components lie across the lanes
};

inline PreparedCategorical prepare(const CategoricalEmission& model, const Executor& /*executor*/) {
  return PreparedCategorical(model);
}

class CategoricalWorker final : public EmissionWorker<double> {
 public:
  explicit CategoricalWorker(const PreparedCategorical& prepared) : prepared_(prepared) {}

  void log_densities(const DenseView& rows, MatrixSpan<double> table) override;
  void accumulate(const DenseView& rows, MatrixView<double> weights) override;
  CategoricalStatistics take_statistics();

 private:
  /// Each value's row of the log-probabilities and of `counts_`.
  MatrixView<Index> load(MatrixView<double> block);

  const PreparedCategorical& prepared_;
  Matrix<double> counts_;
  Scratch<double> converted_, by_row_;
  Scratch<Index> picks_;
};

}  // namespace covey
