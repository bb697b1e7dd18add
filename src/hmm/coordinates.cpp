#include "hmm/coordinates.h"

#include <cmath>
#include <numeric>

#include "emissions/gaussian_factors.h"
#include "emissions/overloaded.h"

namespace covey::hmm {
namespace {

/// Calls `roots(values, weight, normalised)` on each distribution and rate that is free, and
/// `gaussians(emission)`, always in the same order. `statistics` gives the weights, if there is
/// one.
template <class Model, class Roots, class Gaussians>
void visit_parameters(Model& model, const HmmStatistics* statistics, const HmmUpdate& options,
                      const Roots& roots, const Gaussians& gaussians) {
  const auto shares = [&](auto values, const double* counts, Index first) {
    const double* own = counts != nullptr ? counts + first : nullptr;
    roots(values, own != nullptr ? std::reduce(own, own + values.size()) : 0, true);
  };
  const auto table = [&](auto& rows, const double* counts) {
    for (Index j = 0; options.emission.categorical.probabilities && j < rows.rows(); ++j) {
      shares(std::span(rows.row(j), rows.row(j + 1)), counts, j * rows.cols());
    }
  };
  const bool weighed = statistics != nullptr;
  const EmissionStatistics* sums = weighed ? &statistics->emission : nullptr;

  if (options.chain.start && !options.chain.stationary_start) {
    shares(std::span(model.chain.start), weighed ? statistics->starts.data() : nullptr, 0);
  }
  auto& transitions = model.chain.transitions;
  for (Index i = 0; options.chain.transitions && i < model.n_states(); ++i) {
    const Index first = transitions.first_arc(i);
    shares(transitions.probabilities().subspan(first, transitions.first_arc(i + 1) - first),
           weighed ? statistics->arcs.data() : nullptr, first);
  }
  const auto* counted = std::get_if<PoissonStatistics>(sums);
  if (auto* symbols = std::get_if<CategoricalEmission>(&model.emission)) {
    for (Index c = 0; c < symbols->n_features(); ++c) {
      table(symbols->probabilities[c],
            weighed ? std::get<CategoricalStatistics>(*sums).counts[c].data() : nullptr);
    }
  } else if (auto* outcomes = std::get_if<MultinomialEmission>(&model.emission)) {
    table(outcomes->probabilities, weighed ? counted->counts.data() : nullptr);
  } else if (auto* poisson = std::get_if<PoissonEmission>(&model.emission)) {
    for (Index at = 0; options.emission.poisson.rates && at < poisson->rates.size(); ++at) {
      roots(poisson->rates.values().subspan(at, 1), weighed ? counted->exposures.data()[at] : 0,
            false);
    }
  } else if (auto* mixture = std::get_if<GaussianMixtureEmission>(&model.emission)) {
    table(mixture->weights, weighed ? std::get<GaussianStatistics>(*sums).weights.data() : nullptr);
    gaussians(mixture->components);
  } else if (auto* gaussian = std::get_if<GaussianEmission>(&model.emission)) {
    gaussians(*gaussian);
  }
}

double sum_of_squares(const double* values, std::size_t count) {
  return std::transform_reduce(values, values + count, values, 0.0);
}

/// out = weight x P v, for a precision P of any type and a vector v of d values, `stride` apart.
void times_precision(double weight, std::span<const double> precision, Index d, const double* v,
                     Index stride, double* out) {
  const Index size = std::ssize(precision);
  for (Index a = 0; a < d; ++a) {
    double sum = size > d ? 0 : precision[a % size] * v[a * stride];
    for (Index b = 0; size > d && b < d; ++b) sum += precision[a * d + b] * v[b * stride];
    out[a] = weight * sum;
  }
}

/// With n a weight and P a precision, the gradient is n P step for a mean, and n/2 P step P for a
/// covariance, to first order in the step.
void gaussian_gradient(const GaussianEmission& model, std::span<const double> weights,
                       const double* step, double* gradient) {
  const Index d = model.n_features();
  const Matrix<double> precisions = precisions_of(model, factorize(model, Executor({1})));
  const Index size = precisions.cols();
  std::vector<double> shared_weights(precisions.rows()), half(size);
  for (Index j = 0; j < model.n_components(); ++j, step += d, gradient += d) {
    const Index g = model.covariance_of(j);
    times_precision(weights[j], {precisions.row(g), precisions.row(g + 1)}, d, step, 1, gradient);
    shared_weights[g] += weights[j];
  }
  for (Index g = 0; g < precisions.rows(); ++g, step += size, gradient += size) {
    const std::span precision(precisions.row(g), size);
    const double weight = 0.5 * shared_weights[g];
    if (size <= d) {
      for (Index c = 0; c < size; ++c) {
        gradient[c] = weight * d / size * (precision[c] * step[c]) * precision[c];
      }
      continue;
    }
    for (Index a = 0; a < d; ++a) times_precision(1, precision, d, step + a * d, 1, &half[a * d]);
    for (Index a = 0; a < d; ++a) {
      times_precision(weight, precision, d, &half[a], d, gradient + a * d);
    }
  }
}

}  // namespace

std::vector<double> position_of(const HmmModel& model, const HmmUpdate& options) {
  std::vector<double> position;
  visit_parameters(
      model, nullptr, options,
      [&](std::span<const double> values, double, bool) {
        for (const double value : values) position.push_back(std::sqrt(value));
      },
      [&](const GaussianEmission& own) {
        for (const auto values : {own.means.values(), own.covariances.values()}) {
          position.insert(position.end(), values.begin(), values.end());
        }
      });
  return position;
}

void move_to(HmmModel& model, const std::vector<double>& position, const HmmUpdate& options) {
  const double* at = position.data();
  visit_parameters(
      model, nullptr, options,
      [&](std::span<double> values, double, bool normalised) {
        const double factor = normalised ? 1 / sum_of_squares(at, values.size()) : 1;
        for (double& value : values) value = factor * std::pow(*at++, 2);
      },
      [&](GaussianEmission& own) {
        for (double& value : own.means.values()) value = *at++;
        for (double& value : own.covariances.values()) value = *at++;
      });
  if (options.chain.stationary_start) {
    model.chain.start = stationary_distribution(model.chain.transitions);
  }
}

Bearing bearing_at(std::vector<double> position, double objective, const HmmModel& next,
                   const HmmStatistics& statistics, double weight, const HmmUpdate& options) {
  std::vector<double> gradient(position.size()), step(position.size());
  std::size_t at = 0;
  visit_parameters(
      next, &statistics, options,
      [&](std::span<const double> values, double count, bool normalised) {
        const double total = normalised ? sum_of_squares(&position[at], values.size()) : 1;
        for (const double value : values) {
          const double root = position[at];
          const double next_root = std::copysign(std::sqrt(value * total), root);
          step[at] = next_root - root;
          if (root != 0) gradient[at] = 2 * count / total * step[at] * (1 + next_root / root);
          ++at;
        }
      },
      [&](const GaussianEmission& own) {
        const std::size_t first = at;
        for (const auto values : {own.means.values(), own.covariances.values()}) {
          for (const double value : values) step[at] = value - position[at], ++at;
        }
        gaussian_gradient(own, std::get<GaussianStatistics>(statistics.emission).weights,
                          &step[first], &gradient[first]);
      });
  for (double& value : gradient) value /= weight;
  return {std::move(position), std::move(gradient), std::move(step), objective / weight};
}

}  // namespace covey::hmm
