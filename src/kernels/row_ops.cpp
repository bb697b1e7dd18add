#include "kernels/row_ops.h"

#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_ops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/frame-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class T>
HWY_INLINE double squared_distance(const T* row, const double* point, Index cols) {
  constexpr Index kStep = kLanes<double>;
  const auto add_square = [](Vec<double> gap, Vec<double> sum)
                              HWY_ATTR { return hn::MulAdd(gap, gap, sum); };
  Vec<double> sum = broadcast(0.0);
  Index j = 0;
  if (cols >= 4 * kStep) {
    Vec<double> sums[4] = {sum, sum, sum, sum};
    for (; j + 4 * kStep <= cols; j += 4 * kStep) {
      COVEY_UNROLL
      for (Index v = 0; v < 4; ++v) {
        const Index at = j + v * kStep;
        sums[v] = add_square(load_as_double(row + at) - load(point + at), sums[v]);
      }
    }
    sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  for (; j + kStep <= cols; j += kStep) {
    sum = add_square(load_as_double(row + j) - load(point + j), sum);
  }
  if (j < cols) {
    sum = add_square(load_as_double(row + j, cols - j) - load_as_double(point + j, cols - j), sum);
  }
  return sum_of_lanes(sum);
}

double squared_norm(const double* point, Index cols) {
  constexpr Index kStep = kLanes<double>;
  Vec<double> sums[4] = {broadcast(0.0), broadcast(0.0), broadcast(0.0), broadcast(0.0)};
  Index j = 0;
  for (; j + 4 * kStep <= cols; j += 4 * kStep) {
    COVEY_UNROLL
    for (Index v = 0; v < 4; ++v) {
      const Vec<double> value = load(point + j + v * kStep);
      sums[v] = hn::MulAdd(value, value, sums[v]);
    }
  }
  double total = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; j < cols; ++j) total += point[j] * point[j];
  return total;
}

template <class T>
void labeled_distances(RowSet<T> rows, Range range, MatrixView<double> centers, const Label* labels,
                       double* out) {
  const Index ahead = rows_ahead<T>(rows.cols);
  for (Index i = range.begin; i < range.end; ++i) {
    if (rows.selection != nullptr && i + ahead < range.end) {
      prefetch_row(rows.row(i + ahead), rows.cols);
    }
    const Label label = labels[i - range.begin];
    out[i - range.begin] = squared_distance(rows.row(i), centers.row(label), rows.cols);
  }
}

template <class T>
TwoNearest two_nearest(const T* row, MatrixView<double> centers,
                       std::span<const Label> candidates) {
  TwoNearest found{-1, -1, HUGE_VAL, HUGE_VAL};
  for (const Label center : candidates) {
    found.offer(center, squared_distance(row, centers.row(center), centers.cols()));
  }
  return found;
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
double squared_distance(const T* row, const double* point, Index cols) {
  return COVEY_DISPATCH(squared_distance<T>)(row, point, cols);
}

double squared_norm(const double* point, Index cols) {
  return COVEY_DISPATCH(squared_norm)(point, cols);
}

template <class T>
void labeled_distances(RowSet<T> rows, Range range, MatrixView<double> centers, const Label* labels,
                       double* out) {
  COVEY_DISPATCH(labeled_distances<T>)(rows, range, centers, labels, out);
}

template <class T>
TwoNearest two_nearest(const T* row, MatrixView<double> centers,
                       std::span<const Label> candidates) {
  return COVEY_DISPATCH(two_nearest<T>)(row, centers, candidates);
}

template double squared_distance(const float*, const double*, Index);
template double squared_distance(const double*, const double*, Index);
template void labeled_distances(RowSet<float>, Range, MatrixView<double>, const Label*, double*);
template void labeled_distances(RowSet<double>, Range, MatrixView<double>, const Label*, double*);
template TwoNearest two_nearest(const float*, MatrixView<double>, std::span<const Label>);
template TwoNearest two_nearest(const double*, MatrixView<double>, std::span<const Label>);

}  // namespace covey::kernels
#endif
