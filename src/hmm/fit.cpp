#include <cmath>

#include "covey/hmm_fit.h"
#include "em/race.h"
#include "emissions/arrays.h"
#include "hmm/collect.h"
#include "hmm/iteration.h"
#include "hmm/observations.h"
#include "hmm/starts.h"

namespace covey {
namespace {

using namespace hmm;

// The work of the default restarts, in the units of `row_cost`: about nanoseconds of one core.
constexpr double kSampleIterationCost = 2e6;
constexpr double kCallCost = 2e4;
constexpr double kRaceBudget = 6e8;
constexpr double kMostStarts = 24;
constexpr int kFirstRound = 10;
/// Successive halving gives a start about this many first rounds in all.
constexpr double kRoundsPerStart = 3.5;
constexpr Index kRowsPerParameter = 20;

double row_cost(const HmmModel& model) {
  const bool symbols = std::holds_alternative<CategoricalEmission>(model.emission);
  return 12 + 0.06 * model.chain.transitions.n_arcs() + 0.5 * model.n_states() +
         (symbols ? 0 : 1.5 * model.n_states() + 0.1 * count_parameters(model.emission));
}

/// EM iterations on one set of data.
class Trainer {
 public:
  Trainer(const Sequences& data, const Outline& outline, const HmmOptions& options,
          const Executor& executor)
      : data_(outline.model.emission, data, executor),
        plan_(data, outline.model.n_states(), true),
        update_(outline.update),
        options_(options),
        executor_(executor) {}

  Expectation<HmmStatistics> collect(const HmmModel& model) const {
    return expect(model, data_.sequences(), plan_, options_.training, {}, executor_);
  }

  StepResult operator()(Iterate& iterate) const {
    return finish_step(iterate, collect(iterate.model), update_);
  }

  EmOptions stopping() const { return stopping_for(options_, weighted_rows(data_.sequences())); }

  EmRun<Iterate> run(HmmModel model) const {
    EmRun<Iterate> run{{std::move(model)}, EmMonitor(stopping())};
    run.advance([&](Iterate& iterate) {
      executor_.report({"iterating", run.monitor.iterations(), options_.max_iter});
      return (*this)(iterate);
    });
    return run;
  }

 private:
  Compacted data_;
  Plan plan_;
  const HmmUpdate& update_;
  const HmmOptions& options_;
  const Executor& executor_;
};

/// Chooses how many starts to try, and on how many rows.
class Search {
 public:
  Search(const Sequences& data, const Outline& outline, const HmmOptions& options,
         const Executor& executor)
      : data_(data), outline_(outline), options_(options), executor_(executor) {
    const double effort = options.effort.value_or(outline.has_emission ? 0 : 1);
    require<ParameterError>(effort >= 0 && effort <= 1e4, "effort is {}; expected 0 to 10000",
                            effort);
    require<ParameterError>(options.n_init.value_or(1) > 0 && options.n_init <= 100'000,
                            "n_init is {}; expected 1 to 100000", options.n_init.value_or(1));
    const double cost = row_cost(outline.model);
    sample_rows_ = std::max(static_cast<Index>(std::max(effort, 1.0) * kSampleIterationCost / cost),
                            kRowsPerParameter * count_parameters(outline.model));
    const double start_cost =
        kFirstRound * kRoundsPerStart * (kCallCost + cost * std::min(sample_rows_, data.rows()));
    const double affordable = (kRaceBudget + 30 * cost * data.rows()) / start_cost;
    n_starts_ = options.n_init.value_or(
        std::max(1, static_cast<int>(effort * std::clamp(affordable, 2.0, kMostStarts))));
    const bool supervised =
        !data.states.empty() && std::ranges::min(data.states) >= 0 &&
        !std::holds_alternative<GaussianMixtureEmission>(outline.model.emission);
    if (supervised || (outline.has_emission && outline.has_transitions) || options.max_iter == 0) {
      n_starts_ = 1;  // all would end alike
    }
  }

  Index n_starts() const { return n_starts_; }

  EmRun<Iterate> run(const Trainer& trainer) const {
    if (outline_.has_emission && n_starts_ == 1) return trainer.run(outline_.model);
    const Subsample sample(data_, sample_rows_, may_cut(outline_));
    const Starts starts(outline_, sample, options_, executor_);
    if (n_starts_ == 1) return trainer.run(starts(0));
    const auto start = [&](Index i) { return Iterate{starts(i)}; };
    executor_.report({"trying starts", 0, n_starts_});
    const int first_round = options_.n_init ? options_.max_iter : kFirstRound;
    if (sample.complete() || options_.n_init) {
      return race(n_starts_, first_round, start, trainer, trainer.stopping(), executor_);
    }
    const Trainer on_sample(sample.sequences(), outline_, options_, executor_);
    // An error should name the caller's sequence and row, not the sample's.
    const auto step = [&](Iterate& iterate) {
      try {
        return on_sample(iterate);
      } catch (const DataError&) {
        trainer(iterate);
        throw;
      }
    };
    HmmModel best =
        race(n_starts_, first_round, start, step, on_sample.stopping(), executor_).model.model;
    open_to_all_rows(best, outline_, sample.rows().rows());
    return trainer.run(std::move(best));
  }

 private:
  const Sequences& data_;
  const Outline& outline_;
  const HmmOptions& options_;
  const Executor& executor_;
  Index sample_rows_ = 0;
  Index n_starts_ = 1;
};

Index count_present_rows(const Sequences& data, Range rows) {
  const double missing = data.missing_value.value_or(NAN);
  const auto is_present = [&](double value) { return !std::isnan(value) && value != missing; };
  return data.observations.visit([&](auto all) {
    Index count = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      count += std::any_of(all.row(i), all.row(i + 1), is_present);
    }
    return count;
  });
}

}  // namespace

HmmFit fit_hmm(const HmmModel& outline, const Sequences& data, const HmmOptions& options,
               const Execution& execution) {
  const Executor executor(execution);
  const Outline complete = complete_outline(outline, data, options, executor);
  const Search search(data, complete, options, executor);
  const Trainer trainer(data, complete, options, executor);
  EmRun<Iterate> run = keeping_model([&] { return search.run(trainer); });
  auto& [model, statistics] = run.model;
  if (order_states(model, complete, data, options) && options.max_iter > 0) {
    statistics = trainer.collect(model).statistics;
  }
  return conclude(std::move(run), complete, options, weighted_rows(data), search.n_starts(),
                  executor);
}

double partial_fit(OnlineHmm& state, const Sequences& batch, const HmmOptions& options,
                   double learning_decay, const Execution& execution) {
  const Executor executor(execution);
  HmmOptions own = options;
  std::vector<double>& floor = own.update.emission.gaussian.min_variance;
  if (floor.empty()) floor = state.min_variance;
  const Outline outline = complete_outline(state.model, batch, own, executor);
  const double weight = weighted_rows(batch);
  // What has not been seen yet may still come.
  const double least = 0.01 / (batch.rows() * (1 + state.weight_seen / weight));
  const Trainer trainer(batch, outline, own, executor);
  HmmModel model = outline.model;
  if (!outline.has_emission) {
    model = Search(batch, outline, own, executor).run(trainer).model.model;
    order_states(model, outline, batch, own);
    keep_support(model, outline.model, outline.update, least);
  }

  auto [average, objective] = trainer.collect(model);
  const double share = online_step_size(weight, state.weight_seen, learning_decay);
  average *= share / weight;
  if (state.weight_seen > 0) average += HmmStatistics(state.average) *= 1 - share;
  // Priors count against all the data seen.
  update(model, HmmStatistics(average) *= state.weight_seen + weight, outline.update);
  keep_support(model, outline.model, outline.update, least);
  state = {std::move(model), std::move(average), state.weight_seen + weight,
           outline.update.emission.gaussian.min_variance};
  return objective;
}

Index count_parameters(const HmmModel& model, const HmmUpdate& options, const Topology& topology) {
  const Index k = model.n_states();
  const Index back = topology.back.value_or(k);
  const Index ahead = topology.ahead.value_or(k);
  Index count = count_parameters(model.emission, options.emission);
  for (Index i = 0; options.chain.transitions && i < k; ++i) {
    count += std::min(i, back) + std::min(k - 1 - i, ahead);
  }
  const bool fixed_start = options.chain.stationary_start || (back == 0 && ahead > 0);
  return count + (options.chain.start && !fixed_start ? k - 1 : 0);
}

HmmCriteria criteria(const HmmModel& model, const Sequences& data, const HmmOptions& options,
                     const Execution& execution) {
  const double fit = log_likelihood(model, data, execution);
  const Index parameters = count_parameters(model, options.update, options.topology);
  double size = 0;
  for_each_sequence(data, [&](Index s, Range rows) {
    size += weight_of(data, s) * count_present_rows(data, rows);
  });
  return {model.n_states(), parameters, fit, size};
}

double HmmCriteria::aic() const { return 2 * (n_parameters - log_likelihood); }

double HmmCriteria::bic() const {
  return n_parameters * std::log(std::max(sample_size, 1.0)) - 2 * log_likelihood;
}

HmmChoice choose_states(const HmmModel& outline, const Sequences& data,
                        std::span<const Index> counts, const HmmOptions& options,
                        const Execution& execution) {
  require<ParameterError>(!counts.empty() && std::ranges::min(counts) > 0,
                          "expected at least one number of states to try, each 1 or more");
  HmmChoice choice;
  // As among starts, a collapsed state buys any likelihood and so cannot win on it.
  std::pair<bool, double> best;
  for (const Index count : counts) {
    HmmOptions own = options;
    own.n_states = count;
    HmmFit fit =
        keeping_best([&] { return fit_hmm(outline, data, own, execution); },
                     [&] { return choice.candidates.empty() ? nullptr : &choice.best.model; });
    choice.candidates.push_back(criteria(fit.model, data, own, execution));
    const std::pair rank(fit.summary.repairs.floored > 0, choice.candidates.back().bic());
    if (choice.candidates.size() > 1 && !(rank < best)) continue;
    best = rank;
    choice.best = std::move(fit);
  }
  return choice;
}

}  // namespace covey
