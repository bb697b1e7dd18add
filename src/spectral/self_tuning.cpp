// The default affinity. docs/spectral.md gives the formula and the reason for each factor.
#include <algorithm>
#include <numeric>

#include "neighbors/disjoint_sets.h"
#include "neighbors/search.h"
#include "spectral/affinity.h"

namespace covey {
namespace {

/// A bridge that is weaker than this, before the density factor, crosses empty space.
constexpr double kLeastBridge = 1e-7;

class Weighting {
 public:
  /// `distances` holds each point's distances to its nearest others.
  explicit Weighting(const Matrix<double>& distances)
      : scales_(distances.rows()), densities_(distances.rows()) {
    const Index count = distances.cols();
    const Index inner = divide_up(count * 7, 10);
    std::vector<double> radii;
    for (Index i = 0; i < distances.rows(); ++i) {
      scales_[i] =
          std::reduce(distances.row(i), distances.row(i) + inner) / static_cast<double>(inner);
      if (distances(i, count - 1) > 0) radii.push_back(distances(i, count - 1));
    }
    const auto quartile = radii.begin() + std::ssize(radii) / 4;
    std::ranges::nth_element(radii, quartile);
    const double dense_radius = radii.empty() ? 1 : *quartile;
    for (Index i = 0; i < distances.rows(); ++i) {
      const double ratio =
          dense_radius / std::clamp(distances(i, count - 1), dense_radius, 30 * dense_radius);
      densities_[i] = ratio * ratio * ratio * ratio;
    }
  }

  double closeness(Id a, Id b, double distance) const {
    if (distance == 0) return 1;
    const double ratio = std::min(distance / std::max(scales_[a], scales_[b]), 1e6);
    const double root = 1 / (1 + 3 * ratio * ratio);
    return root * root * root * root;
  }

  double weight(Id a, Id b, double distance) const {
    return closeness(a, b, distance) * std::min(densities_[a], densities_[b]);
  }

 private:
  std::vector<double> scales_;
  std::vector<double> densities_;
};

/// Along a line, chance gaps would cut a graph of ten neighbours into many pieces.
Index neighbor_count(const SpectralOptions& options, Index cols, Index n_points) {
  const Index usual = cols == 1 ? std::clamp<Index>(n_points / 20, 10, 40) : 10;
  return std::min(options.n_neighbors.value_or(usual), n_points - 1);
}

/// Edges of a shortest spanning tree between the neighbour graph's components, by rising first end:
/// all that are not long, and enough others to leave at most `most_components`.
std::vector<Edge> bridges_between(PointTree& tree, const Points& points, const Neighbors& near,
                                  const Weighting& weighting, Index most_components,
                                  const Executor& executor) {
  DisjointSets sets(points.rows());
  for (const Id i : tree.ids()) {
    for (const Id j : std::span(near.rows.row(i), near.rows.cols())) sets.join(i, j);
  }
  if (sets.count() == 1) return {};
  std::vector<Edge> bridges = spanning_tree(tree, points, sets.labels(), executor);
  for (Edge& edge : bridges) edge.length = std::sqrt(edge.length);
  std::ranges::stable_sort(bridges, {}, &Edge::length);
  const auto long_ones = std::ranges::stable_partition(bridges, [&](const Edge& edge) {
    return weighting.closeness(edge.a, edge.b, edge.length) >= kLeastBridge;
  });
  bridges.resize(std::ssize(bridges) - std::min(std::ssize(long_ones), most_components - 1));
  std::ranges::stable_sort(bridges, {}, &Edge::a);
  return bridges;
}

/// Row i is point `points[i]`, whose first row is `first_rows[points[i]]`. A repeated row has the
/// links of its first copy, and one to that copy.
Graph weighted_graph(const Neighbors& near, const Weighting& weighting,
                     std::span<const Edge> bridges, std::span<const Id> points,
                     std::span<const Id> first_rows, const Executor& executor) {
  const auto append_row = [&](Index row, std::vector<Link>& links) {
    const Id point = points[row];
    const auto link_to = [&](Id other, double distance) {
      links.push_back({first_rows[other], weighting.weight(point, other, distance)});
    };
    for (Index j = 0; j < near.rows.cols(); ++j) {
      link_to(near.rows(point, j), near.distances(point, j));
    }
    if (first_rows[point] != row) link_to(point, 0);
    for (const Edge& bridge : std::ranges::equal_range(bridges, point, {}, &Edge::a)) {
      link_to(bridge.b, bridge.length);
    }
  };
  return symmetrized(build_sparse(std::ssize(points), 1024, executor, append_row), executor);
}

/// Links each row to its first copy alone.
Graph graph_of_copies(std::span<const Id> first_copies, const Executor& executor) {
  const auto append_row = [&](Index row, std::vector<Link>& links) {
    links.push_back({first_copies[row], 1});
  };
  return symmetrized(build_sparse(std::ssize(first_copies), 1024, executor, append_row), executor);
}

}  // namespace

AffinityGraph self_tuning_affinity(const DataView& data, const SpectralOptions& options,
                                   Index most_clusters, const Executor& executor) {
  if (is_very_sparse(data)) {
    const Neighbors near = sparse_neighbors(
        data, nullptr, neighbor_count(options, data.cols(), data.rows()), executor);
    const std::vector<Id> rows = all_ids(data.rows());
    return {weighted_graph(near, Weighting(near.distances), {}, rows, rows, executor)};
  }
  Points points = Space(data, Distance::euclidean, executor).place(data, executor);
  const std::vector<Id> numbers = drop_duplicates(points);
  std::vector<Id> first_rows;
  std::vector<Id> first_copies(data.rows());
  for (Id row = 0; row < data.rows(); ++row) {
    if (numbers[row] == std::ssize(first_rows)) first_rows.push_back(row);
    first_copies[row] = first_rows[numbers[row]];
  }
  if (points.rows() <= options.n_clusters.value_or(2)) {
    return {graph_of_copies(first_copies, executor), first_copies};
  }
  PointTree tree(points, all_ids(points.rows()), kernels::Norm::squared, executor);
  Neighbors near =
      neighbors_by_row(tree, points, neighbor_count(options, data.cols(), points.rows()), executor);
  for (double& value : near.distances.values()) value = std::sqrt(value);
  const Weighting weighting(near.distances);
  const std::vector<Edge> bridges =
      bridges_between(tree, points, near, weighting, most_clusters, executor);
  return {weighted_graph(near, weighting, bridges, numbers, first_rows, executor), first_copies};
}

}  // namespace covey
