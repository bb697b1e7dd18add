// The algorithms. Each returns steps: edges that name a point of each of the two clusters merged.
#pragma once

#include <span>
#include <vector>

#include "covey/hierarchy.h"
#include "neighbors/search.h"

namespace covey {

using Steps = std::vector<Edge>;

/// Whether the linkage is defined by the clusters' centres. Its steps' lengths are squared.
constexpr bool uses_centers(Linkage linkage) {
  return linkage == Linkage::ward || linkage == Linkage::centroid || linkage == Linkage::median;
}

/// Whether a merge never brings a cluster nearer to a third. If so, all pairs that are each other's
/// nearest can merge at once, and the steps can be put in order afterwards.
constexpr bool is_reducible(Linkage linkage) {
  return linkage != Linkage::centroid && linkage != Linkage::median;
}

/// Sorts by length, keeping the order of ties.
void sort_steps(Steps& steps);

/// Puts in order the steps of a reducible linkage, in which each cluster goes on under the name of
/// one of its two parts.
void order_reducible_steps(Steps& steps, Index n_points);

/// The tree that the steps build, in their order.
Dendrogram assemble(const Steps& steps);

/// Ward, centroid or median linkage in O(nd) memory. `sizes` counts the rows at each point.
Steps merge_centers(Points centers, std::vector<double> sizes, Linkage linkage,
                    const Executor& executor, HierarchySummary& summary);

/// Any linkage but single, on a matrix of the distances between the points.
Steps merge_by_matrix(const Points& points, const Space& space, std::span<const double> sizes,
                      Linkage linkage, const Executor& executor);

/// The same on a copy of given distances, times `scale`.
Steps merge_by_matrix(const PairwiseDistances& distances, double scale, Linkage linkage,
                      const Executor& executor);

/// Single linkage on given distances, which are not copied.
Steps spanning_tree(const PairwiseDistances& distances, const Executor& executor);

/// Any linkage along the edges of a connected graph. Linkages that use centres take them from
/// `centers`, and the others take the edges' lengths.
Steps merge_along_graph(Index n_points, std::vector<Edge> edges, Points centers, Linkage linkage,
                        const Executor& executor);

/// The pairs of a connectivity graph, checked, each once, and with edges added between its
/// components. Their lengths are the norms of gaps.
std::vector<Edge> connected_edges(MatrixView<Id> pairs, const Points& points, kernels::Norm norm,
                                  const Executor& executor, HierarchySummary& summary);
/// The same, with given distances as lengths.
std::vector<Edge> connected_edges(MatrixView<Id> pairs, const PairwiseDistances& distances,
                                  const Executor& executor, HierarchySummary& summary);

}  // namespace covey
