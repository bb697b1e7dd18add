#include "kmeans/rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "kmeans/cost.h"
#include "kmeans/dense_rows.h"
#include "kmeans/large_centers.h"
#include "kmeans/sparse_rows.h"

namespace covey::kmeans {

Rows::Rows(Index size, Index cols, Weights weights, CenterRule rule, const Executor& executor)
    : size_(size), cols_(cols), weights_(weights), rule_(rule), executor_(executor) {}

Rows::Rows(const Rows& parent, std::span<const Index> chosen)
    : Rows(std::ssize(chosen), parent.cols_, {}, parent.rule_, parent.executor_) {
  if (parent.weights_.empty()) return;
  own_weights_.reserve(chosen.size());
  for (const Index i : chosen) own_weights_.push_back(parent.weights_[i]);
  weights_ = own_weights_;
}

Centers Rows::copy_rows(std::span<const Index> chosen) const {
  Centers copy = large_centers(std::ssize(chosen), cols_);
  for (Index i = 0; i < copy.rows(); ++i) copy_row(chosen[i], copy.row(i));
  return copy;
}

Buffer<double> Rows::distances(const Centers& centers, const Label* labels) {
  measure_to(centers);
  Buffer<double> out(size_);
  executor_.for_blocks(size_, cost::task_size(exact_cost(), 64), [&](Range range) {
    measure(range, labels + range.begin, &out[range.begin]);
  });
  add_work(exact_cost() * size_ / 2);
  return out;
}

double Rows::sse(const Centers& centers, const Label* labels) {
  measure_to(centers);
  const double total = weighted_sum(
      size_, weights_, exact_cost(), executor_,
      [&](Range range, double* squares) { measure(range, labels + range.begin, squares); });
  if (!std::isfinite(total)) {
    check_values();
    fail_out_of_range();
  }
  return total;
}

std::unique_ptr<Rows> make_rows(const DataView& data, Weights weights, KMeansMetric metric,
                                SearchPlan plan, const Executor& executor,
                                MatrixView<double> landmarks) {
  check_shape(data);
  weights = checked_weights(weights, data.rows());
  const bool unit_length = metric == KMeansMetric::cosine;
  MetricData points(data, metric, executor);
  std::unique_ptr<Rows> rows = points.view().visit([&]<class View>(const View& view) {
    if constexpr (std::is_same_v<View, CsrView<typename View::Value>>) {
      return make_sparse_rows(view, weights, unit_length, executor);
    } else {
      return make_dense_rows(view, weights, unit_length, plan, executor, landmarks);
    }
  });
  rows->keep(std::move(points));
  return rows;
}

Weights checked_weights(Weights weights, Index rows) {
  check_weights(weights, rows);
  // Random draws by weight differ from uniform ones, and weights of 1 must change nothing.
  const bool plain = std::ranges::all_of(weights, [](double weight) { return weight == 1; });
  return plain ? Weights() : weights;
}

double weighted_sum(Index rows, Weights weights, double cost, const Executor& executor,
                    FunctionRef<void(Range, double*)> measure) {
  constexpr Index kMostRows = 2048;
  const Index block_rows = std::min(kMostRows, cost::task_size(cost / 2));
  return executor.sum_blocks(rows, block_rows, [&](Range range) {
    double values[kMostRows];
    measure(range, values);
    if (weights.empty()) return std::reduce(values, values + range.size());
    return std::transform_reduce(values, values + range.size(), &weights[range.begin], 0.0);
  });
}

void fail_out_of_range() {
  fail<DataError>(
      "squared distances are out of the range of float64; rescale the data so that the "
      "distances lie between 1e-140 and 1e140");
}

}  // namespace covey::kmeans
