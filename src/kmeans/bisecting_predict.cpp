#include <cmath>
#include <numeric>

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

/// Whether a row is nearer to the centre after `left`, by the distances that define a label.
bool goes_right(const kmeans::Rows& rows, Index row, Label left) {
  const Label right = left + 1;
  double to_left = 0;
  double to_right = 0;
  rows.measure({row, row + 1}, &left, &to_left);
  rows.measure({row, row + 1}, &right, &to_right);
  if (std::min(to_left, to_right) < HUGE_VAL) return to_right < to_left;
  rows.check_values();
  kmeans::fail_out_of_range();
}

/// Sends one block of rows down the tree, a level at a time, so that no row waits for its own last
/// step. A row's place is the left child that it is to be compared with, or minus one less its
/// label.
void descend(const std::vector<Label>& next_places, const kmeans::Rows& rows, Range block,
             Label* labels) {
  // Well above the rounding of `measure_pairs`.
  const double tie = 0x1p-34 * (rows.mean_entries() + 1024);
  Index open[kBlockRows];
  Label places[kBlockRows];
  double to_left[kBlockRows];
  double to_right[kBlockRows];
  std::iota(open, open + block.size(), block.begin);
  std::fill_n(places, block.size(), next_places[0]);
  for (Index count = block.size(); count > 0;) {
    rows.measure_pairs(std::span(open, count), places, to_left, to_right);
    const Index n_measured = std::exchange(count, 0);
    for (Index i = 0; i < n_measured; ++i) {
      const Index row = open[i];
      bool right = to_right[i] < to_left[i];
      if (!(std::abs(to_right[i] - to_left[i]) > tie * to_left[i])) [[unlikely]] {
        right = goes_right(rows, row, places[i]);
      }
      const Label place = next_places[places[i] + right];
      labels[row] = -1 - place;
      open[count] = row;
      places[count] = place;
      count += place >= 0;
    }
  }
}

std::vector<Label> descend(const BisectingModel& model, kmeans::Rows& rows) {
  std::vector<Label> next_places;
  next_places.reserve(model.nodes.size());
  for (const BisectingNode& node : model.nodes) {
    next_places.push_back(node.left < 0 ? -1 - node.label : static_cast<Label>(node.left));
  }
  std::vector<Label> labels(rows.size(), model.nodes[0].label);
  if (model.nodes[0].left < 0) {
    rows.check_values();
    return labels;
  }
  rows.measure_to(model.node_centers);
  // A block stays in the first cache from level to level.
  const Index block_rows =
      std::clamp<Index>(round_up(std::lround(2500 / rows.exact_cost()), 8), 8, kBlockRows);
  rows.executor().for_blocks(rows.size(), 8 * block_rows, [&](Range task) {
    for (Index first = task.begin; first < task.end; first += block_rows) {
      descend(next_places, rows, {first, std::min(first + block_rows, task.end)}, labels.data());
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
