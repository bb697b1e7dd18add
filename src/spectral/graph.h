#pragma once

#include <span>
#include <vector>

#include "core/executor.h"
#include "covey/spectral.h"
#include "kernels/block_ops.h"
#include "neighbors/space.h"

namespace covey {

/// A symmetric matrix of weights that are not negative. Its diagonal means nothing.
using Graph = AffinityMatrix;

struct Link {
  Id to = 0;
  double weight = 0;
};

inline bool is_dense(const Graph& graph) { return graph.row_starts.empty(); }

inline kernels::Edges edges_of(const Graph& graph) {
  return {graph.rows, graph.values.data(), graph.columns.data(),
          is_dense(graph) ? nullptr : graph.row_starts.data()};
}

/// Nodes to a block, for a pass over their links.
inline Index nodes_per_block(const Graph& graph) {
  return round_up(divide_up(8192, std::ssize(graph.values) / graph.rows + 8), kernels::kBlockStep);
}

/// Calls `visit(other, weight)` for each other node to which `node` has a positive weight.
template <class Visit>
void for_each_link(const Graph& graph, Index node, const Visit& visit) {
  const bool dense = is_dense(graph);
  const Index begin = dense ? node * graph.rows : graph.row_starts[node];
  const Index end = dense ? begin + graph.rows : graph.row_starts[node + 1];
  for (Index at = begin; at < end; ++at) {
    const Id other = dense ? static_cast<Id>(at - begin) : graph.columns[at];
    if (other != node && graph.values[at] > 0) visit(other, graph.values[at]);
  }
}

/// A sparse matrix whose row i is what `append_row(i, links)` appends. Any thread may call that.
Graph build_sparse(Index rows, Index rows_per_task, const Executor& executor,
                   FunctionRef<void(Index, std::vector<Link>&)> append_row);

/// (A + A') / 2 of a sparse matrix whose rows may be in any order and repeat a column.
Graph symmetrized(const Graph& directed, const Executor& executor);

/// The sum of each node's weights to other nodes.
std::vector<double> degrees_of(const Graph& graph, const Executor& executor);

struct Components {
  std::vector<Label> labels;  ///< numbered by first node
  Index count = 0;
  std::vector<Id> order;  ///< the nodes, breadth first, so that linked nodes lie near each other
};

Components components_of(const Graph& graph);

}  // namespace covey
