#pragma once

#include <span>
#include <vector>

#include "kmeans/rows.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {

/// Dense centres, laid out for distances that cost in proportion to a sparse row's entries.
class SparseCenters {
 public:
  /// Keeps a reference to `centers`. Without `transposed`, only `distance` may be used.
  void prepare(const Centers& centers, bool transposed, const Executor& executor);

  /// The size of the array that `distances` and `two_nearest` work in.
  Index padded_count() const { return columns_.cols(); }

  /// The squared distance to one centre, good to about 12 digits even where the row is very near.
  template <class T>
  double distance(const SparseRow<T>& row, Label center) const;

  /// The squared distances to all centres, good to about 10 digits.
  template <class T>
  void distances(const SparseRow<T>& row, double* out) const;

  /// The nearest by `distance`, and the runner-up.
  template <class T>
  TwoNearest two_nearest(const SparseRow<T>& row, double* scratch) const;

 private:
  MatrixView<double> centers_;
  std::vector<double> origin_;
  std::vector<double> squared_norms_;
  Buffer<double> storage_;
  MatrixSpan<double> columns_;
};

}  // namespace covey::kmeans
