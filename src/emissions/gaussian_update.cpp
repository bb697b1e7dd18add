#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"

namespace covey {
namespace {

/// Below this share of a column's own variance, what is left after the other columns is rounding.
constexpr double kLeastConditionalVariance = 1e-12;
/// A weight or a variance below this has lost its digits, or its inverse will overflow.
constexpr double kNegligible = 1e-280;

/// Adds weight (to - from)(to - from)ᵀ to a d x d scatter, or to the d entries of a diagonal one.
void add_outer(double weight, const double* to, const double* from, Index d,
               std::span<double> scatter) {
  if (weight == 0) return;
  const bool diagonal = std::ssize(scatter) == d;
  for (Index a = 0; a < d; ++a) {
    const double gap = to[a] - from[a];
    if (diagonal) {
      scatter[a] += weight * (gap * gap);
    } else {
      for (Index b = 0; b < d; ++b) scatter[a * d + b] += weight * (gap * (to[b] - from[b]));
    }
  }
}

Index scatter_size(const GaussianEmission& model) {
  return model.n_features() * (is_diagonal(model.covariance_type) ? 1 : model.n_features());
}

void check_options(const GaussianEmission& model, const GaussianUpdate& options) {
  check_optional(options.added_variance, model.n_features(), "the added variance (reg_covar)");
  check_optional(options.min_variance, model.n_features(), "the least variance");
  check_optional(options.mean_prior.values(), model.means.size(), "the prior mean", -HUGE_VAL);
  check_optional(options.mean_weight, model.n_components(), "the prior mean's weight");
  check_optional(options.scatter_prior.values(), model.covariances.size(), "the prior scatter",
                 -HUGE_VAL);
  const bool by_column =
      model.covariance_type == CovarianceType::diag && options.covariance_weight.cols() > 1;
  check_optional(options.covariance_weight.values(),
                 by_column ? model.covariances.size() : model.covariances.rows(),
                 "the prior covariance's weight");
}

/// The prior weight of an entry of the g-th covariance.
double covariance_weight(const GaussianEmission& model, const GaussianUpdate& options, Index g,
                         Index entry) {
  const auto weights = options.covariance_weight.values();
  return std::ssize(weights) > model.covariances.rows() ? options.covariance_weight(g, entry)
                                                        : entry_or_zero(weights, g);
}

/// Adds the spread of the g-th covariance's means about their priors to `scatter`.
void add_prior_means(const GaussianEmission& model, const GaussianUpdate& options, Index g,
                     std::span<double> scatter) {
  if (options.mean_weight.empty()) return;
  const Index d = model.n_features();
  const Index sharing = model.n_components() / model.covariances.rows();
  const std::vector<double> zeros(d);
  for (Index j = g * sharing; j < (g + 1) * sharing; ++j) {
    const double* prior =
        options.mean_prior.size() > 0 ? options.mean_prior.data() + j * d : zeros.data();
    add_outer(options.mean_weight[j], prior, model.means.row(j), d, scatter);
  }
}

/// Turns a scatter into the shape of the g-th covariance, and adds its prior.
std::span<double> with_prior_scatter(const GaussianEmission& model, const GaussianUpdate& options,
                                     Index g, std::span<double> scatter) {
  const Index size = model.covariances.cols();
  if (model.covariance_type == CovarianceType::spherical) {
    for (const double entry : scatter.subspan(1)) scatter[0] += entry;
    scatter[0] /= model.n_features();
  }
  if (options.scatter_prior.size() > 0) {
    add(scatter.first(size), options.scatter_prior.values().subspan(g * size, size));
  }
  return scatter.first(size);
}

/// Applies the regularisers to what is to replace the g-th covariance. Returns the directions
/// raised.
Index regularize(const GaussianEmission& model, const GaussianUpdate& options, Index g,
                 std::span<double> covariance, std::vector<double>& floor) {
  const Index d = model.n_features();
  const bool diagonal = is_diagonal(model.covariance_type);
  const bool spherical = model.covariance_type == CovarianceType::spherical;
  Index raised = 0;
  for (Index c = 0; c < (spherical ? 1 : d); ++c) {
    double& variance = covariance[diagonal ? c : c * d + c];
    variance += entry_or_zero(options.added_variance, c);
    require<DataError>(std::isfinite(variance),
                       "the variance of column {} overflows; scale it down", c);
    const double least = spherical && !options.min_variance.empty()
                             ? std::ranges::min(options.min_variance)
                             : entry_or_zero(options.min_variance, c);
    floor[c] = std::max(least, kLeastConditionalVariance * variance);
    if (floor[c] < kNegligible) floor[c] = variance_of(model, g, c);
    if (diagonal && variance < floor[c]) {
      variance = floor[c];
      raised += spherical ? d : 1;
    }
  }
  return diagonal ? raised : raise_to_floor(covariance, floor);
}

}  // namespace

GaussianStatistics& GaussianStatistics::operator+=(const GaussianStatistics& other) {
  require<ParameterError>(
      weights.size() == other.weights.size() && means.size() == other.means.size(),
      "the statistics are of different shapes");
  add(scatters.values(), other.scatters.values());
  const Index d = means.cols();
  for (Index j = 0; j < means.rows(); ++j) {
    if (other.weights[j] == 0) continue;
    const double share = other.weights[j] / (weights[j] + other.weights[j]);
    const Index g = j / (means.rows() / scatters.rows());
    add_outer(weights[j] * share, other.means.row(j), means.row(j), d,
              {scatters.row(g), scatters.row(g + 1)});
    // A step from the heavier side, whose digits matter more.
    const bool from_other = share > 0.5;
    const double step = from_other ? -weights[j] / (weights[j] + other.weights[j]) : share;
    for (Index c = 0; c < d; ++c) {
      means(j, c) =
          (from_other ? other.means(j, c) : means(j, c)) + step * (other.means(j, c) - means(j, c));
    }
    weights[j] += other.weights[j];
  }
  return *this;
}

GaussianStatistics& GaussianStatistics::operator*=(double factor) {
  scale(weights, factor);
  scale(scatters.values(), factor);
  return *this;
}

GaussianStatistics empty_statistics(const GaussianEmission& model) {
  return {std::vector<double>(model.n_components()),
          Matrix<double>(model.n_components(), model.n_features()),
          Matrix<double>(model.covariances.rows(), scatter_size(model))};
}

Repairs update(GaussianEmission& model, const GaussianStatistics& statistics,
               const GaussianUpdate& options) {
  const Index k = model.n_components();
  const Index d = model.n_features();
  require<ParameterError>(
      std::ssize(statistics.weights) == k && statistics.means.size() == k * d &&
          statistics.scatters.size() == model.covariances.rows() * scatter_size(model),
      "the statistics are not of the model's shape");
  check_options(model, options);

  Repairs repairs;
  for (Index j = 0; j < k; ++j) {
    const double weight = statistics.weights[j];
    repairs.starved += weight < kNegligible;
    if (weight < kNegligible || !options.means) continue;
    const double prior_weight = entry_or_zero(options.mean_weight, j);
    const double pull = prior_weight / (weight + prior_weight);
    for (Index c = 0; c < d; ++c) {
      const double mean = statistics.means(j, c);
      model.means(j, c) =
          mean + pull * (entry_or_zero(options.mean_prior.values(), j * d + c) - mean);
    }
  }
  if (!options.covariances) return repairs;

  const Index sharing = k / model.covariances.rows();
  std::vector<double> scatter(scatter_size(model)), floor(d);
  for (Index g = 0; g < model.covariances.rows(); ++g) {
    std::copy_n(statistics.scatters.row(g), scatter.size(), scatter.begin());
    double weight = 0;
    for (Index j = g * sharing; j < (g + 1) * sharing; ++j) {
      weight += statistics.weights[j];
      if (std::equal(model.means.row(j), model.means.row(j + 1), statistics.means.row(j))) continue;
      add_outer(statistics.weights[j], statistics.means.row(j), model.means.row(j), d, scatter);
    }
    if (weight < kNegligible) continue;
    add_prior_means(model, options, g, scatter);
    const std::span<double> covariance = with_prior_scatter(model, options, g, scatter);
    for (Index entry = 0; entry < std::ssize(covariance); ++entry) {
      covariance[entry] /= weight + covariance_weight(model, options, g, entry);
    }
    repairs.floored += regularize(model, options, g, covariance, floor);
    std::ranges::copy(covariance, model.covariances.row(g));
  }
  return repairs;
}

double log_prior(const GaussianEmission& model, const GaussianUpdate& options) {
  if (options.mean_weight.empty() && options.scatter_prior.size() == 0 &&
      options.covariance_weight.size() == 0) {
    return 0;
  }
  check_options(model, options);
  const Index d = model.n_features();
  const GaussianFactors factors = factorize(model, Executor({1}));
  const Matrix<double> precisions = precisions_of(model, factors);
  const double copies = model.covariance_type == CovarianceType::spherical ? d : 1;
  double total = 0;
  for (Index g = 0; g < precisions.rows(); ++g) {
    std::vector<double> scatter(scatter_size(model));
    add_prior_means(model, options, g, scatter);
    const std::span<double> prior = with_prior_scatter(model, options, g, scatter);
    for (Index entry = 0; entry < std::ssize(prior); ++entry) {
      total -= 0.5 * copies * prior[entry] * precisions(g, entry);
    }
    const Index step = is_diagonal(model.covariance_type) ? 1 : d + 1;
    for (Index entry = 0; entry < std::ssize(prior); entry += step) {
      const double weight = covariance_weight(model, options, g, entry);
      if (weight != 0) total += copies * weight * std::log(factors.whiteners(g, entry));
    }
  }
  return total;
}

}  // namespace covey
