#pragma once

#include <vector>

#include "core/executor.h"
#include "kernels/row_ops.h"
#include "kernels/row_set.h"

namespace covey::kmeans {

/// Dense rows with a frame that suits them: what each search method reads.
template <class T>
class DenseSource {
 public:
  /// The frame comes from `landmarks`, or else from a sample of the rows. A poor one costs time and
  /// never a wrong label.
  DenseSource(MatrixView<T> data, MatrixView<double> landmarks);
  DenseSource(const DenseSource& parent, std::vector<Index> chosen);

  /// Some of the rows, where `DenseSource(*this, chosen)` would give them a frame of their own.
  DenseSource in_same_frame(std::vector<Index> chosen) const;

  Index size() const { return selection_.empty() ? data_.rows() : std::ssize(selection_); }
  Index cols() const { return data_.cols(); }
  kernels::RowSet<T> rows() const {
    return {data_.data(), cols(), selection_.empty() ? nullptr : selection_.data()};
  }
  kernels::Frame<T> frame() const { return {origin_.data(), scale_}; }

  /// Writes a point's framed coordinates.
  template <class From>
  void to_frame(const From* point, float* out) const {
    for (Index j = 0; j < cols(); ++j) {
      out[j] = static_cast<float>((static_cast<double>(point[j]) - origin_[j]) * scale_);
    }
  }

  /// The nearest two of `candidates` by float64 distance. Throws if the row has no finite distance.
  kernels::TwoNearest exact_nearest(Index row, MatrixView<double> centers,
                                    std::span<const Label> candidates) const;

  void check_values() const;

 private:
  DenseSource() = default;
  template <class Point>
  void fit_frame(kernels::RowSet<Point> points, Index count);

  MatrixView<T> data_;
  std::vector<Index> selection_;
  std::vector<T> origin_;
  T scale_ = 1;
};

}  // namespace covey::kmeans
