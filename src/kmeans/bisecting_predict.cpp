#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "covey/bisecting.h"
#include "kmeans/checks.h"

namespace covey {
namespace {

void check_tree(const BisectingModel& model) {
  const Index n_nodes = std::ssize(model.nodes);
  require<ParameterError>(n_nodes > 0 && model.node_centers.rows() == n_nodes &&
                              model.node_centers.cols() == model.flat.centers.cols(),
                          "the tree has {} nodes and {} x {} centres; expected one centre of {} "
                          "columns for each node",
                          n_nodes, model.node_centers.rows(), model.node_centers.cols(),
                          model.flat.centers.cols());
  check_finite(model.node_centers, "the tree");
  for (Index i = 0; i < n_nodes; ++i) {
    const BisectingNode& node = model.nodes[i];
    const bool leaf = node.left < 0 && node.label >= 0 && node.label < model.flat.centers.rows();
    const bool fork = i < node.left && node.left < n_nodes - 1 && node.right == node.left + 1;
    require<ParameterError>(leaf || fork,
                            "node {} of the tree has neither a cluster's label nor two later, "
                            "adjacent children",
                            i);
  }
}

/// Sends the rows down the tree, without recursion since it may be as deep as it has leaves.
std::vector<Label> descend(const BisectingModel& model, const kmeans::Rows& rows) {
  struct Visit {
    Index node = 0;
    std::vector<Index> members;
  };
  std::vector<Label> labels(rows.size());
  // A block of rows stays in the cache from level to level.
  const Index block_rows = std::max<Index>(64 * model.flat.centers.rows(), 100'000 / rows.cols());
  rows.executor().for_blocks(rows.size(), block_rows, [&](Range block) {
    std::vector<Visit> pending(1);
    pending[0].members.resize(block.size());
    std::iota(pending[0].members.begin(), pending[0].members.end(), block.begin);
    while (!pending.empty()) {
      const Visit visit = std::move(pending.back());
      pending.pop_back();
      const BisectingNode& node = model.nodes[visit.node];
      if (node.left < 0) {
        for (const Index i : visit.members) labels[i] = node.label;
        continue;
      }
      std::vector<Label> sides(visit.members.size());
      const kmeans::Centers children(model.node_centers.view().slice(node.left, node.left + 2));
      rows.subset(visit.members, {})->assign(children, sides.data(), nullptr);
      Visit next[2] = {{node.left, {}}, {node.right, {}}};
      for (Index i = 0; i < std::ssize(sides); ++i)
        next[sides[i]].members.push_back(visit.members[i]);
      for (Visit& child : next) {
        if (!child.members.empty()) pending.push_back(std::move(child));
      }
    }
  });
  return labels;
}

Assignment label_rows(const BisectingModel& model, const DataView& data, Weights weights,
                      bool with_sse, const Execution& execution) {
  kmeans::check_model(model.flat, data);
  check_tree(model);
  const Executor executor(execution);
  const auto rows = kmeans::make_rows(data, weights, model.flat.metric, {}, executor);
  if (model.nodes.size() == 1) rows->check_values();
  Assignment result{descend(model, *rows)};
  if (with_sse) result.sse = rows->sse(model.flat.centers, result.labels.data());
  return result;
}

}  // namespace

std::vector<Label> predict(const BisectingModel& model, const DataView& data,
                           const Execution& execution) {
  if (model.refined) return predict(model.flat, data, execution);
  return label_rows(model, data, {}, false, execution).labels;
}

Assignment assign(const BisectingModel& model, const DataView& data, Weights weights,
                  const Execution& execution) {
  if (model.refined) return assign(model.flat, data, weights, execution);
  return label_rows(model, data, weights, true, execution);
}

}  // namespace covey
