#include "kernels/sparse_dots.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_dots.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Takes the columns from `first` on in tiles of kVectors, and what is left in smaller ones.
template <int kVectors, class T>
HWY_INLINE void dot_tiles(std::span<const T> values, const std::int32_t* columns,
                          MatrixView<double> table, Index first, double* dots) {
  constexpr Index kStep = kLanes<double>;
  for (; first + kVectors * kStep <= table.cols(); first += kVectors * kStep) {
    Vec<double> sums[kVectors];
    COVEY_UNROLL
    for (auto& sum : sums) sum = broadcast(0.0);
    for (Index at = 0; at < std::ssize(values); ++at) {
      const double* entries = table.row(columns[at]) + first;
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(broadcast<double>(values[at]), load(entries + v * kStep), sums[v]);
      }
    }
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[v], dots + first + v * kStep);
  }
  if constexpr (kVectors > 1) dot_tiles<kVectors - 1>(values, columns, table, first, dots);
}

template <class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<double> table,
                 double* dots) {
  dot_tiles<8>(values, columns, table, 0, dots);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<double> table,
                 double* dots) {
  COVEY_DISPATCH(sparse_dots<T>)(values, columns, table, dots);
}

template void sparse_dots(std::span<const float>, const std::int32_t*, MatrixView<double>, double*);
template void sparse_dots(std::span<const double>, const std::int32_t*, MatrixView<double>,
                          double*);

}  // namespace covey::kernels
#endif
