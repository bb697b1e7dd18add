#pragma once

#include "kmeans/sparse_centers.h"
#include "kmeans/sparse_table.h"

namespace covey::kmeans {

/// Finds the nearest centres of sparse rows by float32 products, and settles near ties in float64.
/// From call to call it passes over the rows whose lead the centres cannot have used up.
template <class T>
class SparseSearch {
 public:
  SparseSearch(const SparseSelection<T>& rows, const Executor& executor)
      : rows_(rows), executor_(executor), nearest_(rows.size()), leads_(rows.size()) {}

  /// Returns the number of rows that it had to search.
  Index assign(const Centers& centers, Label* labels, MoveLog* log);
  void two_nearest(const Centers& centers, FunctionRef<void(Range, const TwoNearest*)> use);

 private:
  /// Returns, for each cluster, the most that the lead of its rows has fallen since the last call.
  /// Returns nothing if that is not known.
  std::vector<double> prepare(const Centers& centers);
  /// Also records the row's nearest centre and its lead.
  TwoNearest search(Index i, const SparseRow<T>& row, float* dots);

  const SparseSelection<T>& rows_;
  const Executor& executor_;
  SparseCenters centers_;
  SparseTable<float> table_;
  Buffer<Label> nearest_;
  /// Every other centre is at least so much farther from a row than its nearest.
  Buffer<double> leads_;
};

}  // namespace covey::kmeans
