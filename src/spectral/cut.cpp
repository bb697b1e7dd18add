#include "spectral/cut.h"

#include <algorithm>

namespace covey {
namespace {

struct Cluster {
  double cut = 0;
  double volume = 0;

  double share() const { return cut > 0 ? cut / volume : 0; }
};

struct Cut {
  std::vector<double> leaving;  ///< each node's weight to other clusters
  std::vector<Cluster> clusters;
};

Cut measure(const Graph& graph, std::span<const double> degrees, std::span<const Label> labels,
            const Executor& executor) {
  Cut cut{std::vector<double>(graph.rows), std::vector<Cluster>(std::ranges::max(labels) + 1)};
  executor.for_blocks(graph.rows, nodes_per_block(graph), [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      double sum = 0;
      for_each_link(graph, i,
                    [&](Id j, double weight) { sum += weight * (labels[j] != labels[i]); });
      cut.leaving[i] = sum;
    }
  });
  for (Index i = 0; i < graph.rows; ++i) {
    cut.clusters[labels[i]].cut += cut.leaving[i];
    cut.clusters[labels[i]].volume += degrees[i];
  }
  return cut;
}

}  // namespace

double normalized_cut(const Graph& graph, std::span<const double> degrees,
                      std::span<const Label> labels, const Executor& executor) {
  double total = 0;
  for (const Cluster& cluster : measure(graph, degrees, labels, executor).clusters)
    total += cluster.share();
  return total;
}

void tidy_boundaries(const Graph& graph, std::span<const double> degrees, std::span<Label> labels,
                     const Executor& executor) {
  auto [leaving, clusters] = measure(graph, degrees, labels, executor);
  std::vector<double> pulls(clusters.size());
  for (Index i = 0; i < graph.rows; ++i) {
    const Label own = labels[i];
    const double degree = degrees[i];
    // A node that is half of its cluster stays, so no cluster empties.
    if (leaving[i] == 0 || 2 * degree >= clusters[own].volume) continue;
    if (i % 256 == 0) executor.poll();
    std::ranges::fill(pulls, 0);
    for_each_link(graph, i, [&](Id j, double weight) { pulls[labels[j]] += weight; });
    const auto changed = [&](Label c, double sign) {
      return Cluster{clusters[c].cut + sign * (degree - 2 * pulls[c]),
                     clusters[c].volume + sign * degree};
    };
    double best_change = clusters[own].share() - changed(own, -1).share();
    for (Label c = 0; c < std::ssize(clusters); ++c) {
      if (c == own || pulls[c] == 0) continue;
      const double change = changed(c, 1).share() - clusters[c].share();
      if (change < best_change) std::tie(best_change, labels[i]) = std::pair(change, c);
    }
    if (labels[i] == own) continue;
    clusters[own] = changed(own, -1);
    clusters[labels[i]] = changed(labels[i], 1);
  }
}

}  // namespace covey
