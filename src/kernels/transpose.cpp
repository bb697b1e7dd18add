#include "kernels/transpose.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Transposes a square of vectors, by as many unshuffles as a lane's number has bits.
template <class T>
HWY_INLINE void transpose_square([[maybe_unused]] Vec<T> (&square)[kLanes<T>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr Index kHalf = kLanes<T> / 2;
  COVEY_UNROLL
  for (Index step = 1; step < kLanes<T>; step *= 2) {
    Vec<T> next[kLanes<T>];
    COVEY_UNROLL
    for (Index i = 0; i < kHalf; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), square[2 * i + 1], square[2 * i]);
      next[i + kHalf] = hn::ConcatOdd(Tag<T>(), square[2 * i + 1], square[2 * i]);
    }
    COVEY_UNROLL
    for (Index i = 0; i < kLanes<T>; ++i) square[i] = next[i];
  }
#endif
}

/// Loads up to a square from `from`, with zeros beyond its rows and columns, and transposes it.
template <class T>
HWY_INLINE void load_transposed(const T* from, Index stride, Index rows, Index cols,
                                Vec<T> (&square)[kLanes<T>]) {
  COVEY_UNROLL
  for (Index i = 0; i < kLanes<T>; ++i) {
    square[i] = i < rows ? load_first(Tag<T>(), from + i * stride, cols) : broadcast<T>(0);
  }
  transpose_square<T>(square);
}

template <class T>
void transpose(const T* from, Index from_stride, Index rows, Index cols, T* to, Index to_stride) {
  for (Index i = 0; i < rows; i += kLanes<T>) {
    const Index height = std::min(kLanes<T>, rows - i);
    for (Index j = 0; j < cols; j += kLanes<T>) {
      const Index width = std::min(kLanes<T>, cols - j);
      Vec<T> square[kLanes<T>];
      load_transposed(from + i * from_stride + j, from_stride, height, width, square);
      COVEY_UNROLL
      for (Index c = 0; c < kLanes<T>; ++c) {
        if (c >= width) break;
        T* target = to + (j + c) * to_stride + i;
        if (height == kLanes<T>) {
          store(square[c], target);
        } else {
          store_first(Tag<T>(), square[c], target, height);
        }
      }
    }
  }
}

/// The hardware does not see that squares taken across rows add up to a sequential read.
template <class T>
HWY_INLINE void prefetch_square(const T* from, Index bytes_ahead) {
  const auto address = reinterpret_cast<std::uintptr_t>(from) + bytes_ahead;
  COVEY_UNROLL
  for (Index at = 0; at < kLanes<T> * Index{sizeof(Vec<T>)}; at += 64) {
    hwy::Prefetch(
        reinterpret_cast<const char*>(address + at));  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Gives `take(column, first_row, values)` the whole vectors of rows of `kCols` columns, and
/// returns the number of those rows.
template <int kCols, class T, class Take>
HWY_INLINE Index deinterleave(MatrixView<T> rows, const Take& take) {
  Index i = 0;
  for (; i + kLanes<T> <= rows.rows(); i += kLanes<T>) {
    Vec<T> v[4];
    if constexpr (kCols == 1) v[0] = load(rows.row(i));
    if constexpr (kCols == 2) hn::LoadInterleaved2(Tag<T>(), rows.row(i), v[0], v[1]);
    if constexpr (kCols == 3) hn::LoadInterleaved3(Tag<T>(), rows.row(i), v[0], v[1], v[2]);
    if constexpr (kCols == 4) hn::LoadInterleaved4(Tag<T>(), rows.row(i), v[0], v[1], v[2], v[3]);
    COVEY_UNROLL
    for (int c = 0; c < kCols; ++c) take(c, i, v[c]);
  }
  return i;
}

template <class T>
HWY_FLATTEN bool load_columns(MatrixView<T> rows, const T* origin, MatrixSpan<T> columns) {
  const Index d = rows.cols();
  auto missing = hn::FirstN(Tag<T>(), 0);
  const auto take = [&missing, origin, columns](Index c, Index i, Vec<T> values) HWY_ATTR {
    missing = hn::Or(missing, hn::IsNaN(values));
    store(origin ? values - broadcast(origin[c]) : values, columns.row(c) + i);
  };
  Index i = d == 1   ? deinterleave<1>(rows, take)
            : d == 2 ? deinterleave<2>(rows, take)
            : d == 3 ? deinterleave<3>(rows, take)
            : d == 4 ? deinterleave<4>(rows, take)
                     : 0;
  const Index bytes_ahead = std::max<Index>(4096, kLanes<T> * d * sizeof(T));
  for (; i < rows.rows(); i += kLanes<T>) {
    for (Index j = 0; j < d; j += kLanes<T>) {
      prefetch_square(rows.row(i), bytes_ahead + j * sizeof(Vec<T>));
      const Index width = std::min(kLanes<T>, d - j);
      Vec<T> square[kLanes<T>];
      load_transposed(rows.row(i) + j, d, rows.rows() - i, width, square);
      COVEY_UNROLL
      for (Index c = 0; c < kLanes<T>; ++c) {
        if (c >= width) break;
        take(j + c, i, square[c]);
      }
    }
  }
  const Index filled = round_up(rows.rows(), kLanes<T>);
  for (Index j = 0; j < rows.cols(); ++j) {
    std::fill(columns.row(j) + filled, columns.row(j) + table_width(rows.rows()), T{0});
  }
  return !hn::AllFalse(Tag<T>(), missing);
}

template <class T>
bool load_rows(MatrixView<T> rows, MatrixSpan<T> padded) {
  auto missing = hn::FirstN(Tag<T>(), 0);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < padded.cols(); j += kLanes<T>) {
      const Index width = std::clamp<Index>(rows.cols() - j, 0, kLanes<T>);
      const auto values = load_first(Tag<T>(), rows.row(i) + std::min(j, rows.cols()), width);
      missing = hn::Or(missing, hn::IsNaN(values));
      store(values, padded.row(i) + j);
    }
  }
  return !hn::AllFalse(Tag<T>(), missing);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void transpose(const T* from, Index from_stride, Index rows, Index cols, T* to, Index to_stride) {
  COVEY_DISPATCH(transpose<T>)(from, from_stride, rows, cols, to, to_stride);
}

template <class T>
bool load_columns(MatrixView<T> rows, const T* origin, MatrixSpan<T> columns) {
  return COVEY_DISPATCH(load_columns<T>)(rows, origin, columns);
}

template <class T>
bool load_rows(MatrixView<T> rows, MatrixSpan<T> padded) {
  return COVEY_DISPATCH(load_rows<T>)(rows, padded);
}

template void transpose(const float*, Index, Index, Index, float*, Index);
template void transpose(const double*, Index, Index, Index, double*, Index);
template bool load_columns(MatrixView<float>, const float*, MatrixSpan<float>);
template bool load_columns(MatrixView<double>, const double*, MatrixSpan<double>);
template bool load_rows(MatrixView<float>, MatrixSpan<float>);
template bool load_rows(MatrixView<double>, MatrixSpan<double>);

}  // namespace covey::kernels
#endif
