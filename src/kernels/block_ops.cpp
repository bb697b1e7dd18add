#include "kernels/block_ops.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/block_ops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

constexpr Index kStride = kLanes<double>;
constexpr Index kStepVectors = kBlockStep / kStride;
/// Eight independent sums keep two multiply-add units busy, and fit in 16 registers.
constexpr Index kTileRows = 8 / kStepVectors;

/// `kRows` rows from `first`, and `kVectors` vectors of their columns. Several rows only if dense.
template <Index kRows, Index kVectors, bool kDense>
HWY_INLINE void laplacian_tile(const Edges& edges, Index first, Index col, const Block& x,
                               const Block& out, const Relaxation& relaxation) {
  Vec<double> own[kRows * kVectors];
  Vec<double> sums[kRows * kVectors];
  COVEY_UNROLL
  for (Index i = 0; i < kRows * kVectors; ++i) {
    own[i] = load(x.row(first + i / kVectors) + col + i % kVectors * kStride);
    sums[i] = broadcast(0.0);
  }
  const Index begin = kDense ? first * edges.nodes : edges.row_starts[first];
  const Index end = kDense ? begin + edges.nodes : edges.row_starts[first + 1];
  for (Index at = begin; at < end; ++at) {
    const double* other = x.row(kDense ? at - begin : edges.columns[at]) + col;
    COVEY_UNROLL
    for (Index i = 0; i < kRows * kVectors; ++i) {
      const auto weight = broadcast(edges.weights[at + i / kVectors * edges.nodes]);
      sums[i] = hn::MulAdd(weight, own[i] - load(other + i % kVectors * kStride), sums[i]);
    }
  }
  COVEY_UNROLL
  for (Index i = 0; i < kRows * kVectors; ++i) {
    const Index row = first + i / kVectors;
    const Index j = col + i % kVectors * kStride;
    auto value = sums[i];
    if (relaxation.target.data != nullptr) value = load(relaxation.target.row(row) + j) - value;
    if (relaxation.gains != nullptr) {
      value = hn::MulAdd(broadcast(relaxation.gains[row]), value, own[i]);
    }
    store(value, out.row(i / kVectors) + j);
  }
}

template <Index kRows, bool kDense>
HWY_INLINE void laplacian_rows(const Edges& edges, Index first, const Block& x, const Block& out,
                               const Relaxation& relaxation) {
  Index col = 0;
  if constexpr (kStepVectors * kRows * 4 < kRegisters) {
    for (; col + 2 * kBlockStep <= x.width; col += 2 * kBlockStep) {
      laplacian_tile<kRows, 2 * kStepVectors, kDense>(edges, first, col, x, out, relaxation);
    }
  }
  for (; col < x.width; col += kBlockStep) {
    laplacian_tile<kRows, kStepVectors, kDense>(edges, first, col, x, out, relaxation);
  }
}

}  // namespace

void apply_laplacian(const Edges& edges, Range rows, Block x, Block out,
                     const Relaxation& relaxation) {
  // A row takes registers for x as well as for its sums, and four more are needed on the way.
  constexpr Index kDenseRows = std::clamp<Index>((kRegisters - 4) / (2 * kStepVectors), 1, 4);
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Block to = out.from_row(i - rows.begin);
    if (edges.row_starts != nullptr) {
      laplacian_rows<1, false>(edges, i, x, to, relaxation);
    } else if (i + kDenseRows <= rows.end) {
      laplacian_rows<kDenseRows, true>(edges, i, x, to, relaxation);
      i += kDenseRows - 1;
    } else {
      laplacian_rows<1, true>(edges, i, x, to, relaxation);
    }
  }
}

/// out(i, :) += sum_t a[i * row_step + t * depth_step] b(t, :)
void multiply(const double* a, Index row_step, Index depth_step, Index rows, Index depth, Block b,
              Block out) {
  for (Index first = 0; first < rows; first += kTileRows) {
    for (Index col = 0; col < b.width; col += kBlockStep) {
      Vec<double> sums[kTileRows * kStepVectors];
      const auto place = [&](Index i) {
        return out.row(first + i / kStepVectors) + col + i % kStepVectors * kStride;
      };
      COVEY_UNROLL
      for (Index i = 0; i < kTileRows * kStepVectors; ++i) sums[i] = load(place(i));
      for (Index t = 0; t < depth; ++t) {
        const double* factors = a + first * row_step + t * depth_step;
        COVEY_UNROLL
        for (Index i = 0; i < kTileRows * kStepVectors; ++i) {
          sums[i] = hn::MulAdd(broadcast(factors[i / kStepVectors * row_step]),
                               load(b.row(t) + col + i % kStepVectors * kStride), sums[i]);
        }
      }
      COVEY_UNROLL
      for (Index i = 0; i < kTileRows * kStepVectors; ++i) store(sums[i], place(i));
    }
  }
}

void decay(double* values, Index count, double rate) {
  const auto factor = broadcast(-rate);
  Index i = 0;
  for (; i + kStride <= count; i += kStride) {
    store(exp_no_overflow(factor * load(values + i)), values + i);
  }
  const auto last = exp_no_overflow(factor * load_first(Tag<double>(), values + i, count - i));
  store_first(Tag<double>(), last, values + i, count - i);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void apply_laplacian(const Edges& edges, Range rows, Block x, Block out,
                     const Relaxation& relaxation) {
  COVEY_DISPATCH(apply_laplacian)(edges, rows, x, out, relaxation);
}

void add_product(Block a, Index rows, Block b, Block out) {
  COVEY_DISPATCH(multiply)(a.data, a.stride, 1, rows, a.width, b, out);
}

void add_transposed_product(Block a, Index rows, Block b, Block out) {
  COVEY_DISPATCH(multiply)(a.data, 1, a.stride, a.width, rows, b, out);
}

void decay(double* values, Index count, double rate) { COVEY_DISPATCH(decay)(values, count, rate); }

}  // namespace covey::kernels
#endif
