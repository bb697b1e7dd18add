// Paths are grown from the end. The trellis knows the best way to each node, so the tail of a path
// has an exact loss against the best path, and tails can be taken in the order of their losses. A
// tail is dropped where a better one with the same outputs has been, so no result comes twice and
// at most `count` tails pass any node.
#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "hmm/sparse/trellis.h"

namespace covey::hmm::sparse {
namespace {

double final_score(const Trellis& trellis, Index node) {
  const Node& last = trellis.node(static_cast<Id>(node));
  return last.score + trellis.graph().log_end(last.state);
}

std::uint64_t pair_key(Id first, Id second) {
  return static_cast<std::uint64_t>(first) << 32 | static_cast<std::uint32_t>(second);
}

LatticePath trace_back(const Trellis& trellis, Id last) {
  LatticePath path{{}, final_score(trellis, last)};
  Index count = 0;
  for (Id id = last; id != 0; id = trellis.node(id).previous) ++count;
  path.steps.resize(count);
  for (Id id = last; id != 0; id = trellis.node(id).previous) {
    path.steps[--count] = trellis.step(trellis.node(id).arc, trellis.node(id).transition);
  }
  return path;
}

class TailSearch {
 public:
  TailSearch(const Trellis& trellis, Id best)
      : trellis_(trellis), best_score_(final_score(trellis, best)) {
    entrances_.push_back({0, best, kNone, kNone});
    const Range last = trellis.nodes_at(trellis.length());
    for (Index id = last.begin; id < last.end; ++id) {
      if (id != best)
        add(best_score_ - final_score(trellis, id), static_cast<Id>(id), kNone, kNone);
    }
    tails_.push_back({});
    branches_.push({0, 0, close_list(0)});
  }

  bool done() const { return branches_.empty(); }

  /// Follows the best branch that is left. It may end in outputs that have been found before.
  std::optional<LatticePath> follow_next() {
    auto [loss, later, choices] = branches_.top();
    branches_.pop();
    while (true) {
      if (const Index next = choices.begin + 1; next < choices.end) {
        branches_.push({tails_[later].loss + entrances_[next].loss, later, {next, choices.end}});
      }
      const Entrance taken = entrances_[choices.begin];
      const Id outputs = with_output(tails_[later].outputs, taken.transition);
      if (!passed_.insert(pair_key(taken.source, outputs)).second) return {};
      tails_.push_back({loss, later, choices.begin, outputs});
      later = std::ssize(tails_) - 1;
      if (taken.source == 0) return path_of(later);
      choices = entrances_of(taken.source);
    }
  }

 private:
  /// A last step to a node, and how much worse it is than the best.
  struct Entrance {
    double loss;
    Id source;
    Id arc;  ///< `kNone` for the end of a path, which is no step
    Id transition;
  };

  /// An entrance, followed by an earlier tail. Tail 0 is empty.
  struct Tail {
    double loss = 0;
    Index later = 0;
    Index entrance = 0;
    Id outputs = 0;  ///< equal for tails with equal outputs
  };

  /// The entrances that have not yet been put before a tail.
  struct Branch {
    double loss;
    Index later;
    Range choices;

    bool operator<(const Branch& other) const {
      return loss != other.loss ? loss > other.loss : later > other.later;
    }
  };

  void add(double loss, Id source, Id arc, Id transition) {
    if (loss != -kImpossible) entrances_.push_back({std::max(loss, 0.0), source, arc, transition});
  }

  /// The trellis's own choice stays first, so that ties fall as they do for one path.
  Range close_list(Index first) {
    std::stable_sort(entrances_.begin() + first, entrances_.end(),
                     [](const Entrance& a, const Entrance& b) { return a.loss < b.loss; });
    return {first, std::ssize(entrances_)};
  }

  Range entrances_of(Id id) {
    const auto [list, is_new] = lists_.try_emplace(id);
    if (!is_new) return list->second;
    const Node& node = trellis_.node(id);
    const Label entry = trellis_.graph().entry(node.state);
    const Index first = std::ssize(entrances_);
    entrances_.push_back({0, node.previous, node.arc, node.transition});
    for (const Id arc : trellis_.arcs_ending_at(trellis_.arc(node.arc).end)) {
      const auto& [begin, end, scores, labels] = trellis_.arc(arc);
      for (Index i = 0; i < std::ssize(scores); ++i) {
        const Label label = labels.empty() ? static_cast<Label>(i) : labels[i];
        if (entry == kNone || label == entry) add_entrances(node, arc, label, scores[i]);
      }
    }
    return list->second = close_list(first);
  }

  void add_entrances(const Node& node, Id arc, Label label, double log_score) {
    const Graph& graph = trellis_.graph();
    const Range sources = trellis_.nodes_at(trellis_.arc(arc).begin);
    for (auto source = static_cast<Id>(sources.begin); source < sources.end; ++source) {
      const Node& from = trellis_.node(source);
      const auto [transitions, log_backoff] = graph.read(from.state, label);
      for (auto by = static_cast<Id>(transitions.begin); by < transitions.end; ++by) {
        const bool listed = source == node.previous && arc == node.arc && by == node.transition;
        if (listed || graph.target(by).state != node.state) continue;
        const double score =
            from.score + log_backoff + graph.target(by).log_probability + log_score;
        add(node.score - score, source, arc, by);
      }
    }
  }

  Id with_output(Id outputs, Id transition) {
    const Label output = transition == kNone ? kNone : trellis_.graph().target(transition).output;
    if (output == kNone) return outputs;
    const auto unused = static_cast<Id>(outputs_.size()) + 1;
    return outputs_.try_emplace(pair_key(outputs, output), unused).first->second;
  }

  LatticePath path_of(Index tail) const {
    LatticePath path{{}, best_score_ - tails_[tail].loss};
    for (; tails_[tail].later != 0; tail = tails_[tail].later) {
      const Entrance& entrance = entrances_[tails_[tail].entrance];
      path.steps.push_back(trellis_.step(entrance.arc, entrance.transition));
    }
    return path;
  }

  const Trellis& trellis_;
  double best_score_;
  std::vector<Entrance> entrances_;
  std::unordered_map<Id, Range> lists_;  // each node's entrances, best first, made on demand
  std::vector<Tail> tails_;
  std::priority_queue<Branch> branches_;
  std::unordered_map<std::uint64_t, Id> outputs_;
  std::unordered_set<std::uint64_t> passed_;
};

}  // namespace

std::vector<LatticePath> best_paths(const Trellis& trellis, Index count, const Executor& executor) {
  Id best = kNone;
  double best_score = kImpossible;
  const Range last = trellis.nodes_at(trellis.length());
  for (auto id = static_cast<Id>(last.begin); id < last.end; ++id) {
    if (const double score = final_score(trellis, id); score > best_score) {
      best = id;
      best_score = score;
    }
  }
  std::vector<LatticePath> paths;
  if (best == kNone) return paths;
  if (count == 1) {
    paths.push_back(trace_back(trellis, best));
    return paths;
  }
  for (TailSearch search(trellis, best); std::ssize(paths) < count && !search.done();) {
    executor.poll();
    if (auto path = search.follow_next()) paths.push_back(std::move(*path));
  }
  return paths;
}

}  // namespace covey::hmm::sparse
