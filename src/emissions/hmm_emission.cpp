// Sends each call on an `HmmEmission` to the kind that it holds.
#include "core/require.h"
#include "covey/hmm_emissions.h"
#include "emissions/arrays.h"
#include "emissions/gaussian_mixture.h"
#include "emissions/multinomial.h"
#include "emissions/overloaded.h"
#include "emissions/probabilities.h"

namespace covey {
namespace {

template <class Statistics>
const Statistics& as(const EmissionStatistics& statistics) {
  require<ParameterError>(std::holds_alternative<Statistics>(statistics),
                          "the statistics are of another kind of emission");
  return std::get<Statistics>(statistics);
}

double log_prior(const Matrix<double>& probabilities, const CategoricalUpdate& options) {
  return options.pseudo_counts.empty() ? 0
                                       : log_prior(CategoricalEmission{{probabilities}}, options);
}

Index count_parameters(const Matrix<double>& probabilities, const CategoricalUpdate& options) {
  return options.probabilities ? probabilities.size() - probabilities.rows() : 0;
}

Matrix<double> side_by_side(const std::vector<Matrix<double>>& parts) {
  std::vector<double> values;
  for (Index s = 0; s < parts[0].rows(); ++s) {
    for (const Matrix<double>& part : parts)
      values.insert(values.end(), part.row(s), part.row(s + 1));
  }
  const Index cols = std::ssize(values) / parts[0].rows();
  return {parts[0].rows(), cols, std::move(values)};
}

Matrix<double> mixture_means(const GaussianMixtureEmission& model) {
  Matrix<double> means(model.n_components(), model.n_features());
  for (Index j = 0; j < model.weights.size(); ++j) {
    for (Index c = 0; c < means.cols(); ++c) {
      means(j / model.weights.cols(), c) += model.weights.data()[j] * model.components.means(j, c);
    }
  }
  return means;
}

}  // namespace

Index n_states(const HmmEmission& emission) {
  return std::visit([](const auto& model) { return model.n_components(); }, emission);
}

Index n_features(const HmmEmission& emission) {
  return std::visit([](const auto& model) { return model.n_features(); }, emission);
}

void validate(const HmmEmission& emission) {
  match(emission, [](const TabulatedEmission&) {}, [](const auto& model) { validate(model); });
}

EmissionStatistics empty_statistics(const HmmEmission& emission) {
  using Result = EmissionStatistics;
  return match(
      emission, [](const TabulatedEmission&) { return Result(); },
      [](const GaussianMixtureEmission& model) {
        return Result(empty_statistics(model.components));
      },
      [](const MultinomialEmission& model) {
        return Result(empty_statistics(PoissonEmission{model.probabilities}));
      },
      [](const auto& model) { return Result(empty_statistics(model)); });
}

Repairs update(HmmEmission& emission, const EmissionStatistics& sums,
               const EmissionUpdate& options) {
  return match(
      emission, [](TabulatedEmission&) { return Repairs(); },
      [&](CategoricalEmission& model) {
        return update(model, as<CategoricalStatistics>(sums), options.categorical);
      },
      [&](GaussianEmission& model) {
        return update(model, as<GaussianStatistics>(sums), options.gaussian);
      },
      [&](PoissonEmission& model) {
        return update(model, as<PoissonStatistics>(sums), options.poisson);
      },
      [&](GaussianMixtureEmission& model) {
        return update(model, as<GaussianStatistics>(sums), options);
      },
      [&](MultinomialEmission& model) {
        return update(model, as<PoissonStatistics>(sums), options);
      });
}

double log_prior(const HmmEmission& emission, const EmissionUpdate& options) {
  return match(
      emission, [](const TabulatedEmission&) { return 0.0; },
      [&](const CategoricalEmission& model) { return log_prior(model, options.categorical); },
      [&](const GaussianEmission& model) { return log_prior(model, options.gaussian); },
      [&](const PoissonEmission& model) { return log_prior(model, options.poisson); },
      [&](const GaussianMixtureEmission& model) {
        return log_prior(model.components, options.gaussian) +
               log_prior(model.weights, options.categorical);
      },
      [&](const MultinomialEmission& model) {
        return log_prior(model.probabilities, options.categorical);
      });
}

Index count_parameters(const HmmEmission& emission, const EmissionUpdate& options) {
  return match(
      emission, [](const TabulatedEmission&) { return Index{0}; },
      [&](const CategoricalEmission& model) {
        return count_parameters(model, options.categorical);
      },
      [&](const GaussianEmission& model) { return count_parameters(model, options.gaussian); },
      [&](const PoissonEmission& model) { return count_parameters(model, options.poisson); },
      [&](const GaussianMixtureEmission& model) {
        return count_parameters(model.components, options.gaussian) +
               count_parameters(model.weights, options.categorical);
      },
      [&](const MultinomialEmission& model) {
        return count_parameters(model.probabilities, options.categorical);
      });
}

Matrix<double> sample(const HmmEmission& emission, std::span<const Label> states, Random& random) {
  return match(
      emission,
      [](const TabulatedEmission&) -> Matrix<double> {
        throw ParameterError("a table of log-densities cannot be sampled; use sample_path");
      },
      [&](const auto& model) { return sample(model, states, random); });
}

HmmEmission reordered(const HmmEmission& emission, std::span<const Index> order) {
  return match(
      emission, [](const TabulatedEmission& model) { return HmmEmission(model); },
      [&](const auto& model) { return HmmEmission(reordered(model, order)); });
}

EmissionStatistics& operator+=(EmissionStatistics& sum, const EmissionStatistics& other) {
  match(
      sum, [&](std::monostate&) { sum = other; },
      [&]<class Statistics>(Statistics& own) { own += as<Statistics>(other); });
  return sum;
}

EmissionStatistics& operator*=(EmissionStatistics& statistics, double factor) {
  match(statistics, [](std::monostate&) {}, [&](auto& own) { own *= factor; });
  return statistics;
}

Matrix<double> expected_observations(const HmmEmission& emission) {
  return match(
      emission, [](const TabulatedEmission& model) { return Matrix<double>(model.n_states, 0); },
      [](const CategoricalEmission& model) { return side_by_side(model.probabilities); },
      [](const GaussianEmission& model) { return model.means; },
      [](const PoissonEmission& model) { return model.rates; },
      [](const GaussianMixtureEmission& model) { return mixture_means(model); },
      [](const MultinomialEmission& model) {
        Matrix<double> counts = model.probabilities;
        scale(counts.values(), std::max<double>(model.n_trials, 1));
        return counts;
      });
}

}  // namespace covey
