#include "hmm/sparse/graph.h"

#include <algorithm>
#include <utility>

#include "core/require.h"

namespace covey::hmm::sparse {
namespace {

// An index then takes about 32 bytes at most for each transition.
constexpr Index kLabelsPerIndexedTransition = 128;
constexpr Index kFewestIndexed = 4;
constexpr int kMaxBackoffs = 64;

void check_states(const StateGraph& graph) {
  const Index n_states = std::ssize(graph.states);
  for (Index i = 0; i < n_states; ++i) {
    const StateGraph::State& state = graph.states[i];
    require<ParameterError>(
        is_score(state.log_end) && is_score(state.log_backoff),
        "state {} has log_end {} and log_backoff {}; expected log-probabilities", i, state.log_end,
        state.log_backoff);
    require<ParameterError>(state.backoff >= kNone && state.backoff < n_states,
                            "state {} backs off to state {}, but there are {} states", i,
                            state.backoff, n_states);
  }
  for (Index i = 0; i < n_states; ++i) {
    int steps = 0;
    for (Id at = graph.states[i].backoff; at != kNone; at = graph.states[at].backoff) {
      require<ParameterError>(++steps <= kMaxBackoffs,
                              "state {} backs off in a circle, or more than {} times in a row", i,
                              kMaxBackoffs);
    }
  }
}

void check_transitions(const StateGraph& graph) {
  const Index n_states = std::ssize(graph.states);
  for (Index i = 0; i < std::ssize(graph.transitions); ++i) {
    const auto& [from, to, label, output, log_probability] = graph.transitions[i];
    require<ParameterError>(std::min(from, to) >= 0 && std::max(from, to) < n_states,
                            "transition {} leads from state {} to {}, but there are {} states", i,
                            from, to, n_states);
    require<ParameterError>(label >= 0 && label < graph.n_labels,
                            "transition {} has label {}, but there are {} labels", i, label,
                            graph.n_labels);
    require<ParameterError>(output >= kNone, "transition {} has output {}; expected -1 or more", i,
                            output);
    require<ParameterError>(is_score(log_probability), "transition {} has a log-probability of {}",
                            i, log_probability);
  }
}

}  // namespace

Graph::Graph(const StateGraph& graph) : n_labels_(graph.n_labels) {
  constexpr Index kMaxSize = Index{1} << 28;
  require<ParameterError>(!graph.states.empty() && n_labels_ > 0,
                          "the graph has {} states and {} labels; expected 1 or more of each",
                          graph.states.size(), n_labels_);
  require<ParameterError>(
      std::max({n_labels_, std::ssize(graph.states), std::ssize(graph.transitions)}) <= kMaxSize,
      "a graph may have at most {} labels, states and transitions", kMaxSize);
  check_states(graph);
  check_transitions(graph);

  states_.resize(graph.states.size());
  for (Index i = 0; i < n_states(); ++i) {
    const auto& [log_end, backoff, log_backoff] = graph.states[i];
    log_ends_.push_back(log_end);
    states_[i].backoff = backoff;
    states_[i].log_backoff = log_backoff;
    if (backoff != kNone) states_[backoff].shared = backs_off_ = true;
  }
  place_transitions(graph);
  for (State& state : states_) add_index(state);
}

void Graph::place_transitions(const StateGraph& graph) {
  const auto& transitions = graph.transitions;
  for (const auto& transition : transitions) ++states_[transition.from].last;
  Id placed = 0;
  for (State& state : states_) {
    state.first = placed;
    placed += std::exchange(state.last, placed);
  }
  std::vector<std::pair<Label, Id>> order(transitions.size());
  for (Id i = 0; i < placed; ++i) {
    order[states_[transitions[i].from].last++] = {transitions[i].label, i};
  }
  for (const State& state : states_) {
    std::sort(order.begin() + state.first, order.begin() + state.last);
  }

  entries_.resize(states_.size(), kNone);
  labels_.reserve(placed);
  targets_.reserve(placed);
  for (const auto& [label, i] : order) {
    labels_.push_back(label);
    targets_.push_back({transitions[i].to, transitions[i].output, transitions[i].log_probability});
    states_[transitions[i].from].blocks |= block_bit(label);
    entries_[transitions[i].to] = label;
  }
  for (const auto& transition : transitions) {
    if (entries_[transition.to] != transition.label) entries_[transition.to] = kNone;
  }
}

void Graph::add_index(State& state) {
  const std::span<const Label> labels(labels_.data() + state.first, labels_.data() + state.last);
  if (std::ssize(labels) < std::max(kFewestIndexed, n_labels_ / kLabelsPerIndexedTransition) ||
      std::ranges::adjacent_find(labels) != labels.end()) {
    return;
  }
  state.index = static_cast<Id>(index_.size());
  Id transition = state.first;
  for (Index word = 0; word <= divide_up(n_labels_, 32); ++word) {
    index_.push_back({0, transition});
    for (; transition < state.last && labels_[transition] >> 5 == word; ++transition) {
      index_.back().labels |= std::uint32_t{1} << (labels_[transition] & 31);
    }
  }
}

Range Graph::find(const State& state, Label label) const {
  if (state.index != kNone) {
    const Id transition = look_up(state, label);
    return transition == kNone ? Range{} : Range{transition, transition + 1};
  }
  const auto all = labels_.begin();
  const auto [first, last] = std::equal_range(all + state.first, all + state.last, label);
  return {first - all, last - all};
}

Graph::Reading Graph::read(Id state, Label label) const {
  double log_backoff = 0;
  for (; state != kNone; state = states_[state].backoff) {
    const Range found = find(states_[state], label);
    if (found.size() > 0) return {found, log_backoff};
    log_backoff += states_[state].log_backoff;
  }
  return {};
}

}  // namespace covey::hmm::sparse
