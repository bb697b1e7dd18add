#pragma once

#include <optional>
#include <vector>

#include "em/race.h"
#include "emissions/starts.h"
#include "mixture/pass.h"
#include "mixture/update.h"

namespace covey {

using MixtureRun = EmRun<MixtureModel>;

/// What is to be fitted: checked rows and options, and the EM step that follows from them.
class MixtureProblem {
 public:
  /// Throws at bad data or options. If the rows are a sample, `whole` describes all rows as one
  /// component, for a Bayesian prior.
  MixtureProblem(const DenseView& data, Weights weights, MixtureOptions options,
                 const Executor& executor, const std::optional<GaussianStatistics>& whole = {});
  MixtureProblem(const MixtureProblem&) = delete;

  const WeightedRows& rows() const { return rows_; }
  const ColumnSummary& columns() const { return columns_; }
  const MixtureOptions& options() const { return options_; }
  const Executor& executor() const { return executor_; }
  double effort() const { return *options_.effort; }

  /// A valid model with the parameters that `options.start` gives, and bland ones elsewhere.
  const MixtureModel& blank() const { return blank_; }
  /// Which those are.
  const Frozen& given() const { return given_; }

  /// A start: `blank`, with what is not in `kept` estimated from `statistics`.
  MixtureModel model_from(const MixtureStatistics& statistics, const Frozen& kept) const;

  /// One EM iteration on `rows`, which are the problem's or stand in for them. Where `judging`, it
  /// also looks for what would make the run an undeserved winner.
  StepResult step(MixtureModel& model, const WeightedRows& rows, bool judging) const;
  /// The rest of an iteration, given the E-step of rows of that total weight.
  StepResult finish_step(MixtureModel& model, const Expectation<MixtureStatistics>& expectation,
                         double total_weight) const;

  /// The run's repairs, without what a step charges it for empty components.
  Repairs repairs_of(const MixtureRun& run) const;
  /// The floored directions that come of distant, repeated values. A step does not count them.
  Index floored_on_outliers(const MixtureModel& model) const;
  /// Whether a model's floored directions go beyond those that are flat in all the data.
  bool is_collapsed(const MixtureRun& run) const;

 private:
  void build_blank();
  /// As a share of the components, so all of them if the covariance is tied.
  Index covariances_in_use(const Repairs& repairs) const;
  void take_start(const MixtureModel& start);
  /// Of all rows as one Gaussian component.
  GaussianStatistics whole_statistics() const;
  /// What a Gaussian model's objective owes to luck, or to a collapse that the floor has not seen.
  double penalty_of(const MixtureModel& model) const;

  MixtureOptions options_;
  const Executor& executor_;
  ColumnSummary columns_;
  std::vector<double> weights_without_empty_rows_;
  WeightedRows rows_;
  MixtureModel blank_;
  Frozen given_;
  std::optional<MixtureUpdate> update_;
};

}  // namespace covey
