#include "hierarchy/merge_loops.h"

#include <queue>
#include <tuple>

namespace covey {
namespace {

std::vector<Edge> an_edge_from_each(Index n_points) {
  std::vector<Edge> edges(n_points);
  for (Id id = 0; id < n_points; ++id) edges[id].a = id;
  return edges;
}

/// Each cluster's nearest neighbour, and lists of the clusters that point to each. With the lists a
/// round costs what it changes, which matters on chains that merge one pair in each round.
class Pointers {
 public:
  explicit Pointers(Index count) : nodes_(count) {}

  Id target(Id id) const { return nodes_[id].target; }
  Id first_source(Id id) const { return nodes_[id].first_source; }

  bool is_shorter_than_own(Id id, Id other, double length) const {
    const Node& node = nodes_[id];
    if (node.target < 0) return false;
    return length < node.length || (length == node.length && (id ^ other) < (id ^ node.target));
  }

  void set(Id id, Id target, double length) {
    clear(id);
    Node& node = nodes_[id];
    node.target = target;
    node.length = length;
    node.previous = -1;
    node.next = std::exchange(nodes_[target].first_source, id);
    if (node.next >= 0) nodes_[node.next].previous = id;
  }

  void clear(Id id) {
    Node& node = nodes_[id];
    if (node.target < 0) return;
    (node.previous >= 0 ? nodes_[node.previous].next : nodes_[node.target].first_source) =
        node.next;
    if (node.next >= 0) nodes_[node.next].previous = node.previous;
    node.target = -1;
  }

 private:
  struct Node {
    double length = 0;
    Id target = -1;
    Id first_source = -1;
    Id previous = -1;  ///< among the sources of `target`
    Id next = -1;
  };
  std::vector<Node> nodes_;
};

}  // namespace

// Of any two clusters, the newer one has searched since both took shape. So the least length in the
// queue is a lower bound on all, and an entry needs renewing only when it reaches the front.
Steps merge_closest_pairs(Clusters& clusters, Index n_points, const Executor& executor) {
  struct Candidate {
    Edge edge;
    Id time;
    bool operator<(const Candidate& other) const {
      return std::tie(edge.length, edge.a) > std::tie(other.edge.length, other.edge.a);
    }
  };
  std::priority_queue<Candidate> queue;
  std::vector<Id> changed_at(n_points, 0);
  std::vector<Edge> unknown = an_edge_from_each(n_points);
  Steps steps;
  steps.reserve(n_points - 1);
  for (Id time = 0; time < n_points - 1;) {
    if (!queue.empty()) {
      const auto [edge, found_at] = queue.top();
      const bool a_changed = changed_at[edge.a] > found_at;
      if (a_changed || changed_at[edge.b] > found_at) {
        queue.pop();
        if (!a_changed) unknown.push_back({edge.a});
        continue;
      }
    }
    if (!unknown.empty()) {
      clusters.find_nearest(unknown);
      for (const Edge& edge : unknown) queue.push({edge, time});
      unknown.clear();
      continue;
    }
    const Edge closest = queue.top().edge;
    steps.push_back(closest);
    changed_at[closest.a] = changed_at[closest.b] = ++time;
    unknown.push_back({clusters.merge(closest)});
    if (time % 64 == 0) executor.report({"merging", time, n_points - 1});
  }
  return steps;
}

Steps merge_mutual_pairs(Clusters& clusters, Index n_points, const Executor& executor) {
  Pointers nearest(n_points);
  std::vector<Edge> unknown = an_edge_from_each(n_points);
  Steps steps;
  steps.reserve(n_points - 1);
  while (std::ssize(steps) < n_points - 1 && !unknown.empty()) {
    executor.report({"merging", std::ssize(steps), n_points - 1});
    clusters.find_nearest(unknown);
    std::erase_if(unknown, [](const Edge& edge) { return edge.b < 0; });
    for (const Edge& edge : unknown) nearest.set(edge.a, edge.b, edge.length);
    // A tie or rounding can make a new cluster the nearest to an old one. Unless the old one is
    // told, the pointers can run in a circle that has no mutual pair.
    for (const Edge& edge : unknown) {
      if (nearest.is_shorter_than_own(edge.b, edge.a, edge.length)) {
        nearest.set(edge.b, edge.a, edge.length);
      }
    }
    const std::size_t first_new = steps.size();
    for (const Edge& edge : unknown) {
      if (nearest.target(edge.a) != edge.b || nearest.target(edge.b) != edge.a) continue;
      nearest.clear(edge.a);
      nearest.clear(edge.b);
      steps.push_back(edge);
    }
    unknown.clear();
    for (const Edge& edge : std::span(steps).subspan(first_new)) {
      unknown.push_back({clusters.merge(edge)});
      for (const Id part : {edge.a, edge.b}) {
        for (Id source = nearest.first_source(part); source >= 0;
             source = nearest.first_source(part)) {
          nearest.clear(source);
          unknown.push_back({source});
        }
      }
    }
  }
  return steps;
}

}  // namespace covey
