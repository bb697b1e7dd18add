#include "kernels/row_ops.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_ops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class T>
double squared_distance(const T* row, const double* point, Index cols) {
  Vec<double> sum = broadcast(0.0);
  Index j = 0;
  for (; j + kLanes<double> <= cols; j += kLanes<double>) {
    const auto gap = load_as_double(row + j) - load(point + j);
    sum = hn::MulAdd(gap, gap, sum);
  }
  const auto gap = load_as_double(row + j, cols - j) - load_as_double(point + j, cols - j);
  return sum_of_lanes(hn::MulAdd(gap, gap, sum));
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
double squared_distance(const T* row, const double* point, Index cols) {
  return COVEY_DISPATCH(squared_distance<T>)(row, point, cols);
}

template double squared_distance(const float*, const double*, Index);
template double squared_distance(const double*, const double*, Index);

}  // namespace covey::kernels
#endif
