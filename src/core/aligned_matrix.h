#pragma once

#include "core/buffer.h"

namespace covey {

/// A zeroed matrix in aligned memory. With rows of whole vectors, no load straddles two cache
/// lines.
template <class T>
class AlignedMatrix {
 public:
  AlignedMatrix() = default;
  AlignedMatrix(Index rows, Index cols) : values_(rows * cols, T{}), rows_(rows), cols_(cols) {}

  /// A copy with `rows` rows, which is at least as many as this has.
  AlignedMatrix extended(Index rows) const {
    AlignedMatrix copy(rows, cols_);
    std::ranges::copy(values_, copy.values_.begin());
    return copy;
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  T* row(Index i) { return values_.data() + i * cols_; }
  const T* row(Index i) const { return values_.data() + i * cols_; }
  MatrixSpan<T> span() { return {values_.data(), rows_, cols_}; }
  operator MatrixView<T>() const { return {values_.data(), rows_, cols_}; }

 private:
  Buffer<T> values_;
  Index rows_ = 0;
  Index cols_ = 0;
};

}  // namespace covey
