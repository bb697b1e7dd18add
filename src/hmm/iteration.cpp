#include "hmm/iteration.h"

#include "core/require.h"
#include "hmm/observations.h"

namespace covey::hmm {
namespace {

/// The default fit stops when less than this is left to gain for each row.
constexpr double kGainPerRow = 1e-7;

void add_warnings(HmmSummary& summary, const HmmOptions& options) {
  if (!summary.converged() && options.max_iter > 0 && options.tol != 0.0) {
    summary.warnings.push_back(
        fmt::format("the fit had not converged after {} iterations", summary.iterations));
  }
  if (summary.repairs.starved > 0) {
    summary.warnings.push_back(
        fmt::format("{} of the states or components got no data, and kept their parameters",
                    summary.repairs.starved));
  }
  if (summary.repairs.floored > 0) {
    summary.warnings.push_back(fmt::format(
        "{} of the variances were raised to the floor: a state holds equal or collinear values",
        summary.repairs.floored));
  }
}

}  // namespace

double weighted_rows(const Sequences& data) {
  double total = 0;
  for_each_sequence(data, [&](Index s, Range rows) { total += weight_of(data, s) * rows.size(); });
  return total;
}

bool may_cut(const Outline& outline) {
  const MarkovChain& chain = outline.model.chain;
  return chain.end.empty() && std::ranges::min(chain.start) > 0;
}

void open_to_all_rows(HmmModel& model, const Outline& outline, Index rows) {
  keep_support(model, outline.model, outline.update, 1.0 / rows);
  if (outline.update.chain.start && !outline.update.chain.stationary_start && may_cut(outline)) {
    model.chain.start = outline.model.chain.start;
  }
}

StepResult finish_step(Iterate& iterate, Expectation<HmmStatistics> expectation,
                       const HmmUpdate& options) {
  const double objective = expectation.objective + log_prior(iterate.model, options);
  iterate.statistics = std::move(expectation.statistics);
  return {objective, update(iterate.model, iterate.statistics, options)};
}

EmOptions stopping_for(const HmmOptions& options, double weighted_rows) {
  if (options.tol) return {options.max_iter, *options.tol, StoppingRule::last_gain};
  return {options.max_iter, kGainPerRow * weighted_rows};
}

HmmFit conclude(EmRun<Iterate> run, const Outline& outline, const HmmOptions& options,
                double weighted_rows, Index starts, const Executor& executor) {
  auto& [model, statistics, climb] = run.model;
  const double weight = options.max_iter > 0 ? weighted_rows : 0;
  if (weight > 0) statistics *= 1 / weight;
  HmmSummary summary;
  summary.starts = starts;
  summary.repairs = run.repairs;
  run.monitor.describe(summary);
  executor.describe(summary);
  add_warnings(summary, options);
  return {{std::move(model), std::move(statistics), weight,
           outline.update.emission.gaussian.min_variance},
          std::move(summary)};
}

}  // namespace covey::hmm
