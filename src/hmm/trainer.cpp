#include "hmm/trainer.h"

#include "hmm/collect.h"
#include "hmm/coordinates.h"

namespace covey::hmm {
namespace {

/// Leaps keep about 35 doubles for each parameter, and go through them in every iteration.
constexpr double kLeapCost = 30;
constexpr Index kMostLeapParameters = 200'000;

Index count_values(const HmmModel& model) {
  return count_parameters(model.emission) + model.chain.transitions.n_arcs();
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

StepResult Trainer::step(Iterate& iterate) const {
  return finish_step(iterate, collect(iterate.model), update_);
}

StepResult Trainer::step_from(const std::vector<double>& position, Iterate& iterate) const {
  try {
    move_to(iterate.model, position, update_);
    return step(iterate);
  } catch (const ParameterError&) {
    return {-HUGE_VAL};
  } catch (const DataError&) {
    return {-HUGE_VAL};
  }
}

StepResult Trainer::operator()(Iterate& iterate) const {
  if (!leaps_) return step(iterate);
  QuasiNewton& climb = iterate.climb;
  const auto arrive = [&](std::vector<double> position, const StepResult& result) {
    if (result.repairs.floored > 0) {
      climb = {};  // a leap might cross the floor
    } else {
      climb.arrive(bearing_at(std::move(position), result.objective, iterate.model,
                              iterate.statistics, weight_, update_));
    }
    return result;
  };
  if (climb.can_leap()) {
    std::vector<double> position = climb.leap();
    for (int attempt = 0; attempt < 2; ++attempt) {
      Iterate trial{iterate.model};
      const StepResult result = step_from(position, trial);
      if (result.objective / weight_ >= climb.objective() && result.repairs.floored == 0) {
        iterate.model = std::move(trial.model);
        iterate.statistics = std::move(trial.statistics);
        return arrive(std::move(position), result);
      }
      position = climb.shorten(std::move(position), result.objective / weight_);
    }
  }
  std::vector<double> position =
      climb.has_bearing() ? climb.step() : position_of(iterate.model, update_);
  return arrive(std::move(position), step(iterate));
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
