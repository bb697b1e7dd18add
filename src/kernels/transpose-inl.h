#if defined(COVEY_KERNELS_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_TRANSPOSE_INL_H
#undef COVEY_KERNELS_TRANSPOSE_INL_H
#else
#define COVEY_KERNELS_TRANSPOSE_INL_H
#endif

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Transposes a square of vectors in registers: each round moves one bit of the lane number into
/// the vector number. Of fewer vectors than lanes, the short rows are left end to end.
template <class T, Index kSide>
HWY_INLINE void transpose([[maybe_unused]] Vec<T> (&square)[kSide]) {
#if HWY_TARGET != HWY_SCALAR
  COVEY_UNROLL
  for (Index round = 1; round < kLanes<T>; round *= 2) {
    Vec<T> next[kSide];
    COVEY_UNROLL
    for (Index i = 0; i < kSide / 2; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), square[2 * i + 1], square[2 * i]);
      next[i + kSide / 2] = hn::ConcatOdd(Tag<T>(), square[2 * i + 1], square[2 * i]);
    }
    COVEY_UNROLL
    for (Index i = 0; i < kSide; ++i) square[i] = next[i];
  }
#endif
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
