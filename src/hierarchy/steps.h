// The algorithms. Each returns steps: edges that name a point of each of the two clusters merged.
#pragma once

#include <span>
#include <vector>

#include "covey/hierarchy.h"
#include "kernels/closest_pairs.h"
#include "neighbors/search.h"

namespace covey {

using Steps = std::vector<Edge>;

/// Whether the linkage is defined by the clusters' centres. Its steps' lengths are squared.
constexpr bool uses_centers(Linkage linkage) {
  return linkage == Linkage::ward || linkage == Linkage::centroid || linkage == Linkage::median;
}

/// Whether it needs the distances themselves. For the others their order, or their squares, will
/// do.
constexpr bool averages_distances(Linkage linkage) {
  return linkage == Linkage::average || linkage == Linkage::weighted;
}

/// Whether a merge never brings a cluster nearer to a third. If so, all pairs that are each other's
/// nearest can merge at once, and the steps can be put in order afterwards.
constexpr bool is_reducible(Linkage linkage) {
  return linkage != Linkage::centroid && linkage != Linkage::median;
}

/// Sorts by length, keeping the order of ties.
void sort_steps(Steps& steps);

/// Puts a whole tree's steps in order, if the linkage is reducible. Except under single linkage,
/// each cluster must go on under the name of one of its two parts.
void order_steps(Steps& steps, Linkage linkage);

/// The tree that the steps build, in their order.
Dendrogram assemble(const Steps& steps);

/// Ward, centroid or median linkage in O(nd) memory. `sizes` counts the rows at each point.
Steps merge_centers(Points centers, std::vector<double> sizes, Linkage linkage,
                    const Executor& executor, HierarchySummary& summary);

/// Single, Ward, centroid or median linkage under the squared norm, with a pass over all the
/// clusters for each search. It suits points that fit in the nearest cache. Lengths are squared.
Steps merge_by_passes(Points points, std::span<const double> sizes, Linkage linkage,
                      const Executor& executor);

/// Any linkage, on a triangle of all the points' distances. It suits those that fit in cache.
Steps merge_few_points(const Points& points, const Space& space, std::span<const double> sizes,
                       Linkage linkage, const Executor& executor);

/// Any linkage on given distances, which are not copied. Those that use centres get the squares of
/// the distances times `scale`.
Steps merge_in_place(const PairwiseDistances& distances, double scale, Linkage linkage,
                     const Executor& executor);

/// A reducible linkage but single, in rounds on a matrix of the distances between the points.
Steps merge_by_matrix(const Points& points, const Space& space, std::span<const double> sizes,
                      Linkage linkage, const Executor& executor);

/// The same on a copy of given distances, with `scale` as in `merge_in_place`.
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
