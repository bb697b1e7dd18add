#include "hmm/stationary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "emissions/arrays.h"
#include "emissions/probabilities.h"

namespace covey {
namespace {

/// Takes the states out of a chain one by one, as Grassmann, Taksar and Heyman do. Nothing is
/// subtracted, so even the rarest transitions keep their digits.
class Elimination {
 public:
  explicit Elimination(const Transitions& transitions)
      : moves_(transitions.dense()), states_(moves_.rows()), leaving_(moves_.rows()) {
    std::iota(states_.begin(), states_.end(), 0);
    for (Index last = size() - 1; last > 0 && unique_; --last) {
      // A state that is never left must be the one that remains.
      if (leaving(last) == 0) swap_with_first(last);
      leaving_[last] = leaving(last);
      unique_ = leaving_[last] > 0;
      for (Index i = 0; unique_ && i < last; ++i) {
        if (moves_(i, last) == 0) continue;
        const double through = moves_(i, last) / leaving_[last];
        for (Index j = 0; j < last; ++j) moves_(i, j) += through * moves_(last, j);
      }
    }
  }

  bool unique() const { return unique_; }

  std::vector<double> stationary() const {
    std::vector<double> shares(size());
    shares[0] = 1;
    for (Index j = 1; j < size(); ++j) {
      double inflow = 0;
      for (Index i = 0; i < j; ++i) inflow += shares[i] * moves_(i, j);
      // Kept summing to 1, or a long drift would overflow.
      scale(std::span(shares).first(j), leaving_[j] / (leaving_[j] + inflow));
      shares[j] = inflow / (leaving_[j] + inflow);
    }
    return by_state(shares);
  }

  /// A solution of (I - transitions) h = rewards, whose stationary mean must be 0.
  std::vector<double> potentials(std::span<const double> rewards) const {
    std::vector<double> values(size());
    for (Index i = 0; i < size(); ++i) values[i] = rewards[states_[i]];
    for (Index last = size() - 1; last > 0; --last) {
      for (Index i = 0; i < last; ++i) values[i] += moves_(i, last) / leaving_[last] * values[last];
    }
    values[0] = 0;
    for (Index i = 1; i < size(); ++i) {
      values[i] =
          std::inner_product(&values[0], &values[i], moves_.row(i), values[i]) / leaving_[i];
    }
    return by_state(values);
  }

 private:
  Index size() const { return moves_.rows(); }
  double leaving(Index i) const { return std::reduce(moves_.row(i), moves_.row(i) + i); }

  void swap_with_first(Index i) {
    std::swap_ranges(moves_.row(0), moves_.row(1), moves_.row(i));
    for (Index r = 0; r < size(); ++r) std::swap(moves_(r, 0), moves_(r, i));
    std::swap(states_[0], states_[i]);
  }

  std::vector<double> by_state(const std::vector<double>& values) const {
    std::vector<double> result(size());
    for (Index i = 0; i < size(); ++i) result[states_[i]] = values[i];
    return result;
  }

  Matrix<double> moves_;
  std::vector<Index> states_;  ///< of each row
  std::vector<double> leaving_;
  bool unique_ = true;
};

double weighted_logs(std::span<const double> weights, std::span<const double> probabilities) {
  double sum = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) sum += weights[i] * std::log(probabilities[i]);
  }
  return sum;
}

/// Adds to each arc's count its share of the start term's gradient, and normalises. The maximum is
/// a fixed point of this, and elsewhere it points uphill.
Transitions uphill(const Transitions& from, const Elimination& elimination,
                   std::span<const double> arcs, std::span<const double> starts) {
  const std::vector<double> stationary = elimination.stationary();
  std::vector<double> rewards(starts.size(), -std::reduce(starts.begin(), starts.end()));
  for (std::size_t j = 0; j < starts.size(); ++j) {
    if (stationary[j] > 0) rewards[j] += starts[j] / stationary[j];
  }
  const std::vector<double> potentials = elimination.potentials(rewards);
  Transitions to = from;
  std::vector<double> pull;
  for (Index i = 0; i < from.n_states(); ++i) {
    const Index first = from.first_arc(i);
    pull.resize(from.first_arc(i + 1) - first);
    for (std::size_t a = 0; a < pull.size(); ++a) pull[a] = potentials[from.targets()[first + a]];
    const double least = std::ranges::min(pull);
    for (std::size_t a = 0; a < pull.size(); ++a) {
      pull[a] = (pull[a] - least) * stationary[i] * from.probabilities()[first + a];
    }
    update_probabilities(to.probabilities().subspan(first, pull.size()),
                         arcs.subspan(first, pull.size()), pull);
  }
  return to;
}

}  // namespace

std::vector<double> stationary_distribution(const Transitions& transitions) {
  std::vector<double> any_start(std::max<Index>(transitions.n_states(), 1));
  any_start[0] = 1;
  validate(MarkovChain{any_start, transitions});
  const Elimination elimination(transitions);
  require<ParameterError>(elimination.unique(),
                          "the chain has several stationary distributions: its states fall into "
                          "groups that never reach each other");
  return elimination.stationary();
}

void hmm::fit_stationary(Transitions& transitions, std::span<const double> arcs,
                         std::span<const double> starts) {
  constexpr int kMostSteps = 20;
  constexpr int kMostHalvings = 10;
  const auto objective = [&](const Transitions& candidate, const Elimination& elimination) {
    return elimination.unique() ? weighted_logs(arcs, candidate.probabilities()) +
                                      weighted_logs(starts, elimination.stationary())
                                : -HUGE_VAL;
  };
  Elimination elimination(transitions);
  double value = objective(transitions, elimination);
  for (int step = 0; step < kMostSteps && elimination.unique(); ++step) {
    Transitions candidate = uphill(transitions, elimination, arcs, starts);
    const double before = value;
    for (int halving = 0; halving < kMostHalvings; ++halving) {
      Elimination next(candidate);
      if (const double reached = objective(candidate, next); reached >= value) {
        value = reached;
        transitions = std::move(candidate);
        elimination = std::move(next);
        break;
      }
      add(candidate.probabilities(), transitions.probabilities());
      scale(candidate.probabilities(), 0.5);
    }
    if (!(value - before > 1e-12 * std::abs(value))) break;
  }
}

}  // namespace covey
