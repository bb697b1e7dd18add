// A mixture of Gaussians for each state, on one Gaussian emission of all their components.
#pragma once

#include "covey/hmm_emissions.h"
#include "emissions/gaussian.h"

namespace covey {

void validate(const GaussianMixtureEmission& model);
Repairs update(GaussianMixtureEmission& model, const GaussianStatistics& statistics,
               const EmissionUpdate& options);
Matrix<double> sample(const GaussianMixtureEmission& model, std::span<const Label> states,
                      Random& random);
GaussianMixtureEmission reordered(const GaussianMixtureEmission& model,
                                  std::span<const Index> order);

class GaussianMixtureWorker;

/// Refers to the model, which must outlive it.
struct PreparedGaussianMixture {
  using Worker = GaussianMixtureWorker;

  PreparedGaussian<double> components;
  Matrix<double> log_weights;
};

PreparedGaussianMixture prepare(const GaussianMixtureEmission& model, const Executor& executor);

class GaussianMixtureWorker final : public EmissionWorker<double> {
 public:
  explicit GaussianMixtureWorker(const PreparedGaussianMixture& prepared)
      : log_weights_(prepared.log_weights), components_(prepared.components) {}

  void log_densities(const DenseView& rows, MatrixSpan<double> table) override;
  void accumulate(const DenseView& rows, MatrixView<double> weights) override;
  GaussianStatistics take_statistics() { return components_.take_statistics(); }

 private:
  MatrixSpan<double> component_densities(const DenseView& rows, Index width);
  MatrixSpan<double> of_state(MatrixSpan<double> densities, Index state) const;

  const Matrix<double>& log_weights_;
  GaussianWorker<double> components_;
  Scratch<double> densities_, log_sums_;
};

}  // namespace covey
