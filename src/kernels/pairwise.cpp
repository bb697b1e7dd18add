#include "kernels/pairwise.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pairwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Takes the points from `first` on in tiles of kVectors, and what is left in smaller ones. Adds
/// 0 x distance to `poison`, which thus turns NaN if any is not finite.
template <int kVectors, class T>
HWY_INLINE void pairwise_tiles(MatrixView<T> rows, MatrixView<T> columns, Index first, T unit,
                               T* out, Vec<T>& poison) {
  constexpr int kRows = 4;
  constexpr Index kStep = kLanes<T>;
  const Index width = columns.cols();
  for (; first + kVectors * kStep <= width; first += kVectors * kStep) {
    for (Index i = 0; i < rows.rows(); i += kRows) {
      Index row[kRows];
      Vec<T> sums[kRows][kVectors];
      COVEY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        row[r] = std::min(i + r, rows.rows() - 1);
        COVEY_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[r][v] = broadcast(T{0});
      }
      for (Index j = 0; j < rows.cols(); ++j) {
        COVEY_UNROLL
        for (int r = 0; r < kRows; ++r) {
          COVEY_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            const auto gap = broadcast(rows(row[r], j)) - load(columns.row(j) + first + v * kStep);
            sums[r][v] = hn::MulAdd(gap, gap, sums[r][v]);
          }
        }
      }
      COVEY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        COVEY_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const auto distance = hn::Sqrt(sums[r][v]) * broadcast(unit);
          store(distance, out + row[r] * width + first + v * kStep);
          poison = hn::MulAdd(distance, broadcast(T{0}), poison);
        }
      }
    }
  }
  if constexpr (kVectors > 1) pairwise_tiles<kVectors / 2>(rows, columns, first, unit, out, poison);
}

template <class T>
bool pairwise_distances(MatrixView<T> rows, MatrixView<T> columns, T unit, T* out) {
  Vec<T> poison = broadcast(T{0});
  pairwise_tiles<kRegisters / 8>(rows, columns, 0, unit, out, poison);
  return sum_of_lanes(poison) == 0;
}

template <class T>
void add_rows_by_label(MatrixView<T> table, const Label* labels, MatrixSpan<double> totals) {
  for (Index i = 0; i < table.rows(); ++i) {
    const T* values = table.row(i);
    double* total = totals.row(labels[i]);
    Index j = 0;
    for (; j + kLanes<double> <= totals.cols(); j += kLanes<double>) {
      store(load(total + j) + load_as_double(values + j), total + j);
    }
    for (; j < totals.cols(); ++j) total[j] += values[j];
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
bool pairwise_distances(MatrixView<T> rows, MatrixView<T> columns, T unit, T* out) {
  return COVEY_DISPATCH(pairwise_distances<T>)(rows, columns, unit, out);
}

template <class T>
void add_rows_by_label(MatrixView<T> table, const Label* labels, MatrixSpan<double> totals) {
  COVEY_DISPATCH(add_rows_by_label<T>)(table, labels, totals);
}

template void add_rows_by_label(MatrixView<float>, const Label*, MatrixSpan<double>);
template void add_rows_by_label(MatrixView<double>, const Label*, MatrixSpan<double>);
template bool pairwise_distances(MatrixView<float>, MatrixView<float>, float, float*);
template bool pairwise_distances(MatrixView<double>, MatrixView<double>, double, double*);

}  // namespace covey::kernels
#endif
