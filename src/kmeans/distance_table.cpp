#include "kmeans/distance_table.h"

#include <cmath>

#include "core/validate.h"
#include "kernels/pairwise.h"
#include "kernels/transpose.h"
#include "kmeans/cost.h"
#include "kmeans/sparse_centers.h"

namespace covey::kmeans {
namespace {

struct Request {
  const Centers& points;
  bool in_order;
  const Executor& executor;
  UseDistances use;

  /// `fill(rows, table, scratch)` writes one block's table.
  template <class T, class Fill>
  void run(Index rows, Index width, Index scratch_per_row, const Fill& fill) const {
    const Index block_rows = std::clamp<Index>(4096 / width, 16, 128) / 4 * 4;
    const double row_cost = 2 * cost::panel_row(points.cols(), width);
    const Index task_rows = in_order ? rows : cost::task_size(row_cost / 2, block_rows);
    executor.for_blocks(rows, task_rows, [&](Range task) {
      Buffer<T> table(block_rows * width);
      Buffer<T> scratch(block_rows * scratch_per_row);
      for (Index first = task.begin; first < task.end; first += block_rows) {
        const Range block{first, std::min(first + block_rows, task.end)};
        fill(block, table.data(), scratch.data());
        use(block, MatrixView<T>(table.data(), block.size(), width));
      }
    });
  }
};

/// Computes in `Real`, on values scaled by a power of two so that their squares are in range.
template <class Real, class T>
void dense_tables(MatrixView<T> data, const Request& request) {
  const Centers& points = request.points;
  const Index cols = data.cols();
  double largest = 0;
  for (const double value : points.values()) largest = std::max(largest, std::abs(value));
  constexpr int kMostShift = std::numeric_limits<Real>::max_exponent - 2;
  const Real unit = std::ldexp(
      Real{1},
      std::isnormal(largest) ? std::clamp(std::ilogb(largest), -kMostShift, kMostShift) : 0);
  const Real scale = 1 / unit;
  const Index width = kernels::padded_width<Real>(points.rows());
  Buffer<Real> columns(cols * width, 0);
  for (Index p = 0; p < points.rows(); ++p) {
    for (Index j = 0; j < cols; ++j)
      columns[j * width + p] = static_cast<Real>(points(p, j)) * scale;
  }

  request.run<Real>(data.rows(), width, cols, [&](Range block, Real* table, Real* scaled) {
    const T* values = data.row(block.begin);
    for (Index at = 0; at < block.size() * cols; ++at) scaled[at] = values[at] * scale;
    if (kernels::pairwise_distances<Real>({scaled, block.size(), cols},
                                          {columns.data(), cols, width}, unit, table)) {
      return;
    }
    for (Index i = 0; i < block.size(); ++i) {
      for (Index p = 0; p < points.rows(); ++p) {
        const double square = kernels::squared_distance(values + i * cols, points.row(p), cols);
        table[i * width + p] = static_cast<Real>(std::sqrt(square));
        if (std::isfinite(square)) continue;
        check_finite(data);
        fail_out_of_range();
      }
    }
  });
}

void tables(MatrixView<double> data, const Request& request) {
  dense_tables<double>(data, request);
}

void tables(MatrixView<float> data, const Request& request) {
  const auto is_float = [](double value) { return static_cast<float>(value) == value; };
  if (std::ranges::all_of(request.points.values(), is_float)) {
    dense_tables<float>(data, request);
  } else {
    dense_tables<double>(data, request);
  }
}

template <class T>
void tables(const CsrView<T>& data, const Request& request) {
  const SparseSource<T> source(data, request.executor);
  SparseCenters points;
  points.prepare(request.points, true, request.executor);
  const Index width = points.padded_count();
  request.run<double>(data.rows(), width, 0, [&](Range block, double* table, double* /*scratch*/) {
    for (Index i = block.begin; i < block.end; ++i, table += width) {
      points.distances(source.row(i), table);
      for (Index p = 0; p < request.points.rows(); ++p) table[p] = std::sqrt(table[p]);
    }
  });
}

}  // namespace

void for_distance_tables(const DataView& data, const Matrix<double>& points, bool in_order,
                         const Executor& executor, UseDistances use) {
  data.visit([&](const auto& view) { tables(view, {points, in_order, executor, use}); });
}

}  // namespace covey::kmeans
