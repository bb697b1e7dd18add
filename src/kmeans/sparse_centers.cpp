#include "kmeans/sparse_centers.h"

#include <cmath>

#include "kernels/sparse_dots.h"
#include "kernels/transpose.h"
#include "kmeans/cost.h"

namespace covey::kmeans {

void SparseCenters::prepare(const Centers& centers, bool transposed, const Executor& executor) {
  centers_ = centers;
  const Index k = centers.rows();
  const Index cols = centers.cols();
  origin_.resize(cols);
  squared_norms_.resize(k);
  executor.for_blocks(k, cost::task_size(cost::exact_pair(cols)), [&](Range range) {
    for (Index c = range.begin; c < range.end; ++c) {
      squared_norms_[c] = kernels::squared_distance(centers.row(c), origin_.data(), cols);
    }
  });
  if (!transposed) return;
  const Index width = kernels::sparse_table_width(k);
  if (storage_.size() < cols * width) storage_ = Buffer<double>(cols * width);
  columns_ = {storage_.data(), cols, width};
  executor.for_blocks(cols, cost::task_size(0.7 * width, 64), [&](Range range) {
    if (k == 2) {  // too few to transpose in registers
      double* pairs = columns_.row(0);
      for (Index j = range.begin; j < range.end; ++j) {
        pairs[2 * j] = centers(0, j);
        pairs[2 * j + 1] = centers(1, j);
      }
      return;
    }
    if (k < width) std::fill(columns_.row(range.begin), columns_.row(range.end), 0);
    kernels::transpose(centers.data() + range.begin, cols, k, range.size(),
                       columns_.row(range.begin), width);
  });
}

template <class T>
double SparseCenters::distance(const SparseRow<T>& row, Label center) const {
  const double* point = centers_.row(center);
  // Two chains of each sum, since one would wait on its own additions.
  double stored_sums[2] = {};
  double covered_sums[2] = {};
  const auto add = [&](Index at, Index chain) {
    const double coordinate = point[row.columns[at]];
    stored_sums[chain] += (row.values[at] - coordinate) * (row.values[at] - coordinate);
    covered_sums[chain] += coordinate * coordinate;
  };
  const Index count = std::ssize(row.values);
  for (Index at = 0; at + 1 < count; at += 2) {
    add(at, 0);
    add(at + 1, 1);
  }
  if (count % 2 != 0) add(count - 1, 0);
  double stored = stored_sums[0] + stored_sums[1];
  const double covered = covered_sums[0] + covered_sums[1];
  const double total = stored + (squared_norms_[center] - covered);
  if (total > 0x1p-10 * squared_norms_[center]) return total;
  // The subtraction has cancelled, so sum over the columns that the row lacks.
  const auto add_gap = [&](Index begin, Index end) {
    if (begin < end)
      stored += kernels::squared_distance(point + begin, origin_.data(), end - begin);
  };
  Index next = 0;
  for (const std::int32_t column : std::span(row.columns, row.values.size())) {
    add_gap(std::exchange(next, column + 1), column);
  }
  add_gap(next, centers_.cols());
  return stored;
}

template <class T>
void SparseCenters::distances(const SparseRow<T>& row, double* out) const {
  kernels::sparse_dots(row.values, row.columns, columns_, out);
  for (Label c = 0; c < centers_.rows(); ++c) {
    const double norms = row.squared_norm + squared_norms_[c];
    out[c] = norms - 2 * out[c];
    if (!(out[c] > 0x1p-16 * norms)) out[c] = distance(row, c);
  }
}

template <class T>
TwoNearest SparseCenters::two_nearest(const SparseRow<T>& row, double* scratch) const {
  const auto lowest_two = [&] {
    TwoNearest found{-1, -1, HUGE_VAL, HUGE_VAL};
    for (Label c = 0; c < centers_.rows(); ++c) found.offer(c, scratch[c]);
    if (found.first < 0) fail_out_of_range();
    return found;
  };
  distances(row, scratch);
  const TwoNearest found = lowest_two();
  // Twice the relative error of `distances`: 2^16 times that of its sums.
  const double limit =
      found.first_distance * (1 + 0x1p-35 * static_cast<double>(row.values.size() + 64));
  if (found.second_distance > limit) return found;
  for (Label c = 0; c < centers_.rows(); ++c) {
    if (scratch[c] <= limit) scratch[c] = distance(row, c);
  }
  return lowest_two();
}

template double SparseCenters::distance(const SparseRow<float>&, Label) const;
template double SparseCenters::distance(const SparseRow<double>&, Label) const;
template void SparseCenters::distances(const SparseRow<float>&, double*) const;
template void SparseCenters::distances(const SparseRow<double>&, double*) const;
template TwoNearest SparseCenters::two_nearest(const SparseRow<float>&, double*) const;
template TwoNearest SparseCenters::two_nearest(const SparseRow<double>&, double*) const;

}  // namespace covey::kmeans
