#include "kernels/sparse_dots.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_dots.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Takes the columns from `first` on in tiles of kVectors, and what is left in smaller ones.
template <int kVectors, class D, class T>
HWY_INLINE void dot_tiles(D tag, std::span<const T> values, const std::int32_t* columns,
                          MatrixView<double> table, Index first, double* dots) {
  constexpr Index kStep = hn::MaxLanes(D());
  constexpr int kChains = kVectors > 2 ? 1 : 4 / kVectors;  // enough sums to hide their latency
  for (; first + kVectors * kStep <= table.cols(); first += kVectors * kStep) {
    hn::Vec<D> sums[kChains][kVectors];
    const auto add = [&](Index at, hn::Vec<D>* chain) HWY_ATTR {
      const double* entries = table.row(columns[at]) + first;
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        chain[v] =
            hn::MulAdd(hn::Set(tag, values[at]), hn::LoadU(tag, entries + v * kStep), chain[v]);
      }
    };
    COVEY_UNROLL
    for (int s = 0; s < kChains * kVectors; ++s) sums[s / kVectors][s % kVectors] = hn::Zero(tag);
    Index at = 0;
    for (; at + kChains <= std::ssize(values); at += kChains) {
      COVEY_UNROLL
      for (int c = 0; c < kChains; ++c) add(at + c, sums[c]);
    }
    for (; at < std::ssize(values); ++at) add(at, sums[0]);
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      for (int c = 1; c < kChains; ++c) sums[0][v] = sums[0][v] + sums[c][v];
      hn::StoreU(sums[0][v], tag, dots + first + v * kStep);
    }
  }
  if constexpr (kVectors > 1) dot_tiles<kVectors - 1>(tag, values, columns, table, first, dots);
}

template <class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<double> table,
                 double* dots) {
  if (table.cols() == 2) {
    dot_tiles<1>(hn::CappedTag<double, 2>(), values, columns, table, 0, dots);
  } else {
    dot_tiles<6>(Tag<double>(), values, columns, table, 0, dots);
  }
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
