#include "kmeans/spatial_order.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "kmeans/search_method.h"

namespace covey::kmeans {
namespace {

/// Numbers the cells of a grid along a Z-shaped curve. Each bit halves whichever column is widest.
class Grid {
 public:
  template <class T>
  Grid(MatrixView<T> data, int bits) : cols_(data.cols()) {
    double widths[kMaxBoxCols];
    for (Index j = 0; j < cols_; ++j) {
      // The range of a sample, so that a few outliers do not squeeze all else into one cell.
      constexpr Index kSamples = 256;
      double high = -HUGE_VAL;
      low_[j] = HUGE_VAL;
      for (Index s = 0; s < kSamples; ++s) {
        low_[j] = std::min<double>(low_[j], data(s * data.rows() / kSamples, j));
        high = std::max<double>(high, data(s * data.rows() / kSamples, j));
      }
      scale_[j] = widths[j] = high - low_[j];
      cell_bits_[j] = {0};
    }
    for (int bit = bits - 1; bit >= 0; --bit) {
      const Index j = std::max_element(widths, widths + cols_) - widths;
      widths[j] /= 2;
      std::vector<std::uint32_t> halves;
      for (const std::uint32_t cell : cell_bits_[j]) {
        halves.insert(halves.end(), {cell, cell | 1U << bit});
      }
      cell_bits_[j] = std::move(halves);
    }
    for (Index j = 0; j < cols_; ++j) {
      last_cell_[j] = static_cast<double>(cell_bits_[j].size() - 1);
      scale_[j] = (last_cell_[j] + 1) / scale_[j];
    }
  }

  template <class T>
  std::uint32_t cell(const T* row) const {
    std::uint32_t cell = 0;
    for (Index j = 0; j < cols_; ++j) {
      // In this order, NaN goes to cell 0.
      const double place = std::min(last_cell_[j], std::max(0.0, (row[j] - low_[j]) * scale_[j]));
      cell |= cell_bits_[j][static_cast<Index>(place)];
    }
    return cell;
  }

 private:
  Index cols_;
  double low_[kMaxBoxCols];
  double scale_[kMaxBoxCols];
  double last_cell_[kMaxBoxCols];
  std::vector<std::uint32_t> cell_bits_[kMaxBoxCols];
};

template <class T>
std::vector<Index> sort_by_cell(MatrixView<T> data, const Executor& executor) {
  const int bits =
      std::clamp<int>(std::bit_width(static_cast<std::size_t>(data.rows())) - 3, 1, 18);
  const Grid grid(data, bits);
  Buffer<std::uint32_t> cells(data.rows());
  executor.for_blocks(data.rows(), 8192, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) cells[i] = grid.cell(data.row(i));
  });
  std::vector<Index> next(Index{1} << bits);
  for (const std::uint32_t cell : cells) ++next[cell];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  std::vector<Index> order(data.rows());
  for (Index i = 0; i < data.rows(); ++i) order[next[cells[i]]++] = i;
  return order;
}

template <class T>
std::vector<Index> sort_by_cell(const CsrView<T>& /*data*/, const Executor& /*executor*/) {
  return {};
}

}  // namespace

OrderedRows::OrderedRows(const DataView& data, Weights weights, KMeansMetric metric, Index k,
                         SearchPlan plan, const Executor& executor, MatrixView<double> landmarks)
    : original_(make_rows(data, weights, metric, plan, executor, landmarks)) {
  if (metric == KMeansMetric::cosine || !sorting_pays({data.rows(), data.cols(), k, plan.passes})) {
    return;
  }
  order_ = data.visit([&](const auto& view) { return sort_by_cell(view, executor); });
  if (!order_.empty()) sorted_ = original_->subset(order_, {plan.passes, SearchMethod::panels});
}

std::vector<Label> OrderedRows::restore(std::vector<Label> labels) const {
  if (!sorted_) return labels;
  std::vector<Label> restored(labels.size());
  for (Index i = 0; i < std::ssize(labels); ++i) restored[order_[i]] = labels[i];
  return restored;
}

}  // namespace covey::kmeans
