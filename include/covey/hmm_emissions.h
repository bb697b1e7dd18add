// What the states of a hidden Markov model can emit.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "covey/emissions.h"

namespace covey {

/// A mixture of Gaussians for each state.
struct GaussianMixtureEmission {
  Matrix<double> weights{};  ///< k x m
  /// k m of them, state after state. Tied covariances are shared within each state.
  GaussianEmission components{};

  Index n_components() const { return weights.rows(); }
  Index n_features() const { return components.n_features(); }
};

/// Each row counts how often each of d outcomes came up. A row with a NaN is missing.
struct MultinomialEmission {
  Matrix<double> probabilities{};  ///< k x d
  /// The total of a sampled row. A fit checks it or, if it is 0, sets it where all rows agree.
  Index n_trials = 0;

  Index n_components() const { return probabilities.rows(); }
  Index n_features() const { return probabilities.cols(); }
};

/// An emission of your own: the observations are its log-densities, one column for each state.
struct TabulatedEmission {
  Index n_states = 0;

  Index n_components() const { return n_states; }
  Index n_features() const { return n_states; }
};

using HmmEmission = std::variant<CategoricalEmission, GaussianEmission, GaussianMixtureEmission,
                                 PoissonEmission, MultinomialEmission, TabulatedEmission>;

/// A Gaussian mixture has the statistics of its components, and a multinomial those of a Poisson.
using EmissionStatistics =
    std::variant<std::monostate, CategoricalStatistics, GaussianStatistics, PoissonStatistics>;

/// Priors, floors and frozen parameters. Each emission reads the parts that it has.
struct EmissionUpdate {
  /// For symbols, for a multinomial's probabilities and for a mixture's weights.
  CategoricalUpdate categorical{};
  GaussianUpdate gaussian{};
  PoissonUpdate poisson{};
};

Index n_states(const HmmEmission& emission);
Index n_features(const HmmEmission& emission);

// As in emissions.h, for any emission of an HMM.
void validate(const HmmEmission& emission);
EmissionStatistics empty_statistics(const HmmEmission& emission);
Repairs update(HmmEmission& emission, const EmissionStatistics& statistics,
               const EmissionUpdate& options = {});
double log_prior(const HmmEmission& emission, const EmissionUpdate& options);
Index count_parameters(const HmmEmission& emission, const EmissionUpdate& options = {});
Matrix<double> sample(const HmmEmission& emission, std::span<const Label> states, Random& random);
HmmEmission reordered(const HmmEmission& emission, std::span<const Index> order);

EmissionStatistics& operator+=(EmissionStatistics& sum, const EmissionStatistics& other);
EmissionStatistics& operator*=(EmissionStatistics& statistics, double factor);

/// Each state's mean observation, k x d. For symbols it is each one's probability, and for a
/// multinomial without `n_trials` each outcome's share.
Matrix<double> expected_observations(const HmmEmission& emission);

}  // namespace covey
