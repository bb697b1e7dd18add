#include "kernels/sparse_dots.h"

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_dots.cpp"
#include <hwy/foreach_target.h>

#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Takes the columns from `first` on in tiles of kVectors, and what is left in smaller ones.
template <int kVectors, class D, class Real, class T>
HWY_INLINE void dot_tiles(D tag, std::span<const T> values, const std::int32_t* columns,
                          MatrixView<Real> table, Index first, Index count, Real* dots) {
  constexpr Index kStep = hn::MaxLanes(D());
  constexpr int kChains = kVectors > 2 ? 1 : 4 / kVectors;  // enough sums to hide their latency
  for (; first + (kVectors - 1) * kStep < count; first += kVectors * kStep) {
    hn::Vec<D> sums[kChains][kVectors];
    const auto add = [&](Index at, hn::Vec<D>* chain) HWY_ATTR {
      const Real* entries = table.row(columns[at]) + first;
      const auto value = hn::Set(tag, static_cast<Real>(values[at]));
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        chain[v] = hn::MulAdd(value, hn::LoadU(tag, entries + v * kStep), chain[v]);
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
  if constexpr (kVectors > 1)
    dot_tiles<kVectors - 1>(tag, values, columns, table, first, count, dots);
}

template <Index kWidth, class Real, class T>
HWY_INLINE void dots_of_width(std::span<const T> values, const std::int32_t* columns,
                              MatrixView<Real> table, Index count, Real* dots) {
  if constexpr (kWidth >= kLanes<Real>) {
    dot_tiles<6>(Tag<Real>(), values, columns, table, 0, count, dots);
  } else if (table.cols() == kWidth) {
    // With the width as a constant, an entry's address takes no multiplication.
    const MatrixView<Real> narrow(table.data(), table.rows(), kWidth);
    dot_tiles<1>(hn::CappedTag<Real, kWidth>(), values, columns, narrow, 0, kWidth, dots);
  } else {
    dots_of_width<2 * kWidth>(values, columns, table, count, dots);
  }
}

template <class Real>
struct Dots {
  template <class T>
  static void run(std::span<const T> values, const std::int32_t* columns, MatrixView<Real> table,
                  Index count, Real* dots) {
    dots_of_width<2>(values, columns, table, count, dots);
  }
};

/// One vector of `Real` from doubles.
template <class Real>
HWY_INLINE Vec<Real> load_rounded(const double* from) {
  if constexpr (std::is_same_v<Real, double>) {
    return load(from);
  } else {
    const hn::Rebind<float, Tag<double>> half;
#if HWY_TARGET == HWY_SCALAR
    return hn::DemoteTo(half, load(from));
#else
    return hn::Combine(Tag<float>(), hn::DemoteTo(half, load(from + kLanes<double>)),
                       hn::DemoteTo(half, load(from)));
#endif
  }
}

/// Takes `kCount` points from `first` on, and whole vectors of columns. Several rows of a table
/// that is narrower than a vector go into one.
template <Index kCount, class Real>
HWY_INLINE void update_tiles(MatrixView<double> points, Index first, Range span,
                             MatrixSpan<Real> table, double* shifts) {
  constexpr Index kStep = kLanes<Real>;
  const Index count = std::min(kCount, points.rows() - first);
  const Index stride = kCount < kStep ? kStep : table.cols();
  Vec<Real> squares[2] = {broadcast(Real{0}), broadcast(Real{0})};
  for (Index j = span.begin; j < span.end; j += kStep) {
    Vec<Real> tile[kCount];
    COVEY_UNROLL
    for (Index p = 0; p < kCount; ++p) {
      tile[p] = p < count ? load_rounded<Real>(points.row(first + p) + j) : broadcast(Real{0});
    }
    transpose<Real>(tile);
    COVEY_UNROLL
    for (Index v = 0; v < kCount; ++v) {
      Real* place = table.row(j) + first + v * stride;
      const Vec<Real> gap = tile[v] - load(place);
      squares[v % 2] = hn::MulAdd(gap, gap, squares[v % 2]);
      store(tile[v], place);
    }
  }
  Real lanes[kStep];
  store(squares[0] + squares[1], lanes);
  for (Index lane = 0; lane < kStep; ++lane) {
    if (lane % kCount < count) shifts[first + lane % kCount] += lanes[lane];
  }
}

template <Index kWidth, class Real>
HWY_INLINE void update_of_width(MatrixView<double> points, Range span, MatrixSpan<Real> table,
                                double* shifts) {
  if constexpr (kWidth >= kLanes<Real>) {
    for (Index first = 0; first < points.rows(); first += kLanes<Real>) {
      update_tiles<kLanes<Real>>(points, first, span, table, shifts);
    }
  } else if (table.cols() == kWidth) {
    update_tiles<kWidth>(points, 0, span, table, shifts);
  } else {
    update_of_width<2 * kWidth>(points, span, table, shifts);
  }
}

template <class Real>
void update_table(MatrixView<double> points, Range span, MatrixSpan<Real> table, double* shifts) {
  const Index end = span.end - span.size() % kLanes<Real>;
  update_of_width<2>(points, {span.begin, end}, table, shifts);
  for (Index j = end; j < span.end; ++j) {
    for (Index p = 0; p < points.rows(); ++p) {
      const double gap = std::exchange(table(j, p), static_cast<Real>(points(p, j))) -
                         static_cast<Real>(points(p, j));
      shifts[p] += gap * gap;
    }
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class Real, class T>
void sparse_dots(std::span<const T> values, const std::int32_t* columns, MatrixView<Real> table,
                 Index count, Real* dots) {
  COVEY_DISPATCH(Dots<Real>::template run<T>)(values, columns, table, count, dots);
}

template <class Real>
void update_table(MatrixView<double> points, Range span, MatrixSpan<Real> table, double* shifts) {
  COVEY_DISPATCH(update_table<Real>)(points, span, table, shifts);
}

template void update_table(MatrixView<double>, Range, MatrixSpan<float>, double*);
template void update_table(MatrixView<double>, Range, MatrixSpan<double>, double*);

#define COVEY_INSTANTIATE(Real, T) \
  template void sparse_dots(std::span<const T>, const std::int32_t*, MatrixView<Real>, Index, Real*)
COVEY_INSTANTIATE(float, float);
COVEY_INSTANTIATE(float, double);
COVEY_INSTANTIATE(double, float);
COVEY_INSTANTIATE(double, double);

}  // namespace covey::kernels
#endif
