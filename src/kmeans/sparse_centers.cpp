#include "kmeans/sparse_centers.h"

#include <cmath>

#include "kernels/sparse_dots.h"
#include "kmeans/cost.h"

namespace covey::kmeans {

void SparseCenters::prepare(const Centers& centers, bool transposed, const Executor& executor) {
  centers_ = centers;
  const Index k = centers.rows();
  const Index cols = centers.cols();
  const std::vector<double> origin(cols);
  squared_norms_.resize(k);
  executor.for_blocks(k, cost::task_size(cost::exact_pair(cols)), [&](Range range) {
    for (Index c = range.begin; c < range.end; ++c) {
      squared_norms_[c] = kernels::squared_distance(centers.row(c), origin.data(), cols);
    }
  });
  if (!transposed) return;
  const Index width = kernels::sparse_table_width(k);
  if (storage_.size() < cols * width) storage_ = Buffer<double>(cols * width);
  columns_ = {storage_.data(), cols, width};
  executor.for_blocks(cols, cost::task_size(2.0 * width, 8), [&](Range range) {
    for (Index j = range.begin; j < range.end; ++j) {
      double* column = columns_.row(j);
      for (Index c = 0; c < k; ++c) column[c] = centers(c, j);
      std::fill(column + k, column + width, 0);
    }
  });
}

template <class T>
double SparseCenters::distance(const SparseRow<T>& row, Label center) const {
  const double* point = centers_.row(center);
  double stored = 0;
  double covered = 0;
  for (Index at = 0; at < std::ssize(row.values); ++at) {
    const double coordinate = point[row.columns[at]];
    stored += (row.values[at] - coordinate) * (row.values[at] - coordinate);
    covered += coordinate * coordinate;
  }
  const double total = stored + (squared_norms_[center] - covered);
  if (total > 0x1p-10 * squared_norms_[center]) return total;
  // The subtraction has cancelled, so sum over the columns that the row lacks.
  for (Index j = 0, at = 0; j < centers_.cols(); ++j) {
    if (at < std::ssize(row.values) && row.columns[at] == j) {
      ++at;
    } else {
      stored += point[j] * point[j];
    }
  }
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
