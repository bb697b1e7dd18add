#include "spectral/graph.h"

#include <algorithm>
#include <numeric>

namespace covey {

Graph build_sparse(Index rows, Index rows_per_task, const Executor& executor,
                   FunctionRef<void(Index, std::vector<Link>&)> append_row) {
  Graph graph{rows, {}, {}, std::vector<std::int64_t>(rows + 1)};
  std::vector<std::vector<Link>> parts(divide_up(rows, rows_per_task));
  PerWorker<std::vector<Link>> scratch(executor);
  executor.for_blocks(rows, rows_per_task, [&](Range range) {
    std::vector<Link>& links = scratch.local();
    links.clear();
    for (Index i = range.begin; i < range.end; ++i) {
      const Index before = std::ssize(links);
      append_row(i, links);
      graph.row_starts[i + 1] = std::ssize(links) - before;
    }
    parts[range.begin / rows_per_task] = links;
  });
  std::partial_sum(graph.row_starts.begin(), graph.row_starts.end(), graph.row_starts.begin());
  graph.values.resize(graph.row_starts.back());
  graph.columns.resize(graph.row_starts.back());
  executor.for_each(std::ssize(parts), [&](Index part) {
    Index at = graph.row_starts[part * rows_per_task];
    for (const Link& link : parts[part]) {
      graph.columns[at] = link.to;
      graph.values[at++] = link.weight;
    }
  });
  return graph;
}

Graph symmetrized(const Graph& directed, const Executor& executor) {
  const Index n = directed.rows;
  std::vector<Index> ends(n + 1);
  for (const Id column : directed.columns) ++ends[column + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<Link> incoming(ends.back());
  for (Id i = 0; i < n; ++i) {
    for (Index at = directed.row_starts[i]; at < directed.row_starts[i + 1]; ++at) {
      incoming[ends[directed.columns[at]]++] = {i, directed.values[at]};
    }
  }
  PerWorker<std::vector<Link>> scratch(executor);
  return build_sparse(n, nodes_per_block(directed), executor, [&](Index i, auto& links) {
    std::vector<Link>& outgoing = scratch.local();
    outgoing.clear();
    for (Index at = directed.row_starts[i]; at < directed.row_starts[i + 1]; ++at) {
      outgoing.push_back({directed.columns[at], directed.values[at]});
    }
    std::ranges::sort(outgoing, {}, &Link::to);
    const std::size_t first = links.size();
    const Link* in = incoming.data() + (i == 0 ? 0 : ends[i - 1]);
    const Link* in_end = incoming.data() + ends[i];
    for (auto out = outgoing.begin(); out != outgoing.end() || in != in_end;) {
      const Link next =
          in == in_end || (out != outgoing.end() && out->to < in->to) ? *out++ : *in++;
      if (links.size() == first || links.back().to != next.to) links.push_back({next.to, 0});
      links.back().weight += next.weight / 2;
    }
  });
}

std::vector<double> degrees_of(const Graph& graph, const Executor& executor) {
  std::vector<double> degrees(graph.rows);
  executor.for_blocks(graph.rows, nodes_per_block(graph), [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      double degree = 0;
      for_each_link(graph, i, [&](Id, double weight) { degree += weight; });
      degrees[i] = degree;
    }
  });
  return degrees;
}

Components components_of(const Graph& graph) {
  Components found{std::vector<Label>(graph.rows, -1), 0, {}};
  found.order.reserve(graph.rows);
  const auto reach = [&](Id node, double /*weight*/) {
    if (found.labels[node] >= 0) return;
    found.labels[node] = static_cast<Label>(found.count - 1);
    found.order.push_back(node);
  };
  Id root = 0;
  for (Index next = 0; std::ssize(found.order) < graph.rows;) {
    if (next < std::ssize(found.order)) {
      for_each_link(graph, found.order[next++], reach);
    } else {
      while (found.labels[root] >= 0) ++root;
      ++found.count;
      reach(root, 0);
    }
  }
  return found;
}

}  // namespace covey
