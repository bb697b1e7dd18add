#include "hmm/outline.h"

#include <numeric>

#include "emissions/arrays.h"
#include "emissions/overloaded.h"
#include "emissions/starts.h"
#include "hmm/collect.h"
#include "hmm/observations.h"

namespace covey::hmm {
namespace {

constexpr Index kMostSymbols = Index{1} << 24;
constexpr Index kMostParameters = Index{1} << 30;

Index count_states(const HmmModel& given, const Sequences& data, const HmmOptions& options) {
  require<ParameterError>(options.n_states >= 0, "the number of states is {}; expected 1 or more",
                          options.n_states);
  const Index labelled = data.states.empty() ? 0 : Index{std::ranges::max(data.states)} + 1;
  for (const Index count : {options.n_states, given.n_states(), given.chain.transitions.n_states(),
                            n_states(given.emission), labelled}) {
    if (count > 0) return count;
  }
  throw ParameterError("the number of states is not given");
}

void check_size(Index states, Index per_state, std::string_view what) {
  require<ParameterError>(per_state <= kMostParameters / states,
                          "{} states x {} {} are more than the limit of 2^30 parameters", states,
                          per_state, what);
}

ColumnSummary summarize(const Sequences& data, const Executor& executor) {
  const std::vector<double> weights = row_weights(data);
  return data.observations.visit([&]<class T>(MatrixView<T> rows) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!data.missing_value) return summarize_columns(rows, weights, executor);
    }
    Matrix<double> copy(rows.rows(), rows.cols());
    copy_rows(data, {0, rows.rows()}, copy.data());
    return summarize_columns(copy, weights, executor);
  });
}

Matrix<double> uniform_rows(Index rows, Index cols) {
  check_size(rows, cols, "probabilities");
  return {rows, cols, 1.0 / cols};
}

class EmissionFiller {
 public:
  EmissionFiller(Outline& outline, const Sequences& data, const HmmOptions& options, Index states,
                 const Executor& executor)
      : outline_(outline), data_(data), options_(options), states_(states), executor_(executor) {}

  void operator()(TabulatedEmission& model) const {
    outline_.has_emission = true;
    model.n_states = states_;
  }

  void operator()(CategoricalEmission& model) const {
    outline_.has_emission = !model.probabilities.empty();
    if (outline_.has_emission) return;
    require<ParameterError>(options_.n_symbols >= 0 && options_.n_symbols <= kMostSymbols,
                            "the number of symbols is {}; expected 1 to {}", options_.n_symbols,
                            kMostSymbols);
    for (const Index count : options_.n_symbols > 0 ? std::vector(columns(), options_.n_symbols)
                                                    : count_symbols(data_)) {
      model.probabilities.push_back(uniform_rows(states_, count));
    }
  }

  void operator()(MultinomialEmission& model) const {
    outline_.has_emission = model.probabilities.size() > 0;
    if (!outline_.has_emission) model.probabilities = uniform_rows(states_, columns());
  }

  void operator()(PoissonEmission& model) const {
    outline_.has_emission = model.rates.size() > 0;
    if (!outline_.has_emission) model.rates = {states_, columns(), 1.0};
  }

  void operator()(GaussianEmission& model) const { fill(model, 1, 1); }

  void operator()(GaussianMixtureEmission& model) const {
    outline_.has_mixture_weights = model.weights.size() > 0;
    require<ParameterError>(options_.n_mix > 0, "n_mix is {}; expected 1 or more", options_.n_mix);
    if (!outline_.has_mixture_weights) model.weights = uniform_rows(states_, options_.n_mix);
    fill(model.components, model.weights.cols(), states_);
  }

 private:
  Index columns() const { return data_.observations.cols(); }

  void fill(GaussianEmission& model, Index n_mix, Index tied_groups) const {
    outline_.has_emission = model.means.size() > 0;
    outline_.has_covariances = model.covariances.size() > 0;
    std::vector<double>& floor = outline_.update.emission.gaussian.min_variance;
    if (outline_.has_emission && outline_.has_covariances && !floor.empty()) return;
    check_size(states_, n_mix * columns(), "means");
    const ColumnSummary summary = summarize(data_, executor_);
    if (floor.empty()) floor = variance_floor(summary);
    GaussianEmission broad = broad_gaussian(summary, states_ * n_mix, model.covariance_type);
    if (model.covariance_type == CovarianceType::tied) {
      broad.covariances = take_rows(broad.covariances.view(), std::vector<Index>(tied_groups));
    }
    if (!outline_.has_emission) model.means = std::move(broad.means);
    if (!outline_.has_covariances) model.covariances = std::move(broad.covariances);
  }

  Outline& outline_;
  const Sequences& data_;
  const HmmOptions& options_;
  Index states_;
  const Executor& executor_;
};

void raise_row(std::span<double> row, const double* allowed, double least) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (allowed[i] > 0) row[i] = std::max(row[i], least / row.size());
  }
  scale(row, 1 / std::reduce(row.begin(), row.end()));
}

void raise_rows(Matrix<double>& rows, const Matrix<double>& allowed, double least) {
  for (Index i = 0; i < rows.rows(); ++i) {
    raise_row({rows.row(i), rows.row(i + 1)}, allowed.row(i), least);
  }
}

/// Whether a prior, with the states along its first axis, says the same of them all.
bool same_for_all(std::span<const double> values, Index states) {
  const Index each = std::ssize(values) / states;
  return std::ssize(values) % states != 0 ||
         std::equal(values.begin() + each, values.end(), values.begin());
}

bool priors_treat_states_alike(const HmmUpdate& update, Index states) {
  const Matrix<double>& arcs = update.chain.transition_pseudo_counts;
  for (Index at = 0; at < arcs.size(); ++at) {
    if (arcs.data()[at] != arcs.data()[at % (states + 1) == 0 ? 0 : 1]) return false;
  }
  const auto& [categorical, gaussian, poisson] = update.emission;
  std::vector<std::span<const double>> priors = {update.chain.start_pseudo_counts,
                                                 gaussian.mean_prior.values(),
                                                 gaussian.mean_weight,
                                                 gaussian.covariance_weight.values(),
                                                 poisson.prior_counts.values(),
                                                 poisson.prior_exposures.values()};
  if (gaussian.scatter_prior.rows() > 1) priors.push_back(gaussian.scatter_prior.values());
  for (const Matrix<double>& counts : categorical.pseudo_counts) priors.push_back(counts.values());
  return std::ranges::all_of(priors, [&](auto prior) { return same_for_all(prior, states); });
}

}  // namespace

std::vector<Index> count_symbols(const Sequences& data) {
  const double missing = data.missing_value.value_or(NAN);
  std::vector<Index> counts(data.observations.cols());
  data.observations.visit([&](auto rows) {
    for (Index c = 0; c < rows.cols(); ++c) {
      double largest = 0;
      for (Index i = 0; i < rows.rows(); ++i) {
        const auto value = static_cast<double>(rows(i, c));
        if (value > largest && value != missing) largest = value;
      }
      require<DataError>(largest < kMostSymbols,
                         "the data contains symbol {}; expected symbols numbered from 0, below {}",
                         largest, kMostSymbols);
      counts[c] = static_cast<Index>(largest) + 1;
    }
  });
  return counts;
}

Outline complete_outline(const HmmModel& given, const Sequences& data, const HmmOptions& options,
                         const Executor& executor) {
  const Index states = count_states(given, data, options);
  check_layout(data, states);
  Outline outline{given, options.update, !given.chain.start.empty(),
                  given.chain.transitions.n_states() > 0};
  MarkovChain& chain = outline.model.chain;
  if (!outline.has_transitions) {
    const Topology& topology = options.topology;
    const auto reach = [&](std::optional<Index> jump) {
      return std::clamp<Index>(jump.value_or(states), 0, states);
    };
    check_size(states, std::min(states, reach(topology.back) + reach(topology.ahead)),
               "transitions");
    MarkovChain plain = make_chain(states, topology);
    chain.transitions = std::move(plain.transitions);
    if (!outline.has_start) chain.start = std::move(plain.start);
  } else if (!outline.has_start) {
    chain.start = make_chain(states, {options.topology.back == 0 ? 0 : 1, 1}).start;
  }
  if (options.update.chain.stationary_start)
    chain.start = stationary_distribution(chain.transitions);
  require<ParameterError>(chain.n_states() == states,
                          "there are {} start probabilities; expected one for each of {} states",
                          chain.n_states(), states);
  std::visit(EmissionFiller(outline, data, options, states, executor), outline.model.emission);
  validate(outline.model);
  if (outline.has_emission) {
    check_call(outline.model.emission, data, executor);
  } else {
    check_in_full(outline.model.emission, data, executor);  // a start sees only some of the rows
  }
  if (auto* multinomial = std::get_if<MultinomialEmission>(&outline.model.emission)) {
    multinomial->n_trials = common_total(data, multinomial->n_trials, executor);
  }
  return outline;
}

void keep_support(HmmModel& model, const HmmModel& outline, const HmmUpdate& update, double least) {
  Transitions& transitions = model.chain.transitions;
  for (Index i = 0; update.chain.transitions && i < model.n_states(); ++i) {
    const Index first = transitions.first_arc(i);
    raise_row(transitions.probabilities().subspan(first, transitions.first_arc(i + 1) - first),
              &outline.chain.transitions.probabilities()[first], least);
  }
  if (update.chain.stationary_start) {
    model.chain.start = stationary_distribution(transitions);
  } else if (update.chain.start) {
    raise_row(model.chain.start, outline.chain.start.data(), least);
  }
  const bool probabilities = update.emission.categorical.probabilities;
  const auto allowed = [&]<class Kind>(const Kind&) -> const Kind& {
    return std::get<Kind>(outline.emission);
  };
  match(
      model.emission,
      [&](CategoricalEmission& own) {
        for (Index c = 0; probabilities && c < own.n_features(); ++c) {
          raise_rows(own.probabilities[c], allowed(own).probabilities[c], least);
        }
      },
      [&](MultinomialEmission& own) {
        if (probabilities) raise_rows(own.probabilities, allowed(own).probabilities, least);
      },
      [&](GaussianMixtureEmission& own) {
        if (probabilities) raise_rows(own.weights, allowed(own).weights, least);
      },
      [&](PoissonEmission& own) {
        for (Index at = 0; update.emission.poisson.rates && at < own.rates.size(); ++at) {
          double& rate = own.rates.data()[at];
          if (allowed(own).rates.data()[at] > 0) rate = std::max(rate, least);
        }
      },
      [](auto&) {});
}

bool states_are_alike(const Outline& outline, const Sequences& data, const HmmOptions& options) {
  return !outline.has_start && !outline.has_transitions && !outline.has_emission &&
         !outline.has_covariances && !outline.has_mixture_weights &&
         outline.model.chain.end.empty() && data.states.empty() && !options.topology.back &&
         !options.topology.ahead &&
         priors_treat_states_alike(outline.update, outline.model.n_states());
}

bool order_states(HmmModel& model, const Outline& outline, const Sequences& data,
                  const HmmOptions& options) {
  if (!states_are_alike(outline, data, options)) return false;
  const Index k = model.n_states();
  // Symbols and outcomes go by their mean index.
  const bool shares = std::holds_alternative<CategoricalEmission>(model.emission) ||
                      std::holds_alternative<MultinomialEmission>(model.emission);
  Matrix<double> keys = expected_observations(model.emission);
  for (Index j = 0; shares && j < k; ++j) {
    keys(j, 0) = 0;
    for (Index c = 1; c < keys.cols(); ++c) keys(j, 0) += c * keys(j, c);
  }
  std::vector<Index> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return std::lexicographical_compare(keys.row(a), keys.row(a + 1), keys.row(b), keys.row(b + 1));
  });
  if (std::ranges::is_sorted(order)) return false;
  const MarkovChain before = model.chain;
  for (Index i = 0; i < k; ++i) {
    model.chain.start[i] = before.start[order[i]];
    for (Index j = 0; j < k; ++j) {
      model.chain.transitions.probabilities()[i * k + j] = before.transitions(order[i], order[j]);
    }
  }
  model.emission = reordered(model.emission, order);
  return true;
}

}  // namespace covey::hmm
