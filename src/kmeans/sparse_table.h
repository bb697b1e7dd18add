#pragma once

#include "kernels/sparse_dots.h"
#include "kmeans/cost.h"
#include "kmeans/rows.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {

/// Points, transposed and rounded to `Real`, so that one entry of a sparse row meets them all.
template <class Real>
class SparseTable {
 public:
  /// The size of the array that `dots` writes.
  Index width() const { return columns_.cols(); }

  /// A table that has to change its shape is left with zeros.
  void resize(Index count, Index cols) {
    count_ = count;
    const Index width = kernels::sparse_table_width<Real>(count);
    if (width == columns_.cols()) return;
    columns_ = {};
    columns_ = AlignedMatrix<Real>(cols, width);
  }

  /// Returns how far each point's rounded copy has moved: squared, and to 3 digits.
  std::vector<double> fill(MatrixView<double> points, const Executor& executor) {
    resize(points.rows(), points.cols());
    const Index span = std::min<Index>(8192, cost::task_size(0.5 * width(), 256));
    Matrix<double> parts(divide_up(points.cols(), span), count_);
    executor.for_blocks(points.cols(), span, [&](Range cols) {
      kernels::update_table(points, cols, columns_.span(), parts.row(cols.begin / span));
    });
    std::vector<double> shifts(count_);
    for (Index part = 0; part < parts.rows(); ++part) {
      for (Index p = 0; p < count_; ++p) shifts[p] += parts(part, p);
    }
    return shifts;
  }

  Real& at(Index point, Index col) { return columns_.row(col)[point]; }

  template <class T>
  void dots(const SparseRow<T>& row, Real* out) const {
    kernels::sparse_dots<Real>(row.values, row.columns, columns_, count_, out);
  }

 private:
  AlignedMatrix<Real> columns_;
  Index count_ = 0;
};

/// Whether float32 can take the product of two points whose squared lengths have this sum.
constexpr bool suits_float(double squared_norms) {
  return squared_norms > 0x1p-100 && squared_norms < 0x1p120;
}

}  // namespace covey::kmeans
