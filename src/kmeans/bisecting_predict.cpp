#include <cmath>

#include "core/require.h"
#include "core/validate.h"
#include "covey/bisecting.h"
#include "kmeans/checks.h"

namespace covey {
namespace {

constexpr Index kBlockRows = 128;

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

/// Sends one block of rows down the tree, a level at a time, so that no row waits for its own last
/// step. A row's place is the left child that it is to be compared with, or minus one less its
/// label.
void descend(const std::vector<Label>& next_places, const kmeans::Rows& rows, Range block,
             Label* labels) {
  const Index count = block.size();
  std::fill_n(labels, count, next_places[0]);
  Label rights[kBlockRows];
  double left_distances[kBlockRows] = {};
  double right_distances[kBlockRows] = {};
  bool finite = true;
  for (Label highest = next_places[0]; highest >= 0;) {
    for (Index i = 0; i < count; ++i) rights[i] = labels[i] + (labels[i] >= 0);
    rows.measure(block, labels, left_distances);
    rows.measure(block, rights, right_distances);
    highest = -1;
    for (Index i = 0; i < count; ++i) {
      if (labels[i] < 0) continue;
      finite &= std::min(left_distances[i], right_distances[i]) < HUGE_VAL;
      labels[i] = next_places[labels[i] + (right_distances[i] < left_distances[i])];
      highest = std::max(highest, labels[i]);
    }
  }
  if (!finite) {
    rows.check_values();
    kmeans::fail_out_of_range();
  }
  for (Index i = 0; i < count; ++i) labels[i] = -1 - labels[i];
}

std::vector<Label> descend(const BisectingModel& model, kmeans::Rows& rows) {
  std::vector<Label> next_places;
  next_places.reserve(model.nodes.size());
  for (const BisectingNode& node : model.nodes) {
    next_places.push_back(node.left < 0 ? -1 - node.label : static_cast<Label>(node.left));
  }
  rows.measure_to(model.node_centers);
  std::vector<Label> labels(rows.size());
  // A block stays in the first cache from level to level.
  const Index block_rows = std::clamp<Index>(std::lround(2500 / rows.exact_cost()), 4, kBlockRows);
  rows.executor().for_blocks(rows.size(), 8 * block_rows, [&](Range task) {
    for (Index first = task.begin; first < task.end; first += block_rows) {
      descend(next_places, rows, {first, std::min(first + block_rows, task.end)}, &labels[first]);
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
