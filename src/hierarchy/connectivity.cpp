#include <algorithm>
#include <numeric>

#include "core/require.h"
#include "hierarchy/steps.h"
#include "neighbors/disjoint_sets.h"

namespace covey {
namespace {

/// Up to this many components, each two are joined, as in scikit-learn. The work for that grows
/// with their square, so more are joined by a spanning tree.
constexpr Index kMostFullyJoined = 100;

struct Graph {
  std::vector<Edge> edges;
  std::vector<Label> components;
};

Graph read_graph(MatrixView<Id> pairs, Index n_points, HierarchySummary& summary) {
  require<DataError>(pairs.cols() == 2, "connectivity has {} columns; expected pairs of rows",
                     pairs.cols());
  std::vector<Index> ends(n_points + 1);
  for (Index i = 0; i < pairs.rows(); ++i) {
    const auto [low, high] = std::minmax(pairs(i, 0), pairs(i, 1));
    require<DataError>(low >= 0 && high < n_points,
                       "connectivity joins rows {} and {}; expected rows 0 to {}", low, high,
                       n_points - 1);
    ++ends[low + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Id> highs(pairs.rows());
  for (Index i = 0; i < pairs.rows(); ++i) {
    const auto [low, high] = std::minmax(pairs(i, 0), pairs(i, 1));
    highs[ends[low]++] = high;
  }
  Graph graph;
  DisjointSets sets(n_points);
  std::vector<Id> last_joined_to(n_points, -1);
  Index at = 0;
  for (Id low = 0; low < n_points; ++low) {
    for (; at < ends[low]; ++at) {
      if (highs[at] == low || std::exchange(last_joined_to[highs[at]], low) == low) continue;
      graph.edges.push_back({low, highs[at]});
      sets.join(low, highs[at]);
    }
  }
  graph.components = sets.labels();
  summary.n_components = sets.count();
  summary.method = "closest pairs along a graph";
  if (sets.count() > 1) {
    summary.warnings.push_back(
        fmt::format("the connectivity graph has {} connected components; they were joined at their "
                    "closest rows",
                    sets.count()));
  }
  return graph;
}

/// Adds the shortest edge from `component` to each later one.
void join_to_later(Graph& graph, Label component, Index n_components, const Points& points,
                   kernels::Norm norm, const Executor& executor) {
  std::vector<Id> members;
  std::vector<Id> later;
  for (Id id = 0; id < points.rows(); ++id) {
    if (graph.components[id] == component) members.push_back(id);
    if (graph.components[id] > component) later.push_back(id);
  }
  const PointTree tree(points, std::move(members), norm, executor);
  std::vector<Edge> shortest(n_components, {0, 0, kNoLimit});
  for (const Id id : later) {
    executor.poll();
    Edge& edge = shortest[graph.components[id]];
    Id place = -1;
    const kernels::Probe probe{points.row(id), &edge.length, &place};
    tree.search({}, {&probe, 1});
    if (place >= 0) edge = {tree.ids()[place], id, edge.length};
  }
  graph.edges.insert(graph.edges.end(), shortest.begin() + component + 1, shortest.end());
}

}  // namespace

std::vector<Edge> connected_edges(MatrixView<Id> pairs, const Points& points, kernels::Norm norm,
                                  const Executor& executor, HierarchySummary& summary) {
  Graph graph = read_graph(pairs, points.rows(), summary);
  executor.for_blocks(std::ssize(graph.edges), rows_per_block(points.cols()), [&](Range range) {
    for (Edge& edge : std::span(graph.edges).subspan(range.begin, range.size())) {
      edge.length = norm_of_gap(norm, points.row(edge.a), points.row(edge.b), points.cols());
    }
  });
  if (summary.n_components > kMostFullyJoined) {
    PointTree tree(points, all_ids(points.rows()), norm, executor);
    const std::vector<Edge> bridges = spanning_tree(tree, points, graph.components, executor);
    graph.edges.insert(graph.edges.end(), bridges.begin(), bridges.end());
  } else {
    for (Label component = 0; component + 1 < summary.n_components; ++component) {
      join_to_later(graph, component, summary.n_components, points, norm, executor);
    }
  }
  return std::move(graph.edges);
}

std::vector<Edge> connected_edges(MatrixView<Id> pairs, const PairwiseDistances& distances,
                                  const Executor& executor, HierarchySummary& summary) {
  const Index n = distances.rows();
  Graph graph = read_graph(pairs, n, summary);
  for (Edge& edge : graph.edges) edge.length = distances.after(edge.a)[edge.b - edge.a - 1];
  const Index count = summary.n_components;
  std::vector<Edge> shortest(count * (count - 1) / 2, {0, 0, kNoLimit});
  for (Id a = 0; count > 1 && a < n; ++a) {
    executor.poll();
    for (Id b = a + 1; b < n; ++b) {
      const auto [low, high] = std::minmax(graph.components[a], graph.components[b]);
      if (low == high) continue;
      Edge& edge = shortest[Index{high} * (high - 1) / 2 + low];
      const double length = distances.after(a)[b - a - 1];
      if (length < edge.length) edge = {a, b, length};
    }
  }
  graph.edges.insert(graph.edges.end(), shortest.begin(), shortest.end());
  return std::move(graph.edges);
}

}  // namespace covey
