// A multinomial is independent Poisson counts, given their total. So it runs on the Poisson's code.
#pragma once

#include <memory>

#include "covey/hmm_emissions.h"
#include "emissions/discrete.h"

namespace covey {

void validate(const MultinomialEmission& model);
Repairs update(MultinomialEmission& model, const PoissonStatistics& statistics,
               const EmissionUpdate& options);
Matrix<double> sample(const MultinomialEmission& model, std::span<const Label> states,
                      Random& random);
MultinomialEmission reordered(const MultinomialEmission& model, std::span<const Index> order);

class MultinomialWorker;

class PreparedMultinomial {
 public:
  using Worker = MultinomialWorker;

  explicit PreparedMultinomial(const MultinomialEmission& model);

 private:
  friend Worker;

  std::unique_ptr<PoissonEmission> rates_;  ///< keeps its address, which `poisson_` holds
  PreparedPoisson poisson_;
};

inline PreparedMultinomial prepare(const MultinomialEmission& model, const Executor& /*executor*/) {
  return PreparedMultinomial(model);
}

class MultinomialWorker final : public EmissionWorker<double> {
 public:
  explicit MultinomialWorker(const PreparedMultinomial& prepared)
      : probabilities_(prepared.rates_->rates.view()), poisson_(prepared.poisson_) {}

  void log_densities(const DenseView& rows, MatrixSpan<double> table) override;
  void accumulate(const DenseView& rows, MatrixView<double> weights) override;
  PoissonStatistics take_statistics() { return poisson_.take_statistics(); }

 private:
  /// The rows, with each that has a NaN wholly missing. Sets `totals_`.
  MatrixView<double> load(const DenseView& rows);

  MatrixView<double> probabilities_;
  PoissonWorker poisson_;
  Scratch<double> rows_;
  std::vector<double> totals_;
};

}  // namespace covey
