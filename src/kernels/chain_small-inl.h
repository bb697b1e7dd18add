// Chains whose states fit one vector. A group of strands keeps its rows in registers from step to
// step, where the general loops would spend most of their time on addresses.
#if defined(COVEY_KERNELS_CHAIN_SMALL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_CHAIN_SMALL_INL_H
#undef COVEY_KERNELS_CHAIN_SMALL_INL_H
#else
#define COVEY_KERNELS_CHAIN_SMALL_INL_H
#endif

#include <algorithm>
#include <bit>

#include "core/range.h"
#include "kernels/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE::chain {

/// Each strand takes two registers. A step's latency would cover about as many.
constexpr int kGroup = kRegisters / 4;

/// The rows of up to `kGroup` strands. A short group repeats its last strand.
template <Semiring S>
struct Group {
  HWY_INLINE Group(std::span<const Strand> strands, const double* table)
      : count(std::ssize(strands)) {
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) {
      firsts[r] = strands[std::min(r, count - 1)].first;
      rows[r] = load(table + firsts[r] * kWidth);
    }
  }

  /// `matrix_of(r)` gives the weights for strand r.
  template <class MatrixOf>
  HWY_INLINE void advance(Index states, V initial, const MatrixOf& matrix_of) {
    const double* matrices[kGroup];
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) matrices[r] = matrix_of(r);
    V sums[kGroup];
    COVEY_UNROLL
    for (V& sum : sums) sum = initial;
    COVEY_UNROLL
    for (Index i = 0; i < kWidth; ++i) {
      if (i > 0 && i >= states) break;
      const auto source = hn::IndicesFromVec(Tag<double>(), broadcast<std::int64_t>(i));
      COVEY_UNROLL
      for (Index r = 0; r < kGroup; ++r) {
        const V weights = load(matrices[r] + i * kWidth);
        const V from = hn::TableLookupLanes(rows[r], source);
        sums[r] =
            S == Semiring::max && i == 0 ? from + weights : add_product<S>(sums[r], from, weights);
      }
    }
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) rows[r] = sums[r];
  }

  /// As `advance` in the max semiring. Writes each state's last best source, as a byte.
  HWY_INLINE void choose(const Arcs& arcs, std::uint8_t* choices) {
    const Tag<std::uint64_t> wide;
    const hn::Rebind<std::uint8_t, Tag<std::uint64_t>> bytes;
    V best[kGroup];
    Vec<std::uint64_t> sources[kGroup];
    COVEY_UNROLL
    for (Index i = 0; i < kWidth; ++i) {
      if (i > 0 && i >= arcs.states) break;
      const auto source = broadcast<std::uint64_t>(i);
      const auto lanes = hn::IndicesFromVec(Tag<double>(), source);
      const V weights = load(arcs.weights + i * kWidth);
      COVEY_UNROLL
      for (Index r = 0; r < kGroup; ++r) {
        const V score = hn::TableLookupLanes(rows[r], lanes) + weights;
        sources[r] =
            i == 0 ? source
                   : hn::IfThenElse(hn::RebindMask(wide, score >= best[r]), source, sources[r]);
        best[r] = i == 0 ? score : hn::Max(best[r], score);
      }
    }
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) {
      rows[r] = best[r];
      hn::StoreU(hn::TruncateTo(bytes, sources[r]), bytes, choices + firsts[r] * kWidth);
    }
  }

  /// As `rescale`, with the biased exponents added to `taken`.
  HWY_INLINE void rescale(Index states, double* scales, std::int64_t* taken) {
    const Tag<std::int64_t> bits;
    V peaks[kGroup];
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) peaks[r] = hn::Max(rows[r], broadcast(kLeastPeak));
    for (std::int64_t apart = 1; apart < states; apart *= 2) {
      const auto partner = hn::IndicesFromVec(Tag<double>(), hn::Iota(bits, 0) ^ broadcast(apart));
      COVEY_UNROLL
      for (V& peak : peaks) peak = hn::Max(peak, hn::TableLookupLanes(peak, partner));
    }
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) {
      const auto exponent = hn::ShiftRight<52>(hn::BitCast(bits, peaks[r]));
      const V factor =
          hn::BitCast(Tag<double>(), hn::ShiftLeft<52>(broadcast<std::int64_t>(2046) - exponent));
      rows[r] = rows[r] * factor;
      taken[r] += hn::GetLane(exponent);
      scales[firsts[r]] = hn::GetLane(factor);
    }
  }

  HWY_INLINE void store_rows(double* table) const {
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) store(rows[r], table + firsts[r] * kWidth);
  }

  Index count;
  Index firsts[kGroup];
  V rows[kGroup];
};

/// The `steps` of `forward` for a group whose strands all have those rows.
template <Semiring S, Layout L>
HWY_NOINLINE void forward_in_registers(Arcs arcs, Trellis trellis, ForwardOptions options,
                                       Range strands, Range steps) {
  const Index row_mask = options.keep_rows ? -1 : 1;
  Group<S> group(trellis.strands.subspan(strands.begin, strands.size()),
                 trellis.forward + ((steps.begin - 1) & row_mask) * kWidth);
  const V zero = broadcast(S == Semiring::scaled ? 0.0 : kLogZero);
  V least = broadcast(1.0);  // one for the whole group
  std::int64_t taken[kGroup] = {};
  Index rescalings = 0;
  for (Index t = steps.begin; t < steps.end; ++t) {
    const auto input = [&](Index r) { return Index{trellis.emission_rows[group.firsts[r] + t]}; };
    if constexpr (L == Layout::choices) {
      group.choose(arcs, trellis.choices + t * kWidth);
    } else {
      group.advance(arcs.states, zero, [&](Index r) {
        return arcs.weights + (L == Layout::words ? input(r) * arcs.states * kWidth : 0);
      });
    }
    if (S == Semiring::scaled && options.exact_zeros) {
      COVEY_UNROLL
      for (const V& row : group.rows)
        least = hn::IfThenElse(row == zero, least, hn::Min(least, row));
    } else if (S == Semiring::scaled) {
      COVEY_UNROLL
      for (const V& row : group.rows) least = hn::Min(least, row);
    }
    COVEY_UNROLL
    for (Index r = 0; r < (L == Layout::words ? 0 : kGroup); ++r) {
      group.rows[r] = times<S>(group.rows[r], load(trellis.emissions + input(r) * kWidth));
    }
    if (S == Semiring::scaled && rescales_at(t)) {
      group.rescale(arcs.states, trellis.scales + t, taken);
      ++rescalings;
    }
    if (options.keep_rows) group.store_rows(trellis.forward + t * kWidth);
  }
  group.store_rows(trellis.forward + ((steps.end - 1) & row_mask) * kWidth);
  for (Index s = strands.begin; S == Semiring::scaled && s < strands.end; ++s) {
    trellis.strands[s].extreme += taken[s - strands.begin] - 1023 * rescalings;
    store(hn::Min(least, load(trellis.extremes + s * kWidth)), trellis.extremes + s * kWidth);
  }
}

/// The `steps` of `backward`, last to first, for a group that has row `steps.end`.
template <Semiring S>
HWY_NOINLINE void backward_in_registers(Arcs reversed, Trellis trellis, Range strands,
                                        Range steps) {
  Group<S> group(trellis.strands.subspan(strands.begin, strands.size()),
                 trellis.backward + steps.end * kWidth);
  V greatest[kGroup];
  for (Index r = 0; r < kGroup; ++r) {
    greatest[r] = load(trellis.extremes + (strands.begin + std::min(r, group.count - 1)) * kWidth);
  }
  for (Index t = steps.end - 1; t >= steps.begin; --t) {
    group.advance(reversed.states, broadcast(kBackwardFloor),
                  [&](Index) { return reversed.weights; });
    COVEY_UNROLL
    for (Index r = 0; r < kGroup; ++r) {
      if (r >= group.count) break;
      const Index row = group.firsts[r] + t;
      group.rows[r] =
          finish_backward<S>(trellis, kWidth, row, 0, rescales_at(t), group.rows[r], greatest[r]);
    }
  }
  for (Index r = 0; r < group.count; ++r) {
    store(greatest[r], trellis.extremes + (strands.begin + r) * kWidth);
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE::chain
HWY_AFTER_NAMESPACE();

#endif
