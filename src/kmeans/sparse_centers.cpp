#include "kmeans/sparse_centers.h"

#include "kmeans/cost.h"

namespace covey::kmeans {

void SparseCenters::prepare(MatrixView<double> centers, const Executor& executor) {
  centers_ = centers;
  squared_norms_.resize(size());
  executor.for_blocks(size(), cost::task_size(10 + centers.cols() / 4.0), [&](Range range) {
    for (Index c = range.begin; c < range.end; ++c) {
      squared_norms_[c] = kernels::squared_norm(centers.row(c), centers.cols());
    }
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
    if (begin < end) stored += kernels::squared_norm(point + begin, end - begin);
  };
  Index next = 0;
  for (const std::int32_t column : std::span(row.columns, row.values.size())) {
    add_gap(std::exchange(next, column + 1), column);
  }
  add_gap(next, centers_.cols());
  return stored;
}

template double SparseCenters::distance(const SparseRow<float>&, Label) const;
template double SparseCenters::distance(const SparseRow<double>&, Label) const;

}  // namespace covey::kmeans
