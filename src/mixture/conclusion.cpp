#include "mixture/conclusion.h"

#include <numeric>

#include "core/require.h"
#include "mixture/search.h"

namespace covey {
namespace {

/// A variational fit drops a component for a few nats in all, so it is judged by the total.
constexpr double kConvergedTotalBound = 0.1;

/// By the first column's mean, or for symbols by weight, so that seeds agree on the numbering.
void put_in_order(MixtureModel& model) {
  const auto key = [&](Index j) {
    return std::visit(
        Overloaded{[&](const GaussianEmission& components) { return components.means(j, 0); },
                   [&](const PoissonEmission& components) { return components.rates(j, 0); },
                   [&](const CategoricalEmission&) { return -model.weights[j]; }},
        model.components);
  };
  std::vector<Index> order(model.n_components());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  std::visit([&](auto& components) { components = reordered(components, order); },
             model.components);
  const std::vector<double> weights = model.weights;
  for (std::size_t j = 0; j < order.size(); ++j) model.weights[j] = weights[order[j]];
}

}  // namespace

MixtureStopping::MixtureStopping(const MixtureOptions& options, Index rows, double total_weight) {
  if (options.tol) {
    tol = options.bayesian ? *options.tol / total_weight : *options.tol;
    em = {options.max_iter, tol, StoppingRule::last_gain};
  } else {
    tol = options.bayesian ? std::min(kConvergedGain, kConvergedTotalBound / rows) : kConvergedGain;
    em = {options.max_iter, std::min(tol, kPolishedGain)};
  }
}

double cheap_iterations(const MixtureProblem& problem) {
  return 0.3 * unit_of_effort(problem) / PassCost(problem.blank()).of(problem.rows().size());
}

MixtureFit conclude(const MixtureProblem& problem, MixtureRun run, const MixtureStopping& stopping,
                    MixtureSummary summary) {
  const MixtureOptions& options = problem.options();
  run.monitor.describe(summary);
  problem.executor().describe(summary);
  EmMonitor all_told(stopping.em);
  if (options.max_iter > 0) {
    for (const double objective : options.earlier_objectives) all_told.record(objective);
  }
  for (const double objective : summary.objective_history) all_told.record(objective);
  const bool converged = run.monitor.is_within(stopping.tol) || all_told.is_within(stopping.tol);
  summary.stop_reason = converged ? StopReason::converged : StopReason::iteration_limit;
  if (!summary.converged() && options.max_iter > 0) {
    summary.warnings.push_back(fmt::format(
        "EM did not converge in {} iterations; raise max_iter or tol", options.max_iter));
  }
  summary.collapsed = problem.is_collapsed(run);
  report_repairs(problem.repairs_of(run), summary);
  if (const Index floored = summary.iterations > 0 ? problem.floored_on_outliers(run.model) : 0) {
    summary.floored += floored;
    summary.warnings.emplace_back(
        "a component lies far from the others on too few distinct values, so its variance was held "
        "at a floor; look for outliers, or for a code such as 9999 that stands for a missing "
        "value");
  }
  if (!options.start && !options.bayesian) put_in_order(run.model);
  return {std::move(run.model), std::move(summary)};
}

}  // namespace covey
