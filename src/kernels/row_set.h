#pragma once

#include "covey/matrix.h"

namespace covey::kernels {

/// The rows of a dense matrix, or a selection of them in any order.
template <class T>
struct RowSet {
  const T* data = nullptr;
  Index cols = 0;
  const Index* selection = nullptr;

  const T* row(Index i) const { return data + (selection == nullptr ? i : selection[i]) * cols; }
};

/// The coordinates (x - origin) * scale, in which offsets and units cost float32 no accuracy.
/// The scale is a power of two, so the only error is one float32 rounding of each coordinate.
template <class T>
struct Frame {
  const T* origin = nullptr;
  T scale = 1;
};

}  // namespace covey::kernels
