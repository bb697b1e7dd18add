#include "emissions/gaussian_mixture.h"

#include "emissions/arrays.h"
#include "emissions/probabilities.h"
#include "kernels/chain_tables.h"
#include "kernels/softmax.h"

namespace covey {

void validate(const GaussianMixtureEmission& model) {
  const Matrix<double>& weights = model.weights;
  validate(model.components);
  require<ParameterError>(weights.size() == model.components.n_components(),
                          "the mixture weights are {} x {}; expected one for each of {} Gaussians",
                          weights.rows(), weights.cols(), model.components.n_components());
  const Index covariances = model.components.covariances.rows();
  require<ParameterError>(
      model.components.covariance_type != CovarianceType::tied || covariances == weights.rows(),
      "there are {} tied covariances; expected one for each of {} states", covariances,
      weights.rows());
  for (Index s = 0; s < weights.rows(); ++s) {
    check_probabilities({weights.row(s), weights.row(s + 1)},
                        fmt::format("state {}'s mixture weights", s));
  }
}

Repairs update(GaussianMixtureEmission& model, const GaussianStatistics& statistics,
               const EmissionUpdate& options) {
  const Repairs repairs = update(model.components, statistics, options.gaussian);
  CategoricalEmission weights{{model.weights}};
  const Matrix<double> counts(model.weights.rows(), model.weights.cols(), statistics.weights);
  update(weights, {std::vector<double>(counts.rows()), {counts}}, options.categorical);
  model.weights = std::move(weights.probabilities[0]);
  return repairs;
}

Matrix<double> sample(const GaussianMixtureEmission& model, std::span<const Label> states,
                      Random& random) {
  const Matrix<double> picks = sample(CategoricalEmission{{model.weights}}, states, random);
  std::vector<Label> components(states.size());
  for (Index i = 0; i < picks.rows(); ++i) {
    components[i] = static_cast<Label>(states[i] * model.weights.cols() + picks(i, 0));
  }
  return sample(model.components, components, random);
}

GaussianMixtureEmission reordered(const GaussianMixtureEmission& model,
                                  std::span<const Index> order) {
  std::vector<Index> components;
  for (const Index state : order) {
    for (Index c = 0; c < model.weights.cols(); ++c) {
      components.push_back(state * model.weights.cols() + c);
    }
  }
  return {take_rows(model.weights.view(), order), reordered(model.components, components)};
}

PreparedGaussianMixture prepare(const GaussianMixtureEmission& model, const Executor& executor) {
  Matrix<double> log_weights = model.weights;
  kernels::take_logs(log_weights.values());
  return {prepare(model.components, executor), std::move(log_weights)};
}

MatrixSpan<double> GaussianMixtureWorker::component_densities(const DenseView& rows, Index width) {
  const MatrixSpan<double> densities = densities_.get(log_weights_.size(), width);
  components_.log_densities(rows, densities);
  return densities;
}

MatrixSpan<double> GaussianMixtureWorker::of_state(MatrixSpan<double> densities,
                                                   Index state) const {
  return {densities.row(state * log_weights_.cols()), log_weights_.cols(), densities.cols()};
}

void GaussianMixtureWorker::log_densities(const DenseView& rows, MatrixSpan<double> table) {
  const MatrixSpan<double> densities = component_densities(rows, table.cols());
  for (Index s = 0; s < log_weights_.rows(); ++s) {
    kernels::log_sum_exp(of_state(densities, s), rows.rows(), log_weights_.row(s), table.row(s));
  }
}

// Computing the densities again costs less than keeping them for whole sequences.
void GaussianMixtureWorker::accumulate(const DenseView& rows, MatrixView<double> weights) {
  const MatrixSpan<double> shares = component_densities(rows, weights.cols());
  double* log_sums = log_sums_.get(1, weights.cols()).data();
  for (Index s = 0; s < log_weights_.rows(); ++s) {
    kernels::softmax(of_state(shares, s), rows.rows(), log_weights_.row(s), weights.row(s),
                     log_sums);
  }
  components_.accumulate(rows, shares);
}

}  // namespace covey
