// The hidden part of a hidden Markov model.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "covey/matrix.h"
#include "covey/random.h"

namespace covey {

/// A square matrix of transition probabilities. Only its arcs, the entries that can be taken, are
/// stored, so the time and memory of a sparse chain follow their number.
class Transitions {
 public:
  Transitions() = default;
  /// From a k x k matrix whose row i holds the probabilities out of state i.
  Transitions(const Matrix<double>& dense) : Transitions(dense.view()) {}
  explicit Transitions(MatrixView<double> dense);
  explicit Transitions(const CsrView<double>& sparse);

  Index n_states() const { return std::ssize(first_arcs_) - 1; }
  Index n_arcs() const { return std::ssize(targets_); }
  /// The arcs out of `state` run from here to `first_arc(state + 1)`, by rising target.
  Index first_arc(Index state) const { return first_arcs_[state]; }
  /// The arc between two states, or -1.
  Index find_arc(Index source, Index target) const;
  std::span<const Label> targets() const { return targets_; }
  std::span<const double> probabilities() const { return probabilities_; }
  std::span<double> probabilities() { return probabilities_; }

  double operator()(Index source, Index target) const;
  Matrix<double> dense() const { return dense(probabilities_); }
  /// One value for each arc, such as its count, as a k x k matrix.
  Matrix<double> dense(std::span<const double> values) const;
  CsrView<double> sparse() const { return {probabilities_, targets_, first_arcs_, n_states()}; }

 private:
  std::vector<std::int64_t> first_arcs_{0};
  std::vector<Label> targets_;
  std::vector<double> probabilities_;
};

struct MarkovChain {
  std::vector<double> start{};
  Transitions transitions{};
  /// Empty, or for each state a factor from 0 to 1 on the paths that end there: 1 for the states in
  /// which a sequence may end, and 0 for the others. Fits leave it as it is.
  std::vector<double> end{};

  Index n_states() const { return std::ssize(start); }
};

/// The transitions that a fit may use: from state i to the states i - back to i + ahead.
struct Topology {
  std::optional<Index> back{};   ///< unset means any
  std::optional<Index> ahead{};  ///< unset means any

  /// Starts in state 0 and never goes back.
  static Topology left_to_right(Index max_jump = 1) { return {0, max_jump}; }
  static Topology banded(Index max_jump = 1) { return {max_jump, max_jump}; }
};

/// A chain that stays with probability `stay`, and otherwise takes any allowed transition alike.
MarkovChain make_chain(Index n_states, const Topology& topology = {}, double stay = 0.5);

/// Throws `ParameterError`, naming the entry, unless the chain is valid.
void validate(const MarkovChain& chain);

/// The distribution that the transitions leave unchanged. Throws `ParameterError` if there are
/// several.
std::vector<double> stationary_distribution(const Transitions& transitions);

/// The mean number of consecutive steps spent in each state; infinity if it is never left.
std::vector<double> expected_durations(const Transitions& transitions);

/// The distribution of the state one step after it was `distribution`.
std::vector<double> step_forward(const Transitions& transitions,
                                 std::span<const double> distribution);

/// A path of `length` states. With end states it is drawn from the paths that end in one.
std::vector<Label> sample_path(const MarkovChain& chain, Index length, Random& random);

}  // namespace covey
