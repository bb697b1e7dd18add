#include <algorithm>

#include "kernels/chain.h"
#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/chain_counts.cpp"
#include <hwy/foreach_target.h>

#include "kernels/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace chain {

/// A panel of this many rows of `backward` stays in the first-level cache.
constexpr Index kCountRows = 64;

template <int Vectors>
HWY_INLINE void count_tile(const double* sources, const double* targets, Index rows, Index stride,
                           double* out) {
  V sums[kTileRows][Vectors];
  COVEY_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[i][v] = load(out + i * stride + v * kWidth);
  }
  for (Index r = 0; r < rows; ++r, sources += stride, targets += Vectors * kWidth) {
    V target[Vectors];
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) target[v] = load(targets + v * kWidth);
    COVEY_UNROLL
    for (int i = 0; i < kTileRows; ++i) {
      const V source = broadcast(sources[i]);
      COVEY_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[i][v] = hn::MulAdd(source, target[v], sums[i][v]);
    }
  }
  COVEY_UNROLL
  for (int i = 0; i < kTileRows; ++i) {
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) store(sums[i][v], out + i * stride + v * kWidth);
  }
}

void count_dense(const Arcs arcs, const Trellis trellis, Index rows, double* sums) {
  const Index stride = arcs.stride;
  HWY_ALIGN double packed[kCountRows * kTileVectors * kWidth];
  for (Index begin = 1; begin < rows; begin += kCountRows) {
    const Index count = std::min(kCountRows, rows - begin);
    for_panels(stride, [&](Index state, auto vectors) COVEY_INLINE_LAMBDA {
      constexpr Index kPanel = vectors() * kWidth;
      const double* targets = trellis.backward + begin * stride + state;
      if (stride != kPanel) {
        for (Index r = 0; r < count; ++r) {
          COVEY_UNROLL
          for (Index j = 0; j < kPanel; j += kWidth) {
            store(load(targets + r * stride + j), packed + r * kPanel + j);
          }
        }
        targets = packed;
      }
      for (Index i = 0; i < arcs.states; i += kTileRows) {
        count_tile<vectors()>(trellis.forward + (begin - 1) * stride + i, targets, count, stride,
                              sums + i * stride + state);
      }
    });
  }
}

template <Semiring S>
void count_sparse(const Arcs arcs, const Trellis trellis, Index rows, double* sums) {
  for (Index r = 1; r < rows; ++r) {
    const double* previous = trellis.forward + (r - 1) * arcs.stride;
    for (Index vector = 0; vector < arcs.stride / kWidth; ++vector) {
      const V target = load(trellis.backward + r * arcs.stride + vector * kWidth);
      for (Index term = arcs.term_starts[vector]; term < arcs.term_starts[vector + 1]; ++term) {
        V count = times<S>(term_sources(arcs, term, previous), target);
        if constexpr (S == Semiring::log) {
          count = exp_no_overflow(count + load(arcs.weights + term * kWidth));
        }
        store(load(sums + term * kWidth) + count, sums + term * kWidth);
      }
    }
  }
}

}  // namespace chain

void count_arcs(Semiring semiring, const Arcs& arcs, const Trellis& trellis, Index rows,
                double* sums) {
  using namespace chain;
  if (semiring == Semiring::log) return count_sparse<Semiring::log>(arcs, trellis, rows, sums);
  if (arcs.dense()) return count_dense(arcs, trellis, rows, sums);
  count_sparse<Semiring::scaled>(arcs, trellis, rows, sums);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void count_arcs(Semiring semiring, const Arcs& arcs, const Trellis& trellis, Index rows,
                double* sums) {
  COVEY_DISPATCH(count_arcs)(semiring, arcs, trellis, rows, sums);
}

}  // namespace covey::kernels
#endif
