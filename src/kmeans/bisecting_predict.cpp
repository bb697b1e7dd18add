#include <cmath>
#include <cstring>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "covey/bisecting.h"
#include "kmeans/checks.h"
#include "kmeans/tree_screen.h"

namespace covey {
namespace {

using kernels::kBlockRows;

void check_tree(const BisectingModel& model) {
  const Index n_nodes = std::ssize(model.nodes);
  require<ParameterError>(n_nodes > 0 && model.node_centers.rows() == n_nodes &&
                              model.node_centers.cols() == model.flat.centers.cols(),
                          "the tree has {} nodes and {} x {} centres; expected one centre of {} "
                          "columns for each node",
                          n_nodes, model.node_centers.rows(), model.node_centers.cols(),
                          model.flat.centers.cols());
  kmeans::check_centers(model.node_centers, "the tree");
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

/// Sends one block of rows down the tree from their `places`, a level at a time, so that no row
/// waits for its own last step. A place is the left child that a row is to be compared with, or
/// minus one less its label. Writes the block's labels, and its squared distances to the leaves.
void descend(const Label* next_places, const kmeans::Rows& rows, Range block, Label* places,
             Label* labels, double* squares) {
  // Well above the rounding of `measure_pairs`.
  const double tie = 0x1p-34 * (rows.mean_entries() + 1024);
  Index open[kBlockRows];
  double to_left[kBlockRows];
  double to_right[kBlockRows];
  std::iota(open, open + block.size(), block.begin);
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
      labels[row - block.begin] = -1 - place;
      squares[row - block.begin] = std::min(to_left[i], to_right[i]);
      open[count] = row;
      places[count] = place;
      count += place >= 0;
    }
  }
}

/// `start(block, places)` gives the rows of each block the places to descend from.
Assignment descend(const Label* next_places, const kmeans::Rows& rows, Index block_rows,
                   FunctionRef<void(Range, Label*)> start) {
  Assignment result{std::vector<Label>(rows.size())};
  const auto measure = [&](Range task, double* squares) {
    for (Index first = task.begin; first < task.end; first += block_rows) {
      const Range block{first, std::min(first + block_rows, task.end)};
      Label places[kBlockRows];
      start(block, places);
      descend(next_places, rows, block, places, &result.labels[first],
              squares + (first - task.begin));
    }
  };
  result.sse = kmeans::weighted_sum(rows.size(), rows.weights(), 2 * rows.exact_cost(),
                                    rows.executor(), measure);
  return result;
}

/// The SSE is about the centres of the leaves. The tree must have a split.
Assignment descend(const BisectingModel& model, const DataView& data, kmeans::Rows& rows) {
  std::vector<Label> next_places;
  next_places.reserve(model.nodes.size());
  for (const BisectingNode& node : model.nodes) {
    next_places.push_back(node.left < 0 ? -1 - node.label : static_cast<Label>(node.left));
  }
  rows.measure_to(model.node_centers);
  return data.visit([&]<class View>(const View& view) {
    using T = typename View::Value;
    if constexpr (std::is_same_v<View, MatrixView<T>>) {
      if (model.flat.metric == KMeansMetric::euclidean &&
          kmeans::TreeScreen<T>::pays(view, std::ssize(next_places))) {
        kmeans::TreeScreen<T> screen(view, model.node_centers, next_places, rows.executor());
        return descend(next_places.data(), rows, kBlockRows,
                       [&](Range block, Label* places) { screen.descend(block, places); });
      }
    }
    // A block stays in the first cache from level to level.
    const Index block_rows = round_up(1 + std::lround(3200 / rows.exact_cost()), 8);
    return descend(
        next_places.data(), rows, std::min(block_rows, kBlockRows),
        [&](Range block, Label* places) { std::fill_n(places, block.size(), next_places[0]); });
  });
}

/// They are, unless the caller has changed one or the other.
bool leaves_are_the_centers(const BisectingModel& model) {
  for (Index i = 0; i < model.node_centers.rows(); ++i) {
    const BisectingNode& node = model.nodes[i];
    if (node.left < 0 && std::memcmp(model.node_centers.row(i), model.flat.centers.row(node.label),
                                     model.node_centers.cols() * sizeof(double)) != 0)
      return false;
  }
  return true;
}

Assignment label_rows(const BisectingModel& model, const DataView& data, Weights weights,
                      bool with_sse, const Execution& execution) {
  kmeans::check_model(model.flat, data);
  check_tree(model);
  const Executor executor(execution);
  const auto rows = kmeans::make_rows(data, weights, model.flat.metric, {}, executor);
  const bool has_split = model.nodes[0].left >= 0;
  if (!has_split) rows->check_values();
  Assignment result = has_split
                          ? descend(model, data, *rows)
                          : Assignment{std::vector<Label>(rows->size(), model.nodes[0].label)};
  if (with_sse && !(has_split && std::isfinite(result.sse) && leaves_are_the_centers(model))) {
    result.sse = rows->sse(model.flat.centers, result.labels.data());
  }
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
