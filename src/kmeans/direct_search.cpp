#include "kmeans/direct_search.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/transpose.h"
#include "kmeans/cost.h"

namespace covey::kmeans {

template <class T>
DirectPoints<T>::DirectPoints(MatrixView<double> points)
    : points_(points.rows(), kernels::padded_width<T>(points.cols())), all_(points.rows()) {
  std::iota(all_.begin(), all_.end(), 0);
  // Bits, since the compiler vectorises this and would not a comparison.
  std::uint64_t differences = 0;
  for (Index p = 0; p < points.rows(); ++p) {
    for (Index j = 0; j < points.cols(); ++j) {
      const T value = points_.row(p)[j] = static_cast<T>(points(p, j));
      differences |= std::bit_cast<std::uint64_t>(points(p, j) - value);
    }
  }
  exact_ = differences == 0;
}

template class DirectPoints<float>;
template class DirectPoints<double>;

namespace {

using kernels::kBlockRows;

/// So that a block's table fits on the stack, and in the first cache.
constexpr Index kMostCenters = 24;

template <class T>
bool direct_pays(MatrixView<T> data, Index k) {
  constexpr Index kMostCols = 1 << 18;  // for the bound on rounding
  const Index cols = data.cols();
  const double set_up = (2000 + 3.0 * k * cols) / data.rows();
  const double panels = set_up + cost::pack_row(cols) + cost::panel_row(cols, k);
  const double grid = 9 * set_up + 0.8 * (cost::grid_coding(cols) + cost::grid_row(cols, k));
  return k <= kMostCenters && cols <= kMostCols &&
         cost::direct_row<T>(cols, k) < std::min(panels, grid);
}

template <class T>
std::optional<Assignment> assign(const Centers& centers, MatrixView<T> data, Weights weights,
                                 bool with_sse, const Executor& executor) {
  const Index k = centers.rows();
  const Index cols = data.cols();
  if (!direct_pays(data, k)) return std::nullopt;
  const DirectPoints<T> points(centers);
  if (!points.are_exact()) return std::nullopt;
  // Each of two distances is off by up to (cols + 8) roundings, and as much again in float64.
  const T factor = 1 + 3 * std::numeric_limits<T>::epsilon() * static_cast<T>(cols + 8);
  Assignment result{std::vector<Label>(data.rows())};
  std::atomic<bool> in_range = true;
  const auto settle = [&](Index i) {
    TwoNearest two{-1, -1, HUGE_VAL, HUGE_VAL};
    for (Label c = 0; c < k; ++c) {
      two.offer(c, kernels::squared_distance(data.row(i), centers.row(c), cols));
    }
    if (two.first < 0 || two.second_distance < DirectPoints<double>::kFloor) in_range = false;
    return two.first;
  };
  const Index task_rows = cost::task_size(cost::direct_row<T>(cols, k), kBlockRows);
  executor.for_blocks(data.rows(), task_rows, [&](Range task) {
    alignas(64) T table[kMostCenters * kBlockRows];
    for (Index first = task.begin; first < task.end && in_range; first += kBlockRows) {
      const Range block{first, std::min(first + kBlockRows, task.end)};
      points.distances(data, block, table);
      if (!kernels::nearest_in_table(table, k, block.size(), factor, DirectPoints<T>::kFloor,
                                     &result.labels[first])) {
        continue;
      }
      for (Index i = block.begin; i < block.end; ++i) {
        if (result.labels[i] == kernels::kUnsure) result.labels[i] = settle(i);
      }
    }
  });
  if (!in_range) return std::nullopt;
  if (!with_sse) return result;
  const auto measure = [&](Range range, double* squares) {
    kernels::labeled_distances<T>({data.data(), cols}, range, centers, &result.labels[range.begin],
                                  squares);
  };
  result.sse = weighted_sum(data.rows(), weights, cost::exact_pair(cols), executor, measure);
  if (!std::isfinite(result.sse)) fail_out_of_range();
  return result;
}

template <class T>
std::optional<Assignment> assign(const Centers& /*centers*/, const CsrView<T>& /*data*/,
                                 Weights /*weights*/, bool /*with_sse*/,
                                 const Executor& /*executor*/) {
  return std::nullopt;
}

}  // namespace

std::optional<Assignment> assign_directly(const KMeansModel& model, const DataView& data,
                                          Weights weights, bool with_sse,
                                          const Executor& executor) {
  if (model.metric != KMeansMetric::euclidean || data.rows() == 0) return std::nullopt;
  weights = checked_weights(weights, data.rows());
  return data.visit(
      [&](const auto& view) { return assign(model.centers, view, weights, with_sse, executor); });
}

}  // namespace covey::kmeans
