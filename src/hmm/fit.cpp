#include <cmath>

#include "covey/hmm_fit.h"
#include "emissions/arrays.h"
#include "hmm/search.h"

namespace covey {
namespace {

using namespace hmm;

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
  HmmModel& model = run.model.model;
  if (order_states(model, complete, data, options) && options.max_iter > 0) {
    run.model.statistics =
        keeping_best([&] { return trainer.collect(model).statistics; }, [&] { return &model; });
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
