// Learning hidden Markov models.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "covey/em.h"
#include "covey/hmm.h"

namespace covey {

// One step at a time

/// Expected counts. Those of models with the same arcs can be added.
struct HmmStatistics {
  std::vector<double> starts{};  ///< for each state
  std::vector<double> arcs{};    ///< for each arc of the transitions
  EmissionStatistics emission{};

  HmmStatistics& operator+=(const HmmStatistics& other);
  HmmStatistics& operator*=(double factor);
};

enum class Training {
  baum_welch,  ///< counts every path by its probability, and raises the likelihood
  viterbi,     ///< counts the best path alone, and raises its probability
};

/// The E-step. Its objective is the weighted log-likelihood, or the best paths' log-probability.
/// `posteriors`, rows x states, if given, receives what an emission of your own needs.
Expectation<HmmStatistics> collect(const HmmModel& model, const Sequences& data,
                                   Training training = Training::baum_welch,
                                   MatrixSpan<double> posteriors = {},
                                   const Execution& execution = {});

/// The statistics of rows whose weight under each state is given, rows x states.
EmissionStatistics collect(const HmmEmission& emission, const Sequences& data,
                           MatrixView<double> posteriors, const Execution& execution = {});

/// Probabilities are in proportion to max(counts + pseudo-counts, 0), where a pseudo-count is a
/// Dirichlet prior's concentration minus 1. Zeros stay zero.
struct ChainUpdate {
  bool start = true;        ///< false freezes it
  bool transitions = true;  ///< false freezes them
  /// Ties the start to the transitions' stationary distribution, and maximises under that tie.
  bool stationary_start = false;
  std::vector<double> start_pseudo_counts{};  ///< empty, or one for each state
  Matrix<double> transition_pseudo_counts{};  ///< empty, 1 x 1 for all alike, or k x k
};

struct HmmUpdate {
  ChainUpdate chain{};
  EmissionUpdate emission{};
};

/// The M-step. What the statistics say nothing about keeps its value.
Repairs update(HmmModel& model, const HmmStatistics& statistics, const HmmUpdate& options = {});

/// The term, up to a constant, that `update` maximises along with the log-likelihood.
double log_prior(const HmmModel& model, const HmmUpdate& options);

// Whole fits

struct HmmOptions {
  Index n_states = 0;   ///< 0 takes it from what the outline holds, or from the known states
  Index n_mix = 1;      ///< Gaussians in each state's mixture
  Index n_symbols = 0;  ///< 0 means one more than the largest symbol
  Topology topology{};  ///< unless the outline has transitions
  Training training = Training::baum_welch;
  /// An empty `emission.gaussian.min_variance` means a millionth of each column's spread.
  HmmUpdate update{};
  int max_iter = 1000;
  /// If set, the fit stops when an iteration gains less in total. Unset, it stops when the gain
  /// still to come is too small to matter.
  std::optional<double> tol{};
  /// If set, this many starts are each run to the end. Unset, starts race within a budget of work.
  std::optional<int> n_init{};
  /// Scales that budget; 0 is one start. Unset means 1, or 0 if the outline has an emission.
  std::optional<double> effort{};
  std::uint64_t seed = 0;
};

struct HmmSummary : FitSummary {
  Index starts = 1;  ///< tried
  Repairs repairs{};
};

/// A model, and what `partial_fit` needs in order to go on with it.
struct OnlineHmm {
  HmmModel model{};         ///< before the first batch, an outline as for `fit_hmm`
  HmmStatistics average{};  ///< for each unit of weight
  double weight_seen = 0;   ///< rows x their sequences' weights
  /// The variance floor, fixed by the first data unless the options give one.
  std::vector<double> min_variance{};
};

struct HmmFit : OnlineHmm {
  HmmSummary summary{};
};

/// Fits a model. `outline` gives the kind of emission and any starting values; what it leaves
/// empty is started from the data:
///
///     fit_hmm({.emission = GaussianEmission{CovarianceType::diag}}, {rows}, {.n_states = 3});
///
/// Unless the outline, a prior, the topology or known states tell the states apart, they come out
/// in the order of their mean observations.
HmmFit fit_hmm(const HmmModel& outline, const Sequences& data, const HmmOptions& options = {},
               const Execution& execution = {});

/// Online EM: takes one batch of whole sequences, and returns its log-likelihood before the update.
/// `learning_decay` is as in `online_step_size`. If it throws, `state` is as it was.
double partial_fit(OnlineHmm& state, const Sequences& batch, const HmmOptions& options = {},
                   double learning_decay = 0.6, const Execution& execution = {});

// Choosing the number of states

/// The parameters that `options` leaves free. A chain counts as having all the arcs that
/// `topology` allows, since a fit's zeros are estimates too.
Index count_parameters(const HmmModel& model, const HmmUpdate& options = {},
                       const Topology& topology = {});

struct HmmCriteria {
  Index n_states = 0;
  Index n_parameters = 0;
  double log_likelihood = 0;
  double sample_size = 0;  ///< the rows that are not wholly missing

  double aic() const;
  double bic() const;
};

HmmCriteria criteria(const HmmModel& model, const Sequences& data, const HmmOptions& options = {},
                     const Execution& execution = {});

struct HmmChoice {
  HmmFit best;  ///< by BIC
  std::vector<HmmCriteria> candidates;
};

/// Fits each number of states in `counts`.
HmmChoice choose_states(const HmmModel& outline, const Sequences& data,
                        std::span<const Index> counts, const HmmOptions& options = {},
                        const Execution& execution = {});

}  // namespace covey
