// Distances from queries to the points of a leaf. Every path adds the columns in the same order, so
// a pair has the same distance, bit for bit, whichever of the two is the query.
#if defined(COVEY_KERNELS_LEAVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_LEAVES_INL_H
#undef COVEY_KERNELS_LEAVES_INL_H
#else
#define COVEY_KERNELS_LEAVES_INL_H
#endif

#include <algorithm>
#include <limits>

#include "kernels/leaves.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Index kDoubles = kLanes<double>;
/// Queries that share each load of a leaf. Their sums take half of the registers.
constexpr int kTileQueries = 4;

template <Norm kNorm>
HWY_INLINE Vec<double> add_gap(Vec<double> total, Vec<double> gap) {
  if constexpr (kNorm == Norm::squared) return hn::MulAdd(gap, gap, total);
  if constexpr (kNorm == Norm::manhattan) return total + hn::Abs(gap);
  return hn::Max(total, hn::Abs(gap));
}

/// Writes `kLeafSize` distances for each query, whose entries are `kQueryStride` apart.
template <Norm kNorm, int kQueries, Index kQueryStride = 1>
HWY_INLINE void leaf_distances(const double* const* queries, const double* leaf, Index cols,
                               double* HWY_RESTRICT out) {
  constexpr Index kVectors = std::min<Index>(kLeafSize / kDoubles, kRegisters / 2 / kQueries);
  for (Index first = 0; first < kLeafSize; first += kVectors * kDoubles) {
    Vec<double> totals[kQueries * kVectors];
    COVEY_UNROLL
    for (auto& total : totals) total = broadcast(0.0);
    for (Index j = 0; j < cols; ++j) {
      const double* column = leaf + j * kLeafSize + first;
      COVEY_UNROLL
      for (int q = 0; q < kQueries; ++q) {
        const auto value = broadcast(queries[q][j * kQueryStride]);
        COVEY_UNROLL
        for (Index v = 0; v < kVectors; ++v) {
          auto& total = totals[q * kVectors + v];
          total = add_gap<kNorm>(total, load(column + v * kDoubles) - value);
        }
      }
    }
    COVEY_UNROLL
    for (Index i = 0; i < kQueries * kVectors; ++i) {
      store(totals[i], out + i / kVectors * kLeafSize + first + i % kVectors * kDoubles);
    }
  }
}

/// `leaf_distances` for `kTileQueries` queries, compiled once for all of its callers.
HWY_MAYBE_UNUSED static HWY_NOINLINE void tile_distances(const Leaves& leaves, Index leaf,
                                                         const double* const* queries,
                                                         double* out) {
  const double* points = leaves.leaf(leaf);
  switch (leaves.norm) {
    case Norm::squared:
      return leaf_distances<Norm::squared, kTileQueries>(queries, points, leaves.cols, out);
    case Norm::manhattan:
      return leaf_distances<Norm::manhattan, kTileQueries>(queries, points, leaves.cols, out);
    case Norm::chebyshev:
      return leaf_distances<Norm::chebyshev, kTileQueries>(queries, points, leaves.cols, out);
  }
}

/// Bit i is lane i.
template <class Mask>
HWY_INLINE std::uint32_t lane_bits(Mask mask) {
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(Tag<double>(), mask, bits);
  return bits[0];
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
