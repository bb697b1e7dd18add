#include "covey/em.h"

#include <cmath>
#include <limits>
#include <span>

#include "core/executor.h"
#include "core/require.h"

namespace covey {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Aitken's estimate of all gains from the last one on, if they go on shrinking as they just did.
double remaining_gain(std::span<const double> history, double tol) {
  const auto gain = [&](std::size_t back) {
    return history.end()[-1 - back] - history.end()[-2 - back];
  };
  // A fall is rounding, or an inexact update at work, and a gain this small has no reliable ratio.
  if (gain(0) < 1e-4 * tol) return std::abs(gain(0));
  if (history.size() < 4) return kInfinity;
  if (gain(1) <= 0 || gain(2) <= 0) return gain(0) + std::abs(gain(1));
  const double ratio = std::max(gain(0) / gain(1), gain(1) / gain(2));
  return ratio < 1 ? gain(0) / (1 - ratio) : kInfinity;
}

}  // namespace

EmMonitor::EmMonitor(const EmOptions& options) : options_(options) {
  require<ParameterError>(options.max_iter >= 0, "max_iter is {}; expected 0 or more",
                          options.max_iter);
  require<ParameterError>(options.tol >= 0, "tol is {}; expected 0 or more", options.tol);
}

void EmMonitor::record(double objective) {
  require<DataError>(!std::isnan(objective), "the objective is NaN in iteration {}",
                     iterations() + 1);
  history_.push_back(objective);
  converged_ = is_within(options_.tol);
}

bool EmMonitor::is_within(double tol) const {
  if (history_.size() < 2) return false;
  if (options_.rule == StoppingRule::remaining_gain) return remaining_gain(history_, tol) < tol;
  return std::abs(history_.back() - history_.end()[-2]) < tol;
}

double EmMonitor::objective() const { return history_.empty() ? -kInfinity : history_.back(); }

void EmMonitor::describe(FitSummary& summary) const {
  summary.stop_reason = converged_ ? StopReason::converged : StopReason::iteration_limit;
  summary.iterations = iterations();
  summary.objective_history = history_;
}

FitSummary iterate_em(const std::function<double()>& step, const EmOptions& options,
                      const Execution& execution) {
  const Executor executor(execution);
  EmMonitor monitor(options);
  while (!monitor.done()) {
    executor.report({"iterating", monitor.iterations(), options.max_iter});
    monitor.record(step());
  }
  FitSummary summary;
  monitor.describe(summary);
  executor.describe(summary);
  return summary;
}

double online_step_size(double batch_weight, double weight_seen, double decay) {
  require<ParameterError>(decay >= 0 && decay <= 1, "learning_decay is {}; expected 0 to 1", decay);
  return std::pow(batch_weight / (batch_weight + weight_seen), decay);
}

}  // namespace covey
