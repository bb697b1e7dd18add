#include "mixture/update.h"

#include "emissions/arrays.h"
#include "emissions/probabilities.h"
#include "mixture/bayesian.h"
#include "mixture/pass.h"

namespace covey {
namespace {

/// The alternative of a variant of statistics or options that goes with `Emission`.
template <class Emission, class Variant>
const auto& matching(const Variant& variant) {
  return std::get<std::is_same_v<Emission, GaussianEmission>  ? 0
                  : std::is_same_v<Emission, PoissonEmission> ? 1
                                                              : 2>(variant);
}

/// The statistics, per unit of weight, from which an update would give this model.
MixtureStatistics statistics_behind(const MixtureModel& model, double added_variance) {
  const auto times_weights = [&](Matrix<double> rows) {
    for (Index j = 0; j < rows.rows(); ++j) scale({rows.row(j), rows.row(j + 1)}, model.weights[j]);
    return rows;
  };
  const auto gaussian = [&](const GaussianEmission& components) -> MixtureStatistics {
    GaussianStatistics statistics = empty_statistics(components);
    statistics.weights = model.weights;
    statistics.means = components.means;
    const Index size = statistics.scatters.cols();
    const Index step = is_diagonal(components.covariance_type) ? 1 : model.n_features() + 1;
    for (Index j = 0; j < model.n_components(); ++j) {
      const Index g = components.covariance_of(j);
      for (Index at = 0; at < size; ++at) {
        const double entry = components.covariances(g, components.covariances.cols() == 1 ? 0 : at);
        statistics.scatters(g, at) +=
            model.weights[j] * (at % step == 0 ? std::max(entry - added_variance, 0.0) : entry);
      }
    }
    return {statistics};
  };
  const auto poisson = [&](const PoissonEmission& components) -> MixtureStatistics {
    const Matrix<double> ones(model.n_components(), model.n_features(), 1.0);
    return {PoissonStatistics{model.weights, times_weights(components.rates), times_weights(ones)}};
  };
  const auto categorical = [&](const CategoricalEmission& components) -> MixtureStatistics {
    CategoricalStatistics statistics{model.weights, components.probabilities};
    for (Matrix<double>& column : statistics.counts) column = times_weights(column);
    return {statistics};
  };
  return std::visit(Overloaded{gaussian, poisson, categorical}, model.components);
}

}  // namespace

MixtureUpdate::MixtureUpdate(const MixtureModel& model, const MixtureOptions& options)
    : update_weights_(!options.frozen.weights), bayesian_(options.bayesian) {
  const Index k = model.n_components();
  const Index d = model.n_features();
  const bool free = !options.frozen.means;
  check_optional({&options.pseudo_count, 1}, 1, "pseudo_count");
  const auto gaussian = [&](const GaussianEmission&) {
    GaussianUpdate update{free, !options.frozen.covariances};
    if (options.reg_covar) {
      update.added_variance.assign(d, *options.reg_covar);
      check_optional(update.added_variance, d, "reg_covar");
    } else {
      update.min_variance = model.min_variance;
    }
    components_ = std::move(update);
  };
  const auto poisson = [&](const PoissonEmission&) {
    components_ = PoissonUpdate{free, Matrix<double>(k, d, free ? options.pseudo_count : 0)};
  };
  const auto categorical = [&](const CategoricalEmission& components) {
    CategoricalUpdate update{free};
    for (const Matrix<double>& column : components.probabilities) {
      update.pseudo_counts.emplace_back(k, column.cols(), free ? options.pseudo_count : 0);
    }
    components_ = std::move(update);
  };
  std::visit(Overloaded{gaussian, poisson, categorical}, model.components);
}

Repairs MixtureUpdate::operator()(MixtureModel& model, const MixtureStatistics& statistics) const {
  if (bayesian_) {
    return update_posterior(model, std::get<GaussianStatistics>(statistics.components), *bayesian_,
                            std::get<GaussianUpdate>(components_));
  }
  const auto update_components = [&]<class Emission>(Emission& components) {
    return update(components, matching<Emission>(statistics.components),
                  matching<Emission>(components_));
  };
  const Repairs repairs = std::visit(update_components, model.components);
  if (update_weights_) update_probabilities(model.weights, statistics.weights());
  return repairs;
}

double MixtureUpdate::log_prior(const MixtureModel& model) const {
  const auto of_components = [&]<class Emission>(const Emission& components) {
    return covey::log_prior(components, matching<Emission>(components_));
  };
  return std::visit(of_components, model.components);
}

void report_repairs(const Repairs& repairs, MixtureSummary& summary) {
  summary.starved = repairs.starved;
  summary.floored = repairs.floored;
  if (repairs.starved > 0) {
    summary.warnings.push_back(
        fmt::format("no row belongs to {} of the components; use fewer", repairs.starved));
  }
  if (summary.collapsed) {
    summary.warnings.emplace_back(
        "a component has collapsed onto too few distinct values, so the variance floor sets its "
        "likelihood; use fewer components, another covariance type or a reg_covar");
  } else if (repairs.floored > 0) {
    summary.warnings.emplace_back(
        "the data has constant, duplicated or collinear columns, so variances were held at a "
        "floor");
  }
}

Repairs update(MixtureModel& model, const MixtureStatistics& statistics,
               const MixtureOptions& options) {
  validate(model);
  require<ParameterError>(statistics.components.index() == model.components.index() &&
                              statistics.weights().size() == model.weights.size(),
                          "the statistics are not of the model's family and shape");
  MixtureOptions settings = options;
  settings.bayesian = model.posterior ? std::optional(model.posterior->prior) : std::nullopt;
  MixtureModel next = model;
  const Repairs repairs = MixtureUpdate(model, settings)(next, statistics);
  model = std::move(next);
  return repairs;
}

// The running average of online EM needs no storing: the model determines it.
MixtureFit partial_fit(const MixtureModel& model, const DenseView& batch,
                       const MixtureOptions& options, double decay, Weights weights,
                       const Execution& execution) {
  require<ParameterError>(!model.posterior, "a Bayesian mixture has no partial_fit");
  auto [statistics, log_likelihood] = collect(model, batch, weights, execution);
  const double weight = WeightedRows(batch, weights).total_weight;
  // Given parameters count as a few rows each, so that one small batch cannot collapse them.
  const double seen = model.weight_seen > 0
                          ? model.weight_seen
                          : weight / batch.rows() * model.n_components() * (model.n_features() + 1);
  const double step = online_step_size(weight, seen, decay);
  MixtureStatistics average = statistics_behind(model, options.reg_covar.value_or(0));
  average *= (1 - step) * (seen + weight);
  statistics *= step * (seen + weight) / weight;
  average += statistics;

  MixtureOptions settings = options;
  settings.pseudo_count *= step;
  MixtureFit fit{model, {}};
  fit.model.weight_seen = seen + weight;
  const Repairs repairs = update(fit.model, average, settings);
  fit.summary.starved = repairs.starved;
  fit.summary.floored = repairs.floored;
  fit.summary.stop_reason = StopReason::iteration_limit;
  fit.summary.iterations = 1;
  fit.summary.objective_history = {log_likelihood / weight};
  Executor(execution).describe(fit.summary);
  return fit;
}

}  // namespace covey
