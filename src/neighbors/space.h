#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "covey/neighbors.h"
#include "kernels/leaves.h"

namespace covey {

/// The number of a point or a cluster. Half the size of `Index`, as there are many to store.
using Id = std::int32_t;

/// Float64 rows in memory that is not zeroed first.
class Points {
 public:
  Points(Index rows, Index cols) : values_(rows * cols), rows_(rows), cols_(cols) {}

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  double* row(Index i) { return values_.data() + i * cols_; }
  const double* row(Index i) const { return values_.data() + i * cols_; }
  /// Forgets all but the first `rows` rows.
  void truncate(Index rows) { rows_ = rows; }

 private:
  Buffer<double> values_;
  Index rows_;
  Index cols_;
};

/// Coordinates in which a `Distance` is a plain norm, squares neither overflow nor underflow, and
/// means lose nothing to an offset. Shifting and scaling are exact, so no tie is made or broken.
class Space {
 public:
  /// Checks `data`, and fits the coordinates to it.
  Space(const DataView& data, Distance distance, const Executor& executor);

  /// Checks `data`, and returns its rows in these coordinates.
  Points place(const DataView& data, const Executor& executor) const;

  kernels::Norm norm() const;
  /// Whether a distance is in proportion to the root of the norm.
  bool rooted() const { return distance_ == Distance::euclidean; }
  /// A distance in the data's units, from the norm of a gap.
  double distance(double norm) const { return rescale(rooted() ? std::sqrt(norm) : norm); }
  /// The same, from a value whose root has been taken if it needs one.
  double rescale(double value) const { return value * unit_ * second_unit_; }

 private:
  bool angular() const {
    return distance_ == Distance::cosine || distance_ == Distance::correlation;
  }
  void normalize(double* row, Index cols, Index number) const;

  Distance distance_;
  std::vector<double> origin_;
  double scale_ = 1;
  double unit_ = 1;
  double second_unit_ = 1;  ///< apart, as the product of the two may be out of range
};

/// The power of two that takes `magnitude` to where sums of squares have the most room.
double safe_scale(double magnitude);

/// Throws `ParameterError` unless there can be so many clusters.
void check_cluster_count(Index n_clusters, Index rows);

/// The norm of a - b.
double norm_of_gap(kernels::Norm norm, const double* a, const double* b, Index cols);

/// Keeps the first of each set of equal rows, and returns the new number of each old row.
std::vector<Id> drop_duplicates(Points& points);

/// Calls `visit(column, value)` for each stored entry of a row.
template <class T, class Visit>
void for_each_entry(MatrixView<T> data, Index row, const Visit& visit) {
  for (Index j = 0; j < data.cols(); ++j) visit(j, static_cast<double>(data(row, j)));
}

template <class T, class Visit>
void for_each_entry(const CsrView<T>& data, Index row, const Visit& visit) {
  for (Index at = data.row_starts[row]; at < data.row_starts[row + 1]; ++at) {
    visit(Index{data.columns[at]}, static_cast<double>(data.values[at]));
  }
}

/// Rows to a block, for a pass that reads each value once.
inline Index rows_per_block(Index cols) { return divide_up(32768, cols); }

}  // namespace covey
