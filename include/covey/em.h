// The EM loop, for covey's models and for your own. docs/em.md derives it.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "covey/execution.h"
#include "covey/summary.h"

namespace covey {

enum class StoppingRule {
  /// The gain still to come, extrapolated from how fast the gains shrink, is below `tol`. A slow
  /// crawl, or the growing gains on the way off a saddle, does not pass for convergence.
  remaining_gain,
  /// The last iteration changed the objective by less than `tol`, as in scikit-learn and hmmlearn.
  last_gain,
};

struct EmOptions {
  int max_iter = 1000;
  /// In the units of the objective. With 0, exactly `max_iter` iterations run.
  double tol = 1e-6;
  StoppingRule rule = StoppingRule::remaining_gain;
};

/// Records the objectives of a run and says when to stop.
class EmMonitor {
 public:
  /// Throws `ParameterError` if an option is out of range.
  explicit EmMonitor(const EmOptions& options);

  /// Throws `DataError` if `objective` is NaN.
  void record(double objective);

  bool converged() const { return converged_; }
  /// Whether the run would have converged under another tolerance.
  bool is_within(double tol) const;
  bool done() const { return converged_ || iterations() >= options_.max_iter; }
  int iterations() const { return static_cast<int>(history_.size()); }
  /// The last one recorded, or -infinity.
  double objective() const;
  /// Sets the stop reason, the iterations and the history.
  void describe(FitSummary& summary) const;

 private:
  EmOptions options_;
  std::vector<double> history_;
  bool converged_ = false;
};

/// Calls `step` until the options say to stop. A step replaces the caller's model by the next one,
/// and returns the objective of the model that it started from.
FitSummary iterate_em(const std::function<double()>& step, const EmOptions& options = {},
                      const Execution& execution = {});

/// What the E-step gives.
template <class Statistics>
struct Expectation {
  Statistics statistics;
  double objective = 0;  ///< the model's log-likelihood, plus its log-prior if it has one
};

template <class Model>
struct EmFit {
  Model model;
  FitSummary summary;
};

/// Fits any model by EM. `collect(model)` returns an `Expectation`, and `update(model, statistics)`
/// returns the next model.
template <class Model, class Collect, class Update>
EmFit<Model> run_em(Model model, const Collect& collect, const Update& update,
                    const EmOptions& options = {}, const Execution& execution = {}) {
  const auto step = [&] {
    const auto expectation = collect(std::as_const(model));
    model = update(std::as_const(model), expectation.statistics);
    return expectation.objective;
  };
  FitSummary summary = iterate_em(step, options, execution);
  return {std::move(model), std::move(summary)};
}

/// Online EM (Cappé and Moulines): the share that a batch of weight `batch_weight` gets in the
/// running average of statistics per unit weight, after batches of total weight `weight_seen`.
/// With `decay` 1 every row counts alike. Down to 0.5, early batches, which were collected under a
/// poor model, are forgotten faster.
double online_step_size(double batch_weight, double weight_seen, double decay);

}  // namespace covey
