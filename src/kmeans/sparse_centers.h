#pragma once

#include <span>
#include <vector>

#include "kmeans/rows.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {

/// Dense centres with their lengths, for distances that cost in proportion to a row's entries.
class SparseCenters {
 public:
  /// Keeps a reference to `centers`.
  void prepare(MatrixView<double> centers, const Executor& executor);

  Index size() const { return centers_.rows(); }
  double squared_norm(Label center) const { return squared_norms_[center]; }

  /// The squared distance to one centre, good to about 12 digits even where the row is very near.
  template <class T>
  double distance(const SparseRow<T>& row, Label center) const;

  /// The same from the float64 product of the two, good to about 10 digits.
  template <class T>
  double distance(const SparseRow<T>& row, Label center, double dot) const {
    const double norms = row.squared_norm + squared_norms_[center];
    const double expanded = norms - 2 * dot;
    return expanded > 0x1p-16 * norms ? expanded : distance(row, center);
  }

  /// To a centre and to the next one, good to about 10 digits.
  template <class T>
  std::array<double, 2> pair_distances(const SparseRow<T>& row, Label first) const {
    const auto dots = row.dots(centers_.row(first), centers_.row(first + 1));
    return {distance(row, first, dots[0]), distance(row, first + 1, dots[1])};
  }

 private:
  MatrixView<double> centers_;
  std::vector<double> squared_norms_;
};

}  // namespace covey::kmeans
