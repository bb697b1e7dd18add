// Variational inference for a Gaussian mixture (Bishop, Pattern Recognition and Machine Learning,
// section 10.2): the E-step with other log-weights, and another update on the same statistics.
#pragma once

#include <vector>

#include "covey/mixture.h"

namespace covey {

/// Checks the prior and fills in its defaults. `whole` describes all rows as one component.
BayesianPrior complete_prior(BayesianPrior prior, const GaussianEmission& model,
                             const GaussianStatistics& whole);

void check_posterior(const MixtureModel& model);

/// What turns each component's log-density into the expected logarithm of weight times density.
std::vector<double> expected_log_weights(const MixtureModel& model);

/// Sets the model to the posterior given `statistics`. `regularizers` has no priors of its own.
Repairs update_posterior(MixtureModel& model, GaussianStatistics statistics,
                         const BayesianPrior& prior, GaussianUpdate regularizers);

/// The entropy of what an E-step under `model` inferred: components, and any missing values.
double entropy_of(const MixtureModel& model, const Expectation<MixtureStatistics>& expectation);

/// The lower bound of a model that was just updated, but for that entropy and a constant.
double log_posterior_normalizers(const MixtureModel& model);

}  // namespace covey
