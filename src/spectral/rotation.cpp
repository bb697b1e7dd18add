#include "spectral/rotation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "covey/random.h"
#include "neighbors/space.h"
#include "spectral/small_algebra.h"

namespace covey {
namespace {

constexpr int kMostRotations = 50;

double dot(const double* a, const double* b, Index count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

/// For each row, the row of `axes` along which it reaches farthest: either way, if `unsigned_axes`.
std::vector<Label> nearest_axes(const Matrix<double>& rows, const Matrix<double>& axes,
                                bool unsigned_axes, const Executor& executor) {
  std::vector<Label> labels(rows.rows());
  executor.for_blocks(rows.rows(), rows_per_block(axes.size()), [&](Range range) {
    std::vector<double> reach(axes.rows());
    for (Index i = range.begin; i < range.end; ++i) {
      for (Index c = 0; c < axes.rows(); ++c) {
        const double value = dot(rows.row(i), axes.row(c), rows.cols());
        reach[c] = unsigned_axes ? std::abs(value) : value;
      }
      labels[i] = static_cast<Label>(std::ranges::max_element(reach) - reach.begin());
    }
  });
  return labels;
}

}  // namespace

void normalize_rows(Matrix<double>& rows) {
  for (Index i = 0; i < rows.rows(); ++i) {
    const double length = std::sqrt(dot(rows.row(i), rows.row(i), rows.cols()));
    for (Index j = 0; j < rows.cols() && length > 0; ++j) rows(i, j) /= length;
  }
}

std::vector<Label> labels_by_qr(const Matrix<double>& embedding, const Executor& executor) {
  const Index k = embedding.cols();
  Matrix<double> rest = embedding;
  Matrix<double> pivots(k, k);
  std::vector<double> lengths(embedding.rows());
  std::vector<double> direction(k);
  for (Index c = 0; c < k; ++c) {
    executor.for_blocks(rest.rows(), rows_per_block(k), [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        const double along = dot(rest.row(i), direction.data(), k);
        for (Index j = 0; j < k; ++j) rest(i, j) -= along * direction[j];
        lengths[i] = dot(rest.row(i), rest.row(i), k);
      }
    });
    const Index pivot = std::ranges::max_element(lengths) - lengths.begin();
    if (lengths[pivot] == 0) break;
    std::copy_n(embedding.row(pivot), k, pivots.row(c));
    for (Index j = 0; j < k; ++j) direction[j] = rest(pivot, j) / std::sqrt(lengths[pivot]);
  }
  return nearest_axes(embedding, nearest_rotation(pivots), true, executor);
}

std::vector<Label> labels_by_discretizing(Matrix<double> embedding, std::uint64_t seed,
                                          const Executor& executor) {
  const Index n = embedding.rows();
  const Index k = embedding.cols();
  std::vector<double> squares(k);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < k; ++j) squares[j] += embedding(i, j) * embedding(i, j);
  }
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < k; ++j) embedding(i, j) /= std::sqrt(squares[j]);
  }
  normalize_rows(embedding);

  // The first axes are rows: one at random, then each time the one most nearly at right angles.
  Matrix<double> axes(k, k);
  std::vector<double> overlaps(n);
  Index next = Random(seed).below(n);
  for (Index c = 0; c < k; ++c) {
    std::copy_n(embedding.row(next), k, axes.row(c));
    for (Index i = 0; i < n; ++i) overlaps[i] += std::abs(dot(embedding.row(i), axes.row(c), k));
    next = std::ranges::min_element(overlaps) - overlaps.begin();
  }
  std::vector<Label> labels = nearest_axes(embedding, axes, false, executor);
  for (int round = 0; round < kMostRotations; ++round) {
    Matrix<double> sums(k, k);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < k; ++j) sums(labels[i], j) += embedding(i, j);
    }
    std::vector<Label> better = nearest_axes(embedding, nearest_rotation(sums), false, executor);
    if (better == labels) break;
    labels = std::move(better);
  }
  return labels;
}

}  // namespace covey
