// Nearest neighbours and spanning trees of placed points. Distances are norms of gaps.
#pragma once

#include <span>
#include <vector>

#include "covey/neighbors.h"
#include "neighbors/point_tree.h"

namespace covey {

using kernels::Edge;

/// Lists that any point would enter. Throws `DataError` if they will not fit in memory.
Neighbors empty_lists(Index rows, Index count);

/// The nearest other points of each place in the tree, as places.
Neighbors neighbors_by_place(const PointTree& tree, const Points& points, Index count,
                             const Executor& executor);

/// The same for a tree of all the points, with the lists and their entries numbered as rows.
Neighbors neighbors_by_row(const PointTree& tree, const Points& points, Index count,
                           const Executor& executor);

/// The nearest points of each query, as rows of the tree's matrix.
Neighbors neighbors_of_queries(const PointTree& tree, const Points& queries, Index count,
                               const Executor& executor);

/// The shortest edges between rows that connect all the points. Rows with the same entry in
/// `groups`, unless it is empty, count as connected already.
std::vector<Edge> spanning_tree(PointTree& tree, const Points& points,
                                std::span<const Label> groups, const Executor& executor);

/// Whether the data is so sparse that it should not be expanded.
bool is_very_sparse(const DataView& data);

/// Euclidean distances, by an inverted index. Null `queries` means each row's nearest other rows.
Neighbors sparse_neighbors(const DataView& data, const DataView* queries, Index count,
                           const Executor& executor);

/// `nearest_neighbors`, within a call that has an executor.
Neighbors find_neighbors(const DataView& data, const DataView* queries, Index count,
                         Distance distance, const Executor& executor);

}  // namespace covey
