#include "hmm/trainer.h"

#include <numeric>

#include "em/leap.h"
#include "emissions/overloaded.h"
#include "hmm/collect.h"

namespace covey::hmm {
namespace {

/// Leaps keep about 35 doubles for each parameter, and go through them in every iteration.
constexpr double kLeapCost = 30;
constexpr Index kMostLeapParameters = 200'000;

Index count_values(const HmmModel& model) {
  return count_parameters(model.emission) + model.chain.transitions.n_arcs();
}

/// Of some of the counts, which are empty before the first iteration.
double total(std::span<const double> counts, Index first, Index count) {
  return counts.empty() ? 0 : std::reduce(&counts[first], &counts[first] + count);
}

/// Whoever gives a start expects the iterations of the textbook.
bool may_leap(const Outline& outline, const HmmOptions& options, Index rows) {
  const Index parameters = count_values(outline.model);
  return !outline.has_emission && !outline.has_transitions &&
         options.training == Training::baum_welch &&
         options.update.emission.gaussian.added_variance.empty() &&
         parameters <= kMostLeapParameters &&
         kLeapCost * parameters <= 2 * iteration_cost(outline.model, rows);
}

}  // namespace

double row_cost(const HmmModel& model) {
  const bool symbols = std::holds_alternative<CategoricalEmission>(model.emission);
  return 12 + 0.06 * model.chain.transitions.n_arcs() + 0.5 * model.n_states() +
         (symbols ? 0 : 1.5 * model.n_states() + 0.1 * count_parameters(model.emission));
}

double iteration_cost(const HmmModel& model, Index rows) {
  return 5e3 + 8.0 * count_values(model) + row_cost(model) * rows;
}

Coordinates coordinates_of(Iterate& iterate, const HmmUpdate& options) {
  MarkovChain& chain = iterate.model.chain;
  const HmmStatistics& sums = iterate.statistics;
  Coordinates coordinates;
  if (options.chain.start && !options.chain.stationary_start) {
    coordinates.add_distribution(chain.start, total(sums.starts, 0, chain.start.size()));
  }
  for (Index i = 0; options.chain.transitions && i < chain.n_states(); ++i) {
    const Index first = chain.transitions.first_arc(i);
    const Index count = chain.transitions.first_arc(i + 1) - first;
    coordinates.add_distribution(chain.transitions.probabilities().subspan(first, count),
                                 total(sums.arcs, first, count));
  }
  const auto weights = match(
      sums.emission, [](std::monostate) { return std::span<const double>(); },
      [](const auto& own) { return std::span(own.weights); });
  const auto add_table = [&](Matrix<double>& rows, std::span<const double> counts) {
    for (Index j = 0; options.emission.categorical.probabilities && j < rows.rows(); ++j) {
      coordinates.add_distribution({rows.row(j), rows.row(j + 1)},
                                   total(counts, j * rows.cols(), rows.cols()));
    }
  };
  match(
      iterate.model.emission, [](TabulatedEmission&) {},
      [&](GaussianEmission& own) { coordinates.add(own, weights); },
      [&](CategoricalEmission& own) {
        if (options.emission.categorical.probabilities) coordinates.add(own, weights);
      },
      [&](PoissonEmission& own) {
        if (options.emission.poisson.rates) coordinates.add(own, weights);
      },
      [&](MultinomialEmission& own) {
        const auto* outcomes = std::get_if<PoissonStatistics>(&sums.emission);
        add_table(own.probabilities, outcomes != nullptr ? outcomes->counts.values() : weights);
      },
      [&](GaussianMixtureEmission& own) {
        add_table(own.weights, weights);
        coordinates.add(own.components, weights);
      });
  return coordinates;
}

Trainer::Trainer(const Sequences& data, const Outline& outline, const HmmOptions& options,
                 const Executor& executor)
    : data_(outline.model.emission, data, executor),
      plan_(data, outline.model.n_states(), true),
      weight_(weighted_rows(data)),
      update_(outline.update),
      options_(options),
      executor_(executor),
      leaps_(may_leap(outline, options, data.rows())) {}

Expectation<HmmStatistics> Trainer::collect(const HmmModel& model) const {
  return expect(model, data_.sequences(), plan_, options_.training, {}, executor_);
}

EmOptions Trainer::stopping() const {
  EmOptions options = stopping_for(options_, weight_);
  // Leaps gain unevenly, so what is extrapolated from them comes out low.
  if (leaps_ && !options_.tol) options.tol /= 3;
  return options;
}

StepResult Trainer::operator()(Iterate& iterate) const {
  const auto step = [&](Iterate& own) {
    if (leaps_ && update_.chain.stationary_start) {
      own.model.chain.start = stationary_distribution(own.model.chain.transitions);
    }
    return finish_step(own, collect(own.model), update_);
  };
  if (!leaps_) return step(iterate);
  QuasiNewton climb = std::exchange(iterate.climb, {});  // so that a trial does not copy it
  const StepResult result = leap_and_step(
      iterate, climb, step, [&](Iterate& own) { return coordinates_of(own, update_); });
  iterate.climb = std::move(climb);
  return result;
}

EmRun<Iterate> Trainer::run(Iterate start) const {
  EmRun<Iterate> run{std::move(start), EmMonitor(stopping())};
  run.advance([&](Iterate& iterate) {
    executor_.report({"iterating", run.monitor.iterations(), options_.max_iter});
    return (*this)(iterate);
  });
  return run;
}

}  // namespace covey::hmm
