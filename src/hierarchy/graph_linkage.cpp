#include <algorithm>

#include "hierarchy/centers.h"
#include "hierarchy/merge_loops.h"
#include "neighbors/disjoint_sets.h"

namespace covey {
namespace {

class GraphClusters final : public Clusters {
 public:
  GraphClusters(Index n_points, std::span<const Edge> edges, Points centers, Linkage linkage)
      : linkage_(linkage),
        centers_(std::move(centers), std::vector(n_points, 1.0), linkage),
        links_(n_points),
        versions_(n_points),
        slots_(n_points, -1) {
    std::vector<Id> degrees(n_points);
    for (const Edge& edge : edges) {
      ++degrees[edge.a];
      ++degrees[edge.b];
    }
    for (Index i = 0; i < n_points; ++i) links_[i].reserve(degrees[i] + 1);
    for (const Edge& edge : edges) {
      links_[edge.a].push_back({edge.b, 0, edge.length});
      links_[edge.b].push_back({edge.a, 0, edge.length});
    }
  }

  void find_nearest(std::span<Edge> edges) override {
    for (Edge& edge : edges) {
      edge.length = std::numeric_limits<double>::infinity();
      for (const Link& link : current_links(edge.a)) {
        if (link.length < edge.length) edge = {edge.a, link.to, link.length};
      }
    }
  }

  Id merge(const Edge& edge) override {
    const auto [kept, gone, length] = edge;
    const auto rule =
        kernels::merge_rule(linkage_, centers_.size(kept), centers_.size(gone), length);
    centers_.absorb(kept, gone);
    ++versions_[kept];
    ++versions_[gone];
    std::vector<Link>& links = current_links(kept);
    for (Id slot = 0; slot < std::ssize(links); ++slot) slots_[links[slot].to] = slot;
    for (const Link& link : current_links(gone)) {
      if (slots_[link.to] < 0) {
        links.push_back(link);
      } else {
        double& shared = links[slots_[link.to]].length;
        shared = rule(shared, link.length, centers_.size(link.to));
      }
    }
    links_[gone] = std::vector<Link>();
    for (Link& link : links) {
      slots_[link.to] = -1;
      if (uses_centers(linkage_)) link.length = cost(kept, link.to);
      std::vector<Link>& back = links_[link.to];
      if (back.size() == back.capacity()) back.reserve(current_links(link.to).size() * 5 / 4 + 1);
      back.push_back({kept, versions_[kept], link.length});
    }
    return kept;
  }

 private:
  /// It lapses when the cluster that it leads to merges.
  struct Link {
    Id to;
    Id version;
    double length;
  };

  std::vector<Link>& current_links(Id id) {
    std::erase_if(links_[id], [&](const Link& link) { return link.version != versions_[link.to]; });
    return links_[id];
  }

  double cost(Id a, Id b) const {
    const Points& points = centers_.points();
    return norm_of_gap(kernels::Norm::squared, points.row(a), points.row(b), points.cols()) /
           (centers_.tag(a) + centers_.tag(b));
  }

  Linkage linkage_;
  Centers centers_;
  std::vector<std::vector<Link>> links_;
  std::vector<Id> versions_;
  std::vector<Id> slots_;  ///< during a merge, where each neighbour is in the union's links
};

}  // namespace

Steps merge_along_graph(Index n_points, std::vector<Edge> edges, Points centers, Linkage linkage,
                        const Executor& executor) {
  if (linkage == Linkage::single) {
    sort_steps(edges);
    DisjointSets sets(n_points);
    Steps steps;
    for (const Edge& edge : edges) {
      if (sets.join(edge.a, edge.b)) steps.push_back(edge);
    }
    return steps;
  }
  GraphClusters clusters(n_points, edges, std::move(centers), linkage);
  edges = std::vector<Edge>();
  return merge_closest_pairs(clusters, n_points, executor);
}

}  // namespace covey
