#include "neighbors/space.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "kernels/extremes.h"
#include "kernels/row_ops.h"

namespace covey {
namespace {

/// A tree has 2n - 1 nodes, each with an `Id`.
constexpr Index kMaxRows = Index{1} << 30;

/// A row with its zeros, in `room` unless it is float64 already.
const double* dense_row(MatrixView<double> data, Index row, double* /*room*/) {
  return data.row(row);
}

const double* dense_row(MatrixView<float> data, Index row, double* room) {
  std::copy_n(data.row(row), data.cols(), room);
  return room;
}

template <class T>
const double* dense_row(const CsrView<T>& data, Index row, double* room) {
  std::fill_n(room, data.cols(), 0.0);
  for_each_entry(data, row, [&](Index j, double value) { room[j] = value; });
  return room;
}

/// Calls `visit(i, values)` for each of `rows`.
template <class Visit>
void for_dense_rows(const DataView& data, Range rows, const Visit& visit) {
  std::vector<double> room(data.cols());
  data.visit([&](const auto& view) {
    for (Index i = rows.begin; i < rows.end; ++i) visit(i, dense_row(view, i, room.data()));
  });
}

struct Extent {
  std::vector<double> lows;
  std::vector<double> highs;

  void include(const double* low, const double* high) {
    for (std::size_t j = 0; j < lows.size(); ++j) {
      lows[j] = std::min(lows[j], low[j]);
      highs[j] = std::max(highs[j], high[j]);
    }
  }
  void operator+=(const Extent& other) { include(other.lows.data(), other.highs.data()); }
};

Extent extent_of(const DataView& data, const Executor& executor) {
  return executor.sum_blocks(data.rows(), rows_per_block(data.cols()), [&](Range rows) {
    Extent extent{std::vector(data.cols(), HUGE_VAL), std::vector(data.cols(), -HUGE_VAL)};
    for_dense_rows(data, rows, [&](Index, const double* row) { extent.include(row, row); });
    return extent;
  });
}

std::uint64_t hash_of(const double* row, Index cols) {
  // Each term is mixed on its own, so that the columns do not wait for each other.
  std::uint64_t hash = 0;
  for (Index j = 0; j < cols; ++j) {
    const auto bits = std::bit_cast<std::uint64_t>(row[j] + 0.0);  // adding 0 turns -0 into 0
    const std::uint64_t term = (bits ^ (bits >> 32) ^ (j << 20)) * 0x9e3779b97f4a7c15ULL;
    hash += (term ^ (term >> 29)) * (2 * j + 1);
  }
  return (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15ULL;
}

}  // namespace

double safe_scale(double magnitude) {
  if (magnitude == 0 || !std::isfinite(magnitude)) return 1;
  return std::ldexp(1.0, std::min(400 - std::ilogb(magnitude), 1000));
}

Space::Space(const DataView& data, Distance distance, const Executor& executor)
    : distance_(distance) {
  check_shape(data);
  require<DataError>(data.rows() <= kMaxRows, "the data has {} rows; expected at most {}",
                     data.rows(), kMaxRows);
  origin_.assign(data.cols(), 0.0);
  if (angular()) {
    unit_ = 0.5;  // 1 - cos = |x - y|^2 / 2 for unit vectors
    return;
  }
  const Extent extent = extent_of(data, executor);
  double magnitude = 0;
  for (Index j = 0; j < data.cols(); ++j) {
    const double low = extent.lows[j];
    const double high = extent.highs[j];
    // Numbers within a factor of two subtract exactly. Any other offset is no larger than the
    // range.
    if (low > 0 && high / 2 <= low) origin_[j] = low;
    if (high < 0 && low / 2 >= high) origin_[j] = high;
    magnitude = std::max({magnitude, high - origin_[j], origin_[j] - low});
  }
  scale_ = safe_scale(magnitude);
  unit_ = 1 / scale_;
  if (distance == Distance::sqeuclidean) second_unit_ = unit_;
}

kernels::Norm Space::norm() const {
  if (distance_ == Distance::manhattan) return kernels::Norm::manhattan;
  return distance_ == Distance::chebyshev ? kernels::Norm::chebyshev : kernels::Norm::squared;
}

Points Space::place(const DataView& data, const Executor& executor) const {
  const Index cols = std::ssize(origin_);
  check_shape(data, cols);
  Points points(data.rows(), cols);
  // The fault that is named must be the first, so it is looked for on one thread.
  std::atomic<bool> all_finite = true;
  executor.for_blocks(data.rows(), rows_per_block(cols), [&](Range rows) {
    for_dense_rows(data, rows, [&, scale = scale_](Index i, const double* from) {
      double* row = points.row(i);
      for (Index j = 0; j < cols; ++j) row[j] = (from[j] - origin_[j]) * scale;
    });
    if (!kernels::extremes_of({points.row(rows.begin), points.row(rows.end)}).finite) {
      all_finite = false;
    }
  });
  if (!all_finite) check_finite(data);
  for (Index i = 0; angular() && i < data.rows(); ++i) normalize(points.row(i), cols, i);
  return points;
}

void Space::normalize(double* row, Index cols, Index number) const {
  const auto [low, high] = std::ranges::minmax(std::span(row, cols));
  const bool centered = distance_ == Distance::correlation;
  require<DataError>(!centered || low < high,
                     "row {} is constant, so its correlation distance is undefined", number);
  require<DataError>(low != 0 || high != 0,
                     "row {} is all zeros, so its cosine distance is undefined", number);
  const double scale = safe_scale(std::max(high, -low));
  const double origin = centered ? low * scale : 0;
  for (Index j = 0; j < cols; ++j) row[j] = row[j] * scale - origin;
  const double mean = centered ? std::reduce(row, row + cols) / static_cast<double>(cols) : 0;
  for (Index j = 0; j < cols; ++j) row[j] -= mean;
  const double length = std::sqrt(std::transform_reduce(row, row + cols, row, 0.0));
  for (Index j = 0; j < cols; ++j) row[j] /= length;
}

void check_cluster_count(Index n_clusters, Index rows) {
  require<ParameterError>(n_clusters >= 1 && n_clusters <= rows,
                          "n_clusters is {}; expected 1 to the number of samples, {}", n_clusters,
                          rows);
}

double norm_of_gap(kernels::Norm norm, const double* a, const double* b, Index cols) {
  if (norm == kernels::Norm::squared) return kernels::squared_distance(a, b, cols);
  double total = 0;
  for (Index j = 0; j < cols; ++j) {
    const double gap = std::abs(a[j] - b[j]);
    total = norm == kernels::Norm::manhattan ? total + gap : std::max(total, gap);
  }
  return total;
}

std::vector<Id> drop_duplicates(Points& points) {
  const Index cols = points.cols();
  const int bits = std::min<int>(std::bit_width(static_cast<std::uint64_t>(points.rows())) + 1, 31);
  Buffer<Id> table(Index{1} << bits, -1);
  std::vector<Id> numbers(points.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    numbers[i] = static_cast<Id>(hash_of(points.row(i), cols) >> (64 - bits));
  }
  Id count = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    __builtin_prefetch(&table[numbers[std::min(i + 16, points.rows() - 1)]]);
    const double* row = points.row(i);
    Index slot = numbers[i];
    while (table[slot] >= 0 && !std::equal(row, row + cols, points.row(table[slot]))) {
      slot = (slot + 1) & (table.size() - 1);
    }
    if (table[slot] < 0) {
      if (count != i) std::copy_n(row, cols, points.row(count));
      table[slot] = count++;
    }
    numbers[i] = table[slot];
  }
  points.truncate(count);
  return numbers;
}

}  // namespace covey
