#include "kernels/column_sums.h"

#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/column_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class T>
void column_sums(MatrixView<T> rows, const double* shift, ColumnSums& sums) {
  for (Index j = 0; j < rows.cols(); j += kLanes<double>) {
    const Index width = HWY_MIN(kLanes<double>, rows.cols() - j);
    const Vec<double> origin = load_as_double(shift + j, width);
    Vec<double> count = broadcast(0.0), gaps = count, squares = count;
    Vec<double> min = broadcast(HUGE_VAL), max = broadcast(-HUGE_VAL);
    for (Index i = 0; i < rows.rows(); ++i) {
      const Vec<double> value = load_as_double(rows.row(i) + j, width);
      const auto present = hn::Eq(value, value);
      const Vec<double> gap = hn::IfThenElseZero(present, value - origin);
      count += hn::IfThenElseZero(present, broadcast(1.0));
      gaps += gap;
      squares += gap * gap;
      min = hn::IfThenElse(value < min, value, min);
      max = hn::IfThenElse(value > max, value, max);
    }
    store(count, &sums.count[j]);
    store(gaps, &sums.gaps[j]);
    store(squares, &sums.squares[j]);
    store(min, &sums.min[j]);
    store(max, &sums.max[j]);
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
ColumnSums column_sums(MatrixView<T> rows, const double* shift) {
  constexpr Index kWidestVector = 8;
  const std::vector<double> zeros(rows.cols() + kWidestVector);
  ColumnSums sums{zeros, zeros, zeros, zeros, zeros};
  COVEY_DISPATCH(column_sums<T>)(rows, shift, sums);
  return sums;
}

template ColumnSums column_sums(MatrixView<float>, const double*);
template ColumnSums column_sums(MatrixView<double>, const double*);

}  // namespace covey::kernels
#endif
