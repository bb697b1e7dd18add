#include <algorithm>

#include "covey/hmm_fit.h"
#include "emissions/arrays.h"
#include "emissions/probabilities.h"
#include "hmm/stationary.h"

namespace covey {
namespace {

void check_priors(const MarkovChain& chain, const ChainUpdate& options) {
  const Index k = chain.n_states();
  const std::span<const double> table = options.transition_pseudo_counts.values();
  check_optional(options.start_pseudo_counts, k, "the start's prior", -HUGE_VAL);
  check_optional(table, table.size() == 1 ? 1 : k * k, "the transitions' prior", -HUGE_VAL);
}

/// One for each arc, or none.
std::vector<double> arc_pseudo_counts(const Transitions& transitions, const ChainUpdate& options) {
  const std::span<const double> table = options.transition_pseudo_counts.values();
  if (table.empty()) return {};
  std::vector<double> counts(transitions.n_arcs(), table[0]);
  for (Index i = 0; table.size() > 1 && i < transitions.n_states(); ++i) {
    for (Index arc = transitions.first_arc(i); arc < transitions.first_arc(i + 1); ++arc) {
      counts[arc] = table[i * transitions.n_states() + transitions.targets()[arc]];
    }
  }
  return counts;
}

/// What `update_probabilities` would normalise.
std::vector<double> with_prior(std::span<const double> probabilities, std::vector<double> counts,
                               std::span<const double> pseudo_counts) {
  for (Index i = 0; i < std::ssize(counts); ++i) {
    counts[i] =
        probabilities[i] > 0 ? std::max(counts[i] + entry_or_zero(pseudo_counts, i), 0.0) : 0;
  }
  return counts;
}

void update(MarkovChain& chain, const HmmStatistics& statistics, const ChainUpdate& options) {
  Transitions& transitions = chain.transitions;
  const std::vector<double> prior = arc_pseudo_counts(transitions, options);
  if (options.stationary_start) {
    if (options.transitions) {
      hmm::fit_stationary(transitions,
                          with_prior(transitions.probabilities(), statistics.arcs, prior),
                          with_prior(chain.start, statistics.starts, options.start_pseudo_counts));
    }
    chain.start = stationary_distribution(transitions);
    return;
  }
  if (options.start)
    update_probabilities(chain.start, statistics.starts, options.start_pseudo_counts);
  for (Index i = 0; options.transitions && i < chain.n_states(); ++i) {
    const auto row = [&]<class T>(std::span<T> arcs) {
      const Index first = transitions.first_arc(i);
      return arcs.empty() ? arcs : arcs.subspan(first, transitions.first_arc(i + 1) - first);
    };
    update_probabilities(row(transitions.probabilities()), row(std::span(statistics.arcs)),
                         row(std::span(prior)));
  }
}

}  // namespace

Repairs update(HmmModel& model, const HmmStatistics& statistics, const HmmUpdate& options) {
  require<ParameterError>(std::ssize(statistics.starts) == model.n_states() &&
                              std::ssize(statistics.arcs) == model.chain.transitions.n_arcs(),
                          "the statistics are not of the chain's shape");
  check_priors(model.chain, options.chain);
  const Repairs repairs = update(model.emission, statistics.emission, options.emission);
  update(model.chain, statistics, options.chain);
  return repairs;
}

double log_prior(const HmmModel& model, const HmmUpdate& options) {
  const MarkovChain& chain = model.chain;
  check_priors(chain, options.chain);
  return log_dirichlet_prior(chain.start, options.chain.start_pseudo_counts) +
         log_dirichlet_prior(chain.transitions.probabilities(),
                             arc_pseudo_counts(chain.transitions, options.chain)) +
         log_prior(model.emission, options.emission);
}

}  // namespace covey
