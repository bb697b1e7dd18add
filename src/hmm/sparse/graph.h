#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/range.h"
#include "covey/lattice_decoder.h"

namespace covey::hmm::sparse {

/// Numbers states, transitions, arcs and nodes.
using Id = std::int32_t;

constexpr Id kNone = StateGraph::kNone;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// Whether it may be added to a path's score. The bound keeps every sum below +infinity.
constexpr bool is_score(double value) { return value < 1e100; }

/// Two sets of labels have none in common unless they have one of these bits in common.
constexpr std::uint64_t block_bit(Label label) { return std::uint64_t{1} << (label >> 4 & 63); }

/// A `StateGraph` with each state's transitions together, in the order of their labels.
class Graph {
 public:
  struct State {
    Id first = 0;  ///< its transitions are [first, last)
    Id last = 0;
    Id backoff = kNone;
    Id index = kNone;  ///< its first word in `index_`, if it has transitions enough for one
    double log_backoff = 0;
    std::uint64_t blocks = 0;  ///< the `block_bit` of each of its labels
    bool shared = false;       ///< whether others back off to it
  };

  struct Target {
    Id state = 0;
    Label output = kNone;
    double log_probability = 0;
  };

  explicit Graph(const StateGraph& graph);

  Index n_labels() const { return n_labels_; }
  Index n_states() const { return std::ssize(states_); }
  bool backs_off() const { return backs_off_; }
  const State& state(Id id) const { return states_[id]; }
  double log_end(Id state) const { return log_ends_[state]; }
  /// The label of all transitions that lead to the state, if they agree.
  Label entry(Id state) const { return entries_[state]; }
  Label label(Id transition) const { return labels_[transition]; }
  const Target& target(Id transition) const { return targets_[transition]; }

  /// The transition for `label` of a state that has an index, or `kNone`.
  Id look_up(const State& state, Label label) const {
    const IndexWord word = index_[state.index + (label >> 5)];
    const std::uint32_t bit = std::uint32_t{1} << (label & 31);
    return (word.labels & bit) == 0 ? kNone : word.first + std::popcount(word.labels & (bit - 1));
  }

  /// Includes all of a state's transitions with labels from `lowest` to `highest`.
  Range around(const State& state, Label lowest, Label highest) const {
    if (state.index == kNone) return {state.first, state.last};
    return {index_[state.index + (lowest >> 5)].first,
            index_[state.index + (highest >> 5) + 1].first};
  }

  /// The transitions by which a state reads a label, and the price of backing off to them.
  struct Reading {
    Range transitions;
    double log_backoff = 0;
  };
  Reading read(Id state, Label label) const;

 private:
  /// Which of 32 labels a state has, and its first transition that is not for earlier ones.
  struct IndexWord {
    std::uint32_t labels = 0;
    Id first = 0;
  };

  void place_transitions(const StateGraph& graph);
  void add_index(State& state);
  Range find(const State& state, Label label) const;

  Index n_labels_;
  bool backs_off_ = false;
  std::vector<State> states_;
  std::vector<double> log_ends_;
  std::vector<Label> entries_;
  std::vector<Label> labels_;
  std::vector<Target> targets_;
  std::vector<IndexWord> index_;
};

}  // namespace covey::hmm::sparse
