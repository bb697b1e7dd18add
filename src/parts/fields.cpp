// Structured bindings name every member, so a new one does not compile until it is listed here.
#include "parts/fields.h"

namespace covey::parts {

void Archive::transfer(Transitions& transitions) {
  const CsrView<double> arcs = transitions.sparse();
  std::vector values(arcs.values.begin(), arcs.values.end());
  std::vector columns(arcs.columns.begin(), arcs.columns.end());
  std::vector starts(arcs.row_starts.begin(), arcs.row_starts.end());
  (*this)(values, columns, starts);
  if (!input_ || starts.size() < 2) return;
  // An arc that has fallen to 0 stays an arc, or the statistics would not match the model.
  check(values.size() == columns.size());
  const std::vector<double> ones(values.size(), 1);
  transitions = Transitions(CsrView<double>{ones, columns, starts, std::ssize(starts) - 1});
  check(transitions.n_arcs() == std::ssize(values));
  std::ranges::copy(values, transitions.probabilities().begin());
}

void fields(Archive& archive, Repairs& value) {
  auto& [starved, floored] = value;
  archive(starved, floored);
}

void fields(Archive& archive, GaussianEmission& value) {
  auto& [type, means, covariances] = value;
  archive(type, means, covariances);
}

void fields(Archive& archive, PoissonEmission& value) {
  auto& [rates] = value;
  archive(rates);
}

void fields(Archive& archive, CategoricalEmission& value) {
  auto& [probabilities] = value;
  archive(probabilities);
}

void fields(Archive& archive, GaussianMixtureEmission& value) {
  auto& [weights, components] = value;
  archive(weights, components);
}

void fields(Archive& archive, MultinomialEmission& value) {
  auto& [probabilities, n_trials] = value;
  archive(probabilities, n_trials);
}

void fields(Archive& archive, TabulatedEmission& value) {
  auto& [n_states] = value;
  archive(n_states);
}

void fields(Archive& archive, GaussianStatistics& value) {
  auto& [weights, means, scatters] = value;
  archive(weights, means, scatters);
}

void fields(Archive& archive, PoissonStatistics& value) {
  auto& [weights, counts, exposures] = value;
  archive(weights, counts, exposures);
}

void fields(Archive& archive, CategoricalStatistics& value) {
  auto& [weights, counts] = value;
  archive(weights, counts);
}

void fields(Archive& archive, KMeansModel& value) {
  auto& [centers, metric] = value;
  archive(centers, metric);
}

void fields(Archive& archive, BayesianPrior& value) {
  auto& [kind, concentration, mean_precision, mean, freedom, covariance] = value;
  archive(kind, concentration, mean_precision, mean, freedom, covariance);
}

void fields(Archive& archive, BayesianPosterior& value) {
  auto& [prior, concentrations, rest, mean_precisions, freedom] = value;
  archive(prior, concentrations, rest, mean_precisions, freedom);
}

void fields(Archive& archive, MixtureModel& value) {
  auto& [weights, components, posterior, weight_seen, min_variance] = value;
  archive(weights, components, posterior, weight_seen, min_variance);
}

void fields(Archive& archive, MixtureStatistics& value) {
  auto& [components] = value;
  archive(components);
}

void fields(Archive& archive, HmmModel& value) {
  auto& [chain, emission] = value;
  auto& [start, transitions, end] = chain;
  archive(start, transitions, end, emission);
}

void fields(Archive& archive, HmmStatistics& value) {
  auto& [starts, arcs, emission] = value;
  archive(starts, arcs, emission);
}

void fields(Archive& archive, hmm::Iterate& value) {
  archive(value.model, value.statistics);  // a fit in parts makes no leaps
}

void fields(Archive& archive, PartsScore& value) {
  auto& [objective, rows, weight, sizes] = value;
  archive(objective, rows, weight, sizes);
}

void fields(Archive& archive, KMeansOptions& value) {
  auto& [k, metric, init, centers, n_init, max_iter, tol, effort, seed] = value;
  archive(k, metric, init, centers, n_init, tol, effort, seed);
}

void fields(Archive& archive, MixtureOptions& value) {
  auto& [k, family, type, bayesian, n_symbols, reg_covar, pseudo_count, max_iter, tol, start,
         frozen, init, n_init, effort, seed, earlier_objectives] = value;
  archive(k, family, type, bayesian, n_symbols, reg_covar, pseudo_count, tol, start, frozen.weights,
          frozen.means, frozen.covariances, init, n_init, effort, seed);
}

void fields(Archive& archive, HmmOptions& value) {
  auto& [k, n_mix, n_symbols, topology, training, update, max_iter, tol, n_init, effort, seed] =
      value;
  archive(k, n_mix, n_symbols, topology.back, topology.ahead, training, tol, n_init, effort, seed);
  auto& [start, transitions, stationary, start_counts, arc_counts] = update.chain;
  archive(start, transitions, stationary, start_counts, arc_counts);
  auto& [categorical, gaussian, poisson] = update.emission;
  archive(categorical.probabilities, categorical.pseudo_counts, poisson.rates, poisson.prior_counts,
          poisson.prior_exposures);
  auto& [means, covariances, added, floor, mean, mean_weight, scatter, scatter_weight] = gaussian;
  archive(means, covariances, added, floor, mean, mean_weight, scatter, scatter_weight);
}

}  // namespace covey::parts
