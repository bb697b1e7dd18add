#include "kmeans/distance_table.h"

#include <cmath>

#include "core/validate.h"
#include "kernels/pairwise.h"
#include "kernels/transpose.h"
#include "kmeans/cost.h"
#include "kmeans/direct_search.h"
#include "kmeans/sparse_centers.h"
#include "kmeans/sparse_table.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;

Index rows_of_block(Index width) {
  return std::clamp<Index>(4096 / width, 16, kBlockRows) / 16 * 16;
}

struct Request {
  const Centers& points;
  bool in_order;
  const Executor& executor;
  UseDistances use;

  /// `fill(rows, table, scratch)` writes one block's table.
  template <class T, class Fill>
  void run(Index rows, Index width, Index scratch_size, const Fill& fill) const {
    const Index block_rows = rows_of_block(width);
    const double row_cost = 2 * cost::panel_row(points.cols(), width);
    const Index task_rows = in_order ? rows : cost::task_size(row_cost / 2, block_rows);
    executor.for_blocks(rows, task_rows, [&](Range task) {
      Buffer<T> table(block_rows * width + scratch_size);
      for (Index first = task.begin; first < task.end; first += block_rows) {
        const Range block{first, std::min(first + block_rows, task.end)};
        fill(block, table.data(), table.data() + block_rows * width);
        use(block, MatrixView<T>(table.data(), block.size(), width));
      }
    });
  }
};

/// For a square that the kernels' range does not hold.
template <class T>
double exact_distance(MatrixView<T> data, Index row, const double* point) {
  const double square = kernels::squared_distance(data.row(row), point, data.cols());
  if (std::isfinite(square)) return std::sqrt(square);
  check_finite(data);
  fail_out_of_range();
}

/// For a few points, which would leave most lanes of `dense_tables` idle. Returns false, having
/// done nothing, if they are not few, or not of a size whose squares are safe.
template <class T>
bool direct_tables(MatrixView<T> data, const Request& request) {
  const Centers& points = request.points;
  const Index k = points.rows();
  const Index cols = data.cols();
  const double vectors = kernels::padded_width<T>(k) * sizeof(T) / 64.0;
  if (cost::direct_row<T>(cols, k) + k > 20 + cols * (0.4 + 0.6 * vectors)) return false;
  const double size = kernels::squared_norm(points.data(), points.size());
  if (!(size > 0x1p-60 && size < 0x1p100)) return false;
  const DirectPoints<T> direct(points);
  if (!direct.are_exact()) return false;
  request.run<T>(data.rows(), k, k * kBlockRows, [&](Range block, T* table, T* by_point) {
    direct.distances(data, block, by_point);
    const bool in_range = kernels::take_roots(by_point, k, block.size(), DirectPoints<T>::kFloor);
    kernels::transpose(by_point, kBlockRows, k, block.size(), table, k);
    const T least = std::sqrt(DirectPoints<T>::kFloor);
    for (Index at = 0; !in_range && at < block.size() * k; ++at) {
      if (table[at] > least && table[at] <= std::numeric_limits<T>::max()) continue;
      table[at] = static_cast<T>(exact_distance(data, block.begin + at / k, points.row(at % k)));
    }
  });
  return true;
}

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

  const Index scratch = rows_of_block(width) * cols;
  request.run<Real>(data.rows(), width, scratch, [&](Range block, Real* table, Real* scaled) {
    const T* values = data.row(block.begin);
    for (Index at = 0; at < block.size() * cols; ++at) scaled[at] = values[at] * scale;
    if (kernels::pairwise_distances<Real>({scaled, block.size(), cols},
                                          {columns.data(), cols, width}, unit, table)) {
      return;
    }
    for (Index i = 0; i < block.size(); ++i) {
      for (Index p = 0; p < points.rows(); ++p) {
        table[i * width + p] =
            static_cast<Real>(exact_distance(data, block.begin + i, points.row(p)));
      }
    }
  });
}

void tables(MatrixView<double> data, const Request& request) {
  if (!direct_tables(data, request)) dense_tables<double>(data, request);
}

void tables(MatrixView<float> data, const Request& request) {
  if (direct_tables(data, request)) return;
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
  points.prepare(request.points, request.executor);
  SparseTable<double> columns;
  columns.fill(request.points, request.executor);
  const Index width = columns.width();
  request.run<double>(data.rows(), width, 0, [&](Range block, double* table, double* /*scratch*/) {
    for (Index i = block.begin; i < block.end; ++i, table += width) {
      columns.dots(source.row(i), table);
      for (Label p = 0; p < points.size(); ++p) {
        table[p] = std::sqrt(points.distance(source.row(i), p, table[p]));
      }
    }
  });
}

}  // namespace

void for_distance_tables(const DataView& data, const Matrix<double>& points, bool in_order,
                         const Executor& executor, UseDistances use) {
  data.visit([&](const auto& view) { tables(view, {points, in_order, executor, use}); });
}

}  // namespace covey::kmeans
