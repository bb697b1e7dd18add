#pragma once

#include <variant>

#include "covey/mixture.h"

namespace covey {

/// A mixture's M-step: the options, turned into those of its emission.
class MixtureUpdate {
 public:
  /// For models of the shape of `model`, and with its variance floor.
  MixtureUpdate(const MixtureModel& model, const MixtureOptions& options);

  Repairs operator()(MixtureModel& model, const MixtureStatistics& statistics) const;
  /// What the pseudo-counts add to the objective.
  double log_prior(const MixtureModel& model) const;

 private:
  bool update_weights_;
  std::optional<BayesianPrior> bayesian_;
  std::variant<GaussianUpdate, PoissonUpdate, CategoricalUpdate> components_;
};

/// Adds a warning for each kind of repair, and the counts.
void report_repairs(const Repairs& repairs, MixtureSummary& summary);

}  // namespace covey
