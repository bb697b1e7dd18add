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

/// Sends one block of rows down the tree, a level at a time, so that no row waits for its own last
/// step. A row's place is the left child that it is to be compared with, or minus one less its
/// leaf.
void descend(const Label* next_places, const kmeans::Rows& rows, Range block, Label* places) {
  // Well above the rounding of `measure_pairs`.
  const double tie = 0x1p-34 * (rows.mean_entries() + 1024);
  Index open[kBlockRows];
  Label lefts[kBlockRows];
  double to_left[kBlockRows];
  double to_right[kBlockRows];
  Index count = 0;
  const auto keep_if_open = [&](Index row, Label place) {
    open[count] = row;
    lefts[count] = place;
    count += place >= 0 ? 1 : 0;
  };
  for (Index i = 0; i < block.size(); ++i) keep_if_open(block.begin + i, places[i]);
  while (count > 0) {
    rows.measure_pairs(std::span(open, count), lefts, to_left, to_right);
    const Index n_measured = std::exchange(count, 0);
    for (Index i = 0; i < n_measured; ++i) {
      bool right = to_right[i] < to_left[i];
      if (!(std::abs(to_right[i] - to_left[i]) > tie * to_left[i])) [[unlikely]] {
        right = goes_right(rows, open[i], lefts[i]);
      }
      keep_if_open(open[i], places[open[i] - block.begin] = next_places[lefts[i] + right]);
    }
  }
}

/// The SSE, if it is asked for, is about the centres of the leaves.
Assignment descend(const BisectingModel& model, const DataView& data, kmeans::Rows& rows,
                   bool with_sse) {
  std::vector<Label> next_places(model.nodes.size());
  for (Label n = 0; n < std::ssize(next_places); ++n) {
    next_places[n] = model.nodes[n].left < 0 ? -1 - n : static_cast<Label>(model.nodes[n].left);
  }
  rows.measure_to(model.node_centers);
  Assignment result{std::vector<Label>(rows.size())};
  // `start` gives the rows of a block the places to descend from.
  const auto run = [&](Index block_rows, FunctionRef<void(Range, Label*)> start) {
    const auto measure = [&](Range task, double* squares) {
      if (!with_sse) std::fill_n(squares, task.size(), 0);
      for (Index first = task.begin; first < task.end; first += block_rows) {
        const Range block{first, std::min(first + block_rows, task.end)};
        Label places[kBlockRows];
        start(block, places);
        descend(next_places.data(), rows, block, places);
        for (Index i = 0; i < block.size(); ++i) {
          places[i] = -1 - places[i];
          result.labels[first + i] = model.nodes[places[i]].label;
        }
        if (with_sse) rows.measure(block, places, squares + (first - task.begin));
      }
    };
    // In the blocks of `Rows::sse`, so that it has the same bits.
    result.sse = kmeans::weighted_sum(rows.size(), rows.weights(), rows.exact_cost(),
                                      rows.executor(), measure);
  };
  data.visit([&]<class View>(const View& view) {
    using T = typename View::Value;
    if constexpr (std::is_same_v<View, MatrixView<T>>) {
      if (model.flat.metric == KMeansMetric::euclidean &&
          kmeans::TreeScreen<T>::pays(view, std::ssize(next_places))) {
        kmeans::TreeScreen<T> screen(view, model.node_centers, next_places, rows.executor());
        run(kBlockRows, [&](Range block, Label* places) { screen.descend(block, places); });
        return;
      }
    }
    // A block stays in the first cache from level to level.
    const Index block_rows = round_up(1 + std::lround(3200 / rows.exact_cost()), 8);
    run(std::min(block_rows, kBlockRows),
        [&](Range block, Label* places) { std::fill_n(places, block.size(), next_places[0]); });
  });
  return result;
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
  if (model.nodes[0].left < 0) rows->check_values();
  Assignment result = descend(model, data, *rows, with_sse);
  if (with_sse && !(std::isfinite(result.sse) && leaves_are_the_centers(model))) {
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
