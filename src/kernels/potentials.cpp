#include "kernels/potentials.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/potentials.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Unlike Min, this ignores a NaN distance on every target.
HWY_INLINE Vec<float> lowered(const float* distances, const float* closest) {
  return hn::IfThenElse(hn::Lt(load(distances), load(closest)), load(distances), load(closest));
}

void lower_closest(const float* distances, float* closest) {
  for (Index i = 0; i < kBlockRows; i += kLanes<float>) {
    store(lowered(distances + i, closest + i), closest + i);
  }
}

void potentials(const float* table, Index n_candidates, const float* closest, const float* weights,
                float* sums) {
  for (Index c = 0; c < n_candidates; ++c) {
    Vec<float> sum = broadcast(0.0F);
    for (Index i = 0; i < kBlockRows; i += kLanes<float>) {
      sum = hn::MulAdd(lowered(table + c * kBlockRows + i, closest + i), load(weights + i), sum);
    }
    sums[c] = sum_of_lanes(sum);
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void lower_closest(const float* distances, float* closest) {
  COVEY_DISPATCH(lower_closest)(distances, closest);
}

void potentials(const float* table, Index n_candidates, const float* closest, const float* weights,
                float* sums) {
  COVEY_DISPATCH(potentials)(table, n_candidates, closest, weights, sums);
}

}  // namespace covey::kernels
#endif
