#include "covey/markov_chain.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/range.h"
#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/probabilities.h"

namespace covey {
namespace {

constexpr double kSumTolerance = 1e-5;

void check_square(Index rows, Index cols) {
  require<ParameterError>(rows == cols, "the transitions are {} x {}; expected a square matrix",
                          rows, cols);
}

Range arcs_of(const Transitions& transitions, Index state) {
  return {transitions.first_arc(state), transitions.first_arc(state + 1)};
}

std::span<const double> probabilities_of(const Transitions& transitions, Index state) {
  const Range arcs = arcs_of(transitions, state);
  return transitions.probabilities().subspan(arcs.begin, arcs.size());
}

/// Row t holds the log-probability, up to a constant, of ending well t steps after each state. The
/// last row also stands for all further ones.
std::vector<std::vector<double>> end_prospects(const MarkovChain& chain, Index length) {
  const Transitions& transitions = chain.transitions;
  std::vector<std::vector<double>> rows{chain.end};
  for (double& value : rows[0]) value = std::log(value);
  while (std::ssize(rows) < length) {
    const std::vector<double>& later = rows.back();
    std::vector<double> row(chain.n_states(), -HUGE_VAL);
    for (Index i = 0; i < chain.n_states(); ++i) {
      for (Index arc = transitions.first_arc(i); arc < transitions.first_arc(i + 1); ++arc) {
        const auto [low, high] = std::minmax({row[i], std::log(transitions.probabilities()[arc]) +
                                                          later[transitions.targets()[arc]]});
        row[i] = low > -HUGE_VAL ? high + std::log1p(std::exp(low - high)) : high;
      }
    }
    const double peak = std::ranges::max(row);
    for (double& value : row) value -= peak > -HUGE_VAL ? peak : 0;
    const auto same = [](double a, double b) { return a == b || std::abs(a - b) < 1e-14; };
    if (std::ranges::equal(row, later, same)) break;
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<Label> sample_to_end(const MarkovChain& chain, Index length, Random& random) {
  const std::vector<std::vector<double>> prospects = end_prospects(chain, length);
  std::vector<Label> every_state(chain.n_states());
  std::iota(every_state.begin(), every_state.end(), 0);
  std::span<const Label> targets = every_state;
  std::span<const double> probabilities = chain.start;
  std::vector<Label> path(length);
  std::vector<double> weights;
  for (Index t = 0; t < length; ++t) {
    const std::vector<double>& ahead =
        prospects[std::min(length - 1 - t, std::ssize(prospects) - 1)];
    weights.resize(probabilities.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = std::log(probabilities[i]) + ahead[targets[i]];
    }
    const double peak = std::ranges::max(weights);
    require<ParameterError>(peak > -HUGE_VAL, "no path of length {} ends in an end state", length);
    for (double& weight : weights) weight = std::exp(weight - peak);
    path[t] = targets[random.choose(weights)];
    probabilities = probabilities_of(chain.transitions, path[t]);
    targets = chain.transitions.targets().subspan(chain.transitions.first_arc(path[t]));
  }
  return path;
}

}  // namespace

Transitions::Transitions(MatrixView<double> dense) {
  check_square(dense.rows(), dense.cols());
  const Index k = dense.rows();
  const Index arcs = std::count_if(dense.data(), dense.row(k), [](double p) { return p != 0; });
  targets_.resize(arcs);
  if (arcs == dense.size()) {
    probabilities_.assign(dense.data(), dense.row(k));
    for (Index i = 0; i < k; ++i) {
      std::iota(&targets_[i * k], &targets_[i * k] + k, 0);
      first_arcs_.push_back((i + 1) * k);
    }
    return;
  }
  probabilities_.resize(arcs);
  for (Index i = 0, arc = 0; i < k; ++i) {
    for (Label j = 0; j < k && arc < arcs; ++j) {
      targets_[arc] = j;
      probabilities_[arc] = dense(i, j);
      arc += dense(i, j) != 0;
    }
    first_arcs_.push_back(arc);
  }
}

Transitions::Transitions(const CsrView<double>& sparse) {
  check_square(sparse.rows(), sparse.cols());
  check_shape(sparse);
  for (Index i = 0; i < sparse.rows(); ++i) {
    for (Index at = sparse.row_starts[i]; at < sparse.row_starts[i + 1]; ++at) {
      if (sparse.values[at] == 0) continue;
      targets_.push_back(sparse.columns[at]);
      probabilities_.push_back(sparse.values[at]);
    }
    first_arcs_.push_back(n_arcs());
  }
}

Index Transitions::find_arc(Index source, Index target) const {
  const Range arcs = arcs_of(*this, source);
  if (arcs.size() == n_states()) return arcs.begin + target;
  const auto end = targets_.begin() + arcs.end;
  const auto found = std::lower_bound(targets_.begin() + arcs.begin, end, target);
  return found != end && *found == target ? found - targets_.begin() : -1;
}

double Transitions::operator()(Index source, Index target) const {
  const Index arc = find_arc(source, target);
  return arc < 0 ? 0 : probabilities_[arc];
}

Matrix<double> Transitions::dense(std::span<const double> values) const {
  require<ParameterError>(std::ssize(values) == n_arcs(), "there are {} values for {} arcs",
                          values.size(), n_arcs());
  Matrix<double> matrix(n_states(), n_states());
  for (Index i = 0; i < n_states(); ++i) {
    for (Index arc = first_arc(i); arc < first_arc(i + 1); ++arc) {
      matrix(i, targets_[arc]) = values[arc];
    }
  }
  return matrix;
}

MarkovChain make_chain(Index n_states, const Topology& topology, double stay) {
  const Index back = std::min(topology.back.value_or(n_states), n_states);
  const Index ahead = std::min(topology.ahead.value_or(n_states), n_states);
  require<ParameterError>(n_states > 0, "the number of states is {}; expected 1 or more", n_states);
  require<ParameterError>(back >= 0 && ahead >= 0, "the longest jump is {}; expected 0 or more",
                          std::min(back, ahead));
  require<ParameterError>(stay >= 0 && stay <= 1, "stay is {}; expected 0 to 1", stay);
  std::vector<double> values;
  std::vector<Label> targets;
  std::vector<std::int64_t> firsts{0};
  for (Index i = 0; i < n_states; ++i) {
    const Range allowed{std::max<Index>(i - back, 0), std::min(i + ahead + 1, n_states)};
    for (Index j = allowed.begin; j < allowed.end; ++j) {
      targets.push_back(static_cast<Label>(j));
      values.push_back(allowed.size() == 1 ? 1 : j == i ? stay : (1 - stay) / (allowed.size() - 1));
    }
    firsts.push_back(std::ssize(targets));
  }
  const bool one_way = back == 0 && ahead > 0;
  std::vector<double> start(n_states, one_way ? 0 : 1.0 / n_states);
  if (one_way) start[0] = 1;
  return {std::move(start), Transitions(CsrView<double>{values, targets, firsts, n_states})};
}

void validate(const MarkovChain& chain) {
  const Transitions& transitions = chain.transitions;
  const Index k = chain.n_states();
  require<ParameterError>(k > 0, "the chain has no start probabilities");
  check_probabilities(chain.start, "the start probabilities");
  require<ParameterError>(transitions.n_states() == k,
                          "the transitions are {0} x {0}; expected {1} x {1}",
                          transitions.n_states(), k);
  for (Index i = 0; i < k; ++i) {
    const std::span<const double> row = probabilities_of(transitions, i);
    const double sum = std::reduce(row.begin(), row.end());
    const double negative = std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                                  [](double p) { return std::min(p, 0.0); });
    if (std::abs(sum - 1) <= kSumTolerance && negative == 0) continue;
    std::vector<double> whole(k);
    for (Index j = 0; j < k; ++j) whole[j] = transitions(i, j);
    check_probabilities(whole, fmt::format("the transitions out of state {}", i));
  }
  check_optional(chain.end, k, "the list of end weights");
  require<ParameterError>(
      chain.end.empty() || (std::ranges::max(chain.end) > 0 && std::ranges::max(chain.end) <= 1),
      "the end weights must lie from 0 to 1, and allow at least one state");
}

std::vector<double> expected_durations(const Transitions& transitions) {
  std::vector<double> durations(transitions.n_states());
  for (Index i = 0; i < transitions.n_states(); ++i) {
    double leaving = 0;  // summed, since 1 - stay would cancel
    for (Index arc = transitions.first_arc(i); arc < transitions.first_arc(i + 1); ++arc) {
      if (transitions.targets()[arc] != i) leaving += transitions.probabilities()[arc];
    }
    durations[i] = 1 / leaving;
  }
  return durations;
}

std::vector<double> step_forward(const Transitions& transitions,
                                 std::span<const double> distribution) {
  require<ParameterError>(std::ssize(distribution) == transitions.n_states(),
                          "the distribution has {} entries; expected {}", distribution.size(),
                          transitions.n_states());
  std::vector<double> next(distribution.size());
  for (Index i = 0; i < transitions.n_states(); ++i) {
    for (Index arc = transitions.first_arc(i); arc < transitions.first_arc(i + 1); ++arc) {
      next[transitions.targets()[arc]] += distribution[i] * transitions.probabilities()[arc];
    }
  }
  return next;
}

std::vector<Label> sample_path(const MarkovChain& chain, Index length, Random& random) {
  validate(chain);
  require<ParameterError>(length > 0, "the number of samples is {}; expected 1 or more", length);
  if (!chain.end.empty()) return sample_to_end(chain, length, random);
  std::vector<std::optional<DiscreteSampler>> samplers(chain.n_states());
  std::vector<Label> path(length);
  path[0] = static_cast<Label>(random.choose(chain.start));
  for (Index t = 1; t < length; ++t) {
    const Label state = path[t - 1];
    if (!samplers[state]) samplers[state].emplace(probabilities_of(chain.transitions, state));
    path[t] = chain.transitions
                  .targets()[chain.transitions.first_arc(state) + (*samplers[state])(random)];
  }
  return path;
}

}  // namespace covey
