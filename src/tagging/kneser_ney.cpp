// Each context is a state of the graph, and backs off to a more general one:
//
//   two states -> the last of them -> its tag, if it is lexical -> nothing
//
// A context's count for a label is the number of contexts that back off to it and have seen the
// label, plus any counts of its own.
#include "tagging/kneser_ney.h"

#include <algorithm>
#include <cmath>

namespace covey::tagging {
namespace {

constexpr Label kStart = 0;
constexpr Label kNothing = 1;
constexpr Label kFirstSingle = 2;

enum Level { nothing, tag, lexical, pair, n_levels };

/// A label after a context.
struct Event {
  Label context = 0;
  Label label = 0;
  double count = 0;
  double probability = 0;
  Label next = 0;  ///< the context that it leads to

  std::uint64_t key() const { return static_cast<std::uint64_t>(context) << 32 | label; }
};

constexpr auto kByKey = [](const Event& event) { return event.key(); };

void merge_equal(std::vector<Event>& events) {
  std::ranges::sort(events, {}, kByKey);
  std::size_t kept = 0;
  for (const Event& event : events) {
    if (kept > 0 && events[kept - 1].key() == event.key()) {
      events[kept - 1].count += event.count;
    } else {
      events[kept++] = event;
    }
  }
  events.resize(kept);
}

/// What is taken from a count of 0, 1, 2, and 3 or more.
class Discounts {
 public:
  /// By Chen and Goodman's estimate, where the counts of counts give one that makes sense.
  explicit Discounts(std::span<const Event> events) {
    std::array<double, 6> seen{};
    for (const Event& event : events) ++seen[static_cast<int>(std::min(event.count, 5.0))];
    const double base = seen[1] / (seen[1] + 2 * seen[2]);
    for (int k = 1; k <= 3; ++k) {
      const double estimate = k - (k + 1) * base * seen[k + 1] / seen[k];
      values_[k] = estimate > 0 && estimate < k ? estimate : k / 2.0;
    }
  }

  double of(double count) const { return values_[static_cast<int>(std::min(count, 3.0))]; }

 private:
  std::array<double, 4> values_{};
};

class Smoother {
 public:
  explicit Smoother(const TaggerModel& model)
      : model_(model), end_(static_cast<Label>(model.n_states())) {
    graph_.n_labels = end_ + 1;
    add_context(kNothing, tag);  // the start
    add_context(StateGraph::kNone, nothing);
    for (Label state = 0; state < end_; ++state) {
      const bool is_tag = state < std::ssize(model.tags);
      add_context(is_tag ? kNothing : kFirstSingle + tag_of(state), is_tag ? tag : lexical);
    }
    count_events();
  }

  StateGraph finish() && {
    for (int level = pair; level > nothing; --level) {
      merge_equal(events_[level]);
      for (const Event& event : events_[level]) {
        add_event(graph_.states[event.context].backoff, event.label, 1);
      }
    }
    for (Label label = 0; label <= end_; ++label) add_event(kNothing, label, 0);
    merge_equal(events_[nothing]);
    runs_.resize(levels_.size());
    std::size_t n_events = 0;
    for (const std::vector<Event>& events : events_) n_events += events.size();
    graph_.transitions.reserve(n_events);
    for (int level = nothing; level < n_levels; ++level) smooth(events_[level]);
    add_ends();
    shorten_backoffs();
    return std::move(graph_);
  }

 private:
  static Label single(Label state) {
    return state == TaggerModel::kBoundary ? kStart : kFirstSingle + state;
  }

  Label tag_of(Label state) const {
    const Index place = state - std::ssize(model_.tags);
    return place < 0 ? state : model_.emissions[place].tag;
  }

  Label add_context(Label backoff, Level level) {
    graph_.states.push_back({.backoff = backoff});
    levels_.push_back(level);
    return static_cast<Label>(levels_.size()) - 1;
  }

  void add_event(Label context, Label label, double count) {
    events_[levels_[context]].push_back({context, label, count});
  }

  void count_events() {
    std::vector<TaggerModel::Transition> transitions = model_.transitions;
    if (!std::ranges::is_sorted(transitions, {}, &TaggerModel::Transition::states)) {
      std::ranges::sort(transitions, {}, &TaggerModel::Transition::states);
    }
    for (const auto& [states, count] : transitions) {
      Label context = single(states[1]);
      if (model_.order == 2 && context != kStart) {
        const Event way{single(states[0]), states[1]};
        if (pairs_.empty() || pairs_.back().key() != way.key()) {
          pairs_.push_back(way);
          pairs_.back().next = add_context(context, pair);
        }
        context = pairs_.back().next;
      }
      add_event(context, states[2] == TaggerModel::kBoundary ? end_ : states[2],
                static_cast<double>(count));
    }
  }

  /// One level, after those that it backs off to.
  void smooth(std::vector<Event>& events) {
    const Discounts discounts(events);
    for (auto first = events.begin(); first != events.end();) {
      const Label context = first->context;
      const auto last = std::find_if(first, events.end(),
                                     [&](const Event& event) { return event.context != context; });
      runs_[context] = {first, last};
      smooth_context(context, discounts);
      first = last;
    }
  }

  /// A context backs off to an earlier one, except for the start.
  void add_ends() {
    const auto add_end = [&](Label context) {
      StateGraph::State& state = graph_.states[context];
      const std::span<const Event> run = runs_[context];
      state.log_end = !run.empty() && run.back().label == end_
                          ? std::log(run.back().probability)
                          : state.log_backoff + graph_.states[state.backoff].log_end;
    };
    for (Label context = kNothing; context < std::ssize(levels_); ++context) add_end(context);
    add_end(kStart);
  }

  /// Passes over contexts that have seen nothing more, such as that of a tag with one lexical
  /// state.
  void shorten_backoffs() {
    for (Label context = kFirstSingle; context < std::ssize(levels_); ++context) {
      StateGraph::State& state = graph_.states[context];
      if (state.backoff == kNothing || runs_[state.backoff].size() > runs_[context].size())
        continue;
      state.log_backoff += graph_.states[state.backoff].log_backoff;
      state.backoff = graph_.states[state.backoff].backoff;
    }
  }

  void smooth_context(Label context, const Discounts& discounts) {
    double total = 0;
    double freed = 0;
    for (const Event& event : runs_[context]) {
      total += event.count;
      freed += discounts.of(event.count);
    }
    const Label backoff = graph_.states[context].backoff;
    graph_.states[context].log_backoff = std::log(freed / total);
    for (Event& event : runs_[context]) {
      const Event general = backed_off(backoff, event.label);
      event.probability =
          (event.count - discounts.of(event.count) + freed * general.probability) / total;
      event.next = levels_[context] == pair ? general.next : pair_after(event, general.next);
      graph_.transitions.push_back({context, event.next, event.label,
                                    event.label == end_ ? StateGraph::kNone : tag_of(event.label),
                                    std::log(event.probability)});
    }
  }

  /// The event of a context that is known to have it. Behind them all, labels are equally likely.
  Event backed_off(Label context, Label label) const {
    if (context != StateGraph::kNone) {
      return *std::ranges::lower_bound(runs_[context], label, {}, &Event::label);
    }
    return {.probability = 1.0 / (end_ + 1), .next = label == end_ ? kStart : single(label)};
  }

  Label pair_after(const Event& event, Label otherwise) const {
    const auto found = std::ranges::lower_bound(pairs_, event.key(), {}, kByKey);
    return found != pairs_.end() && found->key() == event.key() ? found->next : otherwise;
  }

  const TaggerModel& model_;
  Label end_;
  StateGraph graph_;
  std::vector<Level> levels_;  // of each context
  std::array<std::vector<Event>, n_levels> events_;
  std::vector<std::span<Event>> runs_;  // each context's events
  std::vector<Event> pairs_;            // the events that lead to contexts of two states, in order
};

}  // namespace

StateGraph transition_graph(const TaggerModel& model) { return Smoother(model).finish(); }

}  // namespace covey::tagging
