#include "mixture/bayesian.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"
#include "kernels/gaussian_density.h"

namespace covey {
namespace {

double digamma(double x) {
  double shift = 0;
  while (x < 12) shift += 1 / x++;
  const double y = 1 / (x * x);
  const double series = y * (1. / 12 - y * (1. / 120 - y * (1. / 252 - y * (1. / 240 - y / 132))));
  return std::log(x) - 0.5 / x - series - shift;
}

/// std::lgamma writes to a global variable.
double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double total(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void check_above(std::span<const double> values, Index size, double bound, std::string_view what) {
  require<ParameterError>(std::ssize(values) == size, "{} has {} entries; expected {}", what,
                          values.size(), size);
  for (const double value : values) {
    require<ParameterError>(value > bound && std::isfinite(value),
                            "{} is {}; expected a finite number above {}", what, value, bound);
  }
}

void check_prior(const BayesianPrior& prior, const GaussianEmission& model) {
  const Index d = model.n_features();
  const auto check = [](double value, double bound, std::string_view what) {
    check_above({&value, 1}, 1, bound, what);
  };
  check(prior.weight_concentration.value_or(0), 0, "weight_concentration_prior");
  check(prior.mean_precision, 0, "mean_precision_prior");
  check(prior.degrees_of_freedom.value_or(0), d - 1.0, "degrees_of_freedom_prior");
  check_above(prior.mean, d, -HUGE_VAL, "mean_prior");
  check_above(prior.covariance, model.covariances.cols(), -HUGE_VAL, "covariance_prior");
}

Matrix<double> repeated(const std::vector<double>& row, Index count) {
  Matrix<double> rows(count, std::ssize(row));
  for (Index i = 0; i < count; ++i) std::ranges::copy(row, rows.row(i));
  return rows;
}

/// Sets the concentrations, and the weights to their expected values.
void update_weights(MixtureModel& model, const std::vector<double>& counts) {
  BayesianPosterior& posterior = *model.posterior;
  const double prior = *posterior.prior.weight_concentration;
  const bool process = posterior.prior.weight_prior == WeightPrior::dirichlet_process;
  for (const double count : counts)
    posterior.concentrations.push_back(count + (process ? 1 : prior));
  model.weights = posterior.concentrations;
  if (process) {
    posterior.rest_concentrations.resize(counts.size());
    std::exclusive_scan(counts.rbegin(), counts.rend(), posterior.rest_concentrations.rbegin(),
                        prior);
    double stick = 1;
    for (std::size_t j = 0; j < counts.size(); ++j) {
      const double both = posterior.concentrations[j] + posterior.rest_concentrations[j];
      model.weights[j] *= stick / both;
      stick *= posterior.rest_concentrations[j] / both;
    }
  }
  scale(model.weights, 1 / total(model.weights));
}

}  // namespace

BayesianPrior complete_prior(BayesianPrior prior, const GaussianEmission& model,
                             const GaussianStatistics& whole) {
  const Index d = model.n_features();
  const bool covariance_given = !prior.covariance.empty();
  prior.weight_concentration = prior.weight_concentration.value_or(1.0 / model.n_components());
  prior.degrees_of_freedom = prior.degrees_of_freedom.value_or(d);
  if (prior.mean.empty()) prior.mean.assign(whole.means.row(0), whole.means.row(1));
  if (!covariance_given) {
    prior.covariance.assign(whole.scatters.row(0), whole.scatters.row(1));
    scale(prior.covariance, 1 / (whole.weights[0] >= 2 ? whole.weights[0] - 1 : whole.weights[0]));
    if (model.covariance_type == CovarianceType::spherical)
      prior.covariance = {total(prior.covariance) / d};
  }
  check_prior(prior, model);
  try {
    if (covariance_given)
      validate(GaussianEmission{model.covariance_type, Matrix<double>(1, d),
                                repeated(prior.covariance, 1)});
  } catch (const ParameterError&) {
    fail<ParameterError>("covariance_prior is not symmetric and positive definite");
  }
  return prior;
}

void check_posterior(const MixtureModel& model) {
  const auto* gaussian = std::get_if<GaussianEmission>(&model.components);
  require<ParameterError>(gaussian != nullptr, "only a Gaussian mixture can have a posterior");
  const BayesianPosterior& posterior = *model.posterior;
  const Index k = model.n_components();
  const bool process = posterior.prior.weight_prior == WeightPrior::dirichlet_process;
  check_prior(posterior.prior, *gaussian);
  check_above(posterior.concentrations, k, 0, "weight_concentration");
  check_above(posterior.rest_concentrations, process ? k : 0, 0,
              "the rest of weight_concentration");
  check_above(posterior.mean_precisions, k, 0, "mean_precision");
  check_above(posterior.degrees_of_freedom, gaussian->covariances.rows(), model.n_features() - 1.0,
              "degrees_of_freedom");
}

std::vector<double> expected_log_weights(const MixtureModel& model) {
  const auto& gaussian = std::get<GaussianEmission>(model.components);
  const BayesianPosterior& posterior = *model.posterior;
  const Index d = model.n_features();
  const double log_total = digamma(total(posterior.concentrations));
  std::vector<double> logs(model.n_components());
  double log_stick = 0;
  for (Index j = 0; j < model.n_components(); ++j) {
    logs[j] = digamma(posterior.concentrations[j]);
    if (posterior.rest_concentrations.empty()) {
      logs[j] -= log_total;
    } else {
      const double both = digamma(posterior.concentrations[j] + posterior.rest_concentrations[j]);
      logs[j] += log_stick - both;
      log_stick += digamma(posterior.rest_concentrations[j]) - both;
    }
    const double freedom = posterior.degrees_of_freedom[gaussian.covariance_of(j)];
    logs[j] += 0.5 * d * (std::log(2 / freedom) - 1 / posterior.mean_precisions[j]);
    for (Index c = 0; c < d; ++c) logs[j] += 0.5 * digamma(0.5 * (freedom - c));
  }
  return logs;
}

Repairs update_posterior(MixtureModel& model, GaussianStatistics statistics,
                         const BayesianPrior& prior, GaussianUpdate regularizers) {
  auto& gaussian = std::get<GaussianEmission>(model.components);
  const Index k = model.n_components();
  const Index d = model.n_features();
  const Index count = gaussian.covariances.rows();
  const Index sharing = k / count;
  // A component without rows returns to the prior, where `update` would leave it as it was.
  for (double& weight : statistics.weights) weight = std::max(weight, 1e-100);

  model.posterior =
      BayesianPosterior{prior, {}, {}, {}, std::vector(count, *prior.degrees_of_freedom)};
  update_weights(model, statistics.weights);
  GaussianUpdate options{
      .min_variance = std::move(regularizers.min_variance),
      .mean_prior = repeated(prior.mean, k),
      .mean_weight = std::vector(k, prior.mean_precision),
      .scatter_prior = repeated(prior.covariance, count),
      .covariance_weight = Matrix<double>(count, 1, sharing * *prior.degrees_of_freedom)};
  scale(options.scatter_prior.values(), sharing);
  for (Index j = 0; j < k; ++j) {
    const double weight = statistics.weights[j];
    const Index g = gaussian.covariance_of(j);
    model.posterior->mean_precisions.push_back(prior.mean_precision + weight);
    model.posterior->degrees_of_freedom[g] += weight / sharing;
    const Index step = is_diagonal(gaussian.covariance_type) ? 1 : d + 1;
    for (Index at = 0; at < gaussian.covariances.cols(); at += step) {
      options.scatter_prior(g, at) +=
          weight * entry_or_zero(regularizers.added_variance, at / step);
    }
  }
  return update(gaussian, statistics, options);
}

// The log-likelihood is the expected log-density of the complete data plus this entropy, and that
// expectation follows from the statistics.
double entropy_of(const MixtureModel& model, const Expectation<MixtureStatistics>& expectation) {
  const auto& gaussian = std::get<GaussianEmission>(model.components);
  const auto& statistics = std::get<GaussianStatistics>(expectation.statistics.components);
  const GaussianFactors factors = factorize(gaussian, Executor({1}));
  const Matrix<double> precisions = precisions_of(gaussian, factors);
  const std::vector<double> log_weights = expected_log_weights(model);
  const Index d = model.n_features();
  const Index size = statistics.scatters.cols();
  const auto precision = [&](Index g, Index at) {
    return precisions(g, precisions.cols() == 1 ? 0 : at);
  };

  double expected = 0;
  for (Index at = 0; at < statistics.scatters.size(); ++at) {
    expected -= 0.5 * statistics.scatters.data()[at] * precision(at / size, at % size);
  }
  for (Index j = 0; j < model.n_components(); ++j) {
    if (statistics.weights[j] == 0) continue;
    const Index g = gaussian.covariance_of(j);
    const auto gap = [&](Index c) { return statistics.means(j, c) - gaussian.means(j, c); };
    double distance = 0;
    for (Index a = 0; a < d; ++a) {
      if (size == d) distance += gap(a) * gap(a) * precision(g, a);
      for (Index b = 0; size != d && b < d; ++b)
        distance += gap(a) * gap(b) * precision(g, a * d + b);
    }
    expected += statistics.weights[j] * (log_weights[j] + factors.log_peaks[g] - 0.5 * distance);
  }
  return expectation.objective - expected;
}

double log_posterior_normalizers(const MixtureModel& model) {
  const auto& gaussian = std::get<GaussianEmission>(model.components);
  const BayesianPosterior& posterior = *model.posterior;
  const GaussianFactors factors = factorize(gaussian, Executor({1}));
  const Index d = model.n_features();
  const bool process = !posterior.rest_concentrations.empty();
  double sum = process ? 0 : -log_gamma(total(posterior.concentrations));
  for (Index j = 0; j < model.n_components(); ++j) {
    sum +=
        log_gamma(posterior.concentrations[j]) - 0.5 * d * std::log(posterior.mean_precisions[j]);
    if (process) {
      const double rest = posterior.rest_concentrations[j];
      sum += log_gamma(rest) - log_gamma(posterior.concentrations[j] + rest);
    }
    const Index g = gaussian.covariance_of(j);
    const double freedom = posterior.degrees_of_freedom[g];
    sum += freedom * (factors.log_peaks[g] + 0.5 * d * std::log(4 * std::numbers::pi / freedom));
    for (Index c = 0; c < d; ++c) sum += log_gamma(0.5 * (freedom - c));
  }
  return sum;
}

}  // namespace covey
