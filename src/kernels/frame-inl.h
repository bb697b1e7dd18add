#if defined(COVEY_KERNELS_FRAME_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_FRAME_INL_H
#undef COVEY_KERNELS_FRAME_INL_H
#else
#define COVEY_KERNELS_FRAME_INL_H
#endif

#include <algorithm>

#include "kernels/row_set.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vec<T> load_framed_native(const T* row, Frame<T> frame, Index col, Index count) {
  if (count >= kLanes<T>) {
    return (load(row + col) - load(frame.origin + col)) * broadcast(frame.scale);
  }
  const Tag<T> tag;
  return (load_first(tag, row + col, count) - load_first(tag, frame.origin + col, count)) *
         broadcast(frame.scale);
}

/// Up to `count` framed coordinates from column `col` on, as floats, then zeros.
HWY_INLINE Vec<float> load_framed(const float* row, Frame<float> frame, Index col, Index count) {
  return load_framed_native(row, frame, col, count);
}

HWY_INLINE Vec<float> load_framed(const double* row, Frame<double> frame, Index col, Index count) {
  const hn::Rebind<float, Tag<double>> half;
  const auto lower = hn::DemoteTo(half, load_framed_native(row, frame, col, count));
#if HWY_TARGET == HWY_SCALAR
  return lower;
#else
  constexpr Index kHalf = kLanes<double>;
  if (count <= kHalf) return hn::ZeroExtendVector(Tag<float>(), lower);
  const auto upper = hn::DemoteTo(half, load_framed_native(row, frame, col + kHalf, count - kHalf));
  return hn::Combine(Tag<float>(), upper, lower);
#endif
}

/// How many rows ahead to prefetch, so that a few kilobytes are under way.
template <class T>
HWY_INLINE Index rows_ahead(Index cols) {
  return 1 + 4096 / std::max<Index>(cols * sizeof(T), 192);
}

/// Starts loading what `load_framed` would read.
template <class T>
HWY_INLINE void prefetch_vector(const T* values, Index count = kLanes<float>) {
  __builtin_prefetch(values);
  if (sizeof(T) * kLanes<float> > 64 && count > 8) __builtin_prefetch(values + 8);
}

/// Starts loading a row that the hardware's prefetcher would not foresee.
template <class T>
HWY_INLINE void prefetch_row(const T* row, Index cols) {
  constexpr Index kLine = 64 / sizeof(T);
  constexpr Index kMostLines = 16;
  for (Index j = 0; j < std::min(cols, kMostLines * kLine); j += kLine) __builtin_prefetch(row + j);
  __builtin_prefetch(row + cols - 1);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
