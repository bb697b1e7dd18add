// One step of a chain, in each semiring.
#if defined(COVEY_KERNELS_CHAIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_CHAIN_INL_H
#undef COVEY_KERNELS_CHAIN_INL_H
#else
#define COVEY_KERNELS_CHAIN_INL_H
#endif

#include <limits>

#include "kernels/chain.h"
#include "kernels/math-inl.h"

#define COVEY_INLINE_LAMBDA __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE::chain {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
constexpr double kLogZero = -std::numeric_limits<double>::infinity();

/// A register tile is 4 rows by 3 vectors: 12 sums, 3 weights and a broadcast fill AVX2. Twice the
/// registers hold twice the vectors.
constexpr int kTileRows = 4;
constexpr int kTileVectors = 3 * kRegisters / 16;

/// Added to every scaled backward value. It exceeds what underflow can take from one, so they are
/// upper bounds, and it moves no posterior by as much as `kLeastPosterior`.
constexpr double kBackwardFloor = 0x1p-310;
/// A rescaling magnifies the underflow before it, so it takes no peak to be smaller than this.
constexpr double kLeastPeak = 0x1p-400;

/// Finding a row's peak costs as much as a step of a small chain.
constexpr bool rescales_at(Index t) { return t % 4 == 3; }

template <Semiring S>
HWY_INLINE V times(V a, V b) {
  return S == Semiring::scaled ? a * b : a + b;
}

/// sum + a x b, in the scaled or the max semiring.
template <Semiring S>
HWY_INLINE V add_product(V sum, V a, V b) {
  return S == Semiring::scaled ? hn::MulAdd(a, b, sum) : hn::Max(sum, a + b);
}

/// The values in `row` of a term's sources.
HWY_INLINE V term_sources(const Arcs& arcs, Index term, const double* row) {
  const auto sources = load(arcs.sources + term * kWidth);
  const Index window = arcs.windows[term];
  if (window < 0) return hn::GatherIndex(Tag<double>(), row, sources);
  return hn::TableLookupLanes(load(row + window), hn::IndicesFromVec(Tag<double>(), sources));
}

template <Semiring S>
HWY_INLINE V sparse_product(const Arcs& arcs, Index vector, const double* row, V sum) {
  const Index begin = arcs.term_starts[vector];
  const Index end = arcs.term_starts[vector + 1];
  for (Index term = begin; term < end; ++term) {
    sum = add_product<S>(sum, term_sources(arcs, term, row), load(arcs.weights + term * kWidth));
  }
  if constexpr (S == Semiring::log) {
    const V peak = hn::Max(sum, broadcast(std::numeric_limits<double>::lowest()));
    V total = broadcast(0.0);
    for (Index term = begin; term < end; ++term) {
      const V value = term_sources(arcs, term, row) + load(arcs.weights + term * kWidth);
      total = total + exp_no_overflow(value - peak);
    }
    // The total is at least 1 unless `sum` is -infinity, which then stays.
    sum = sum + log_of_normal(hn::Max(total, broadcast(1.0)));
  }
  return sum;
}

template <Semiring S, int Rows, int Vectors, class Finish>
HWY_INLINE void dense_tile(const Arcs& arcs, const double* table, const Strand* strands,
                           Index strand, Index state, V initial, const Finish& finish) {
  const double* rows[Rows];
  V sums[Rows][Vectors];
  COVEY_UNROLL
  for (int r = 0; r < Rows; ++r) {
    rows[r] = table + strands[strand + r].first * arcs.stride;
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[r][v] = initial;
  }
  const double* panel = arcs.weights + state * arcs.states;
  Index i = 0;
  do {
    V weights[Vectors];
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) weights[v] = load(panel + (v * arcs.states + i) * kWidth);
    COVEY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const V source = broadcast(rows[r][i]);
      COVEY_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = add_product<S>(sums[r][v], source, weights[v]);
    }
  } while (++i < arcs.states);
  COVEY_UNROLL
  for (int r = 0; r < Rows; ++r) finish(strand + r, state, sums[r]);
}

template <Semiring S, int Vectors, class Finish>
HWY_INLINE void dense_panel(const Arcs& arcs, const double* table, std::span<const Strand> strands,
                            Index state, V initial, const Finish& finish) {
  Index s = 0;
  for (; s + kTileRows <= std::ssize(strands); s += kTileRows) {
    dense_tile<S, kTileRows, Vectors>(arcs, table, strands.data(), s, state, initial, finish);
  }
  // Two rows halve the traffic of weights, which limits a large chain.
  if (Vectors == kTileVectors && s + 2 <= std::ssize(strands)) {
    dense_tile<S, 2, kTileVectors>(arcs, table, strands.data(), s, state, initial, finish);
    s += 2;
  }
  for (; s < std::ssize(strands); ++s) {
    dense_tile<S, 1, Vectors>(arcs, table, strands.data(), s, state, initial, finish);
  }
}

/// Calls `body(state, vectors)` on panels that cover a row, with `vectors` a constant.
template <class Body>
HWY_INLINE void for_panels(Index stride, const Body& body) {
  for (Index state = 0; state < stride;) {
    const Index left = (stride - state) / kWidth;
    if (left >= kTileVectors && left != kTileVectors + 1) {
      body(state, std::integral_constant<int, kTileVectors>());
      state += kTileVectors * kWidth;
    } else if (left == 1) {
      body(state, std::integral_constant<int, 1>());
      state += kWidth;
    } else if (left == 2 || left == 4 || kTileVectors == 3) {
      body(state, std::integral_constant<int, 2>());
      state += 2 * kWidth;
    } else if constexpr (kTileVectors > 3) {
      body(state, std::integral_constant<int, 3>());
      state += 3 * kWidth;
    }
  }
}

/// The shapes that get a loop of their own. `choices` and `words` are of one vector too.
enum class Layout { one_vector, choices, words, dense, sparse };

/// Multiplies each strand's first row of `table` by the arcs, and hands the product plus `initial`
/// to `finish(strand, first state, array of vectors)` in parts.
template <Semiring S, Layout L, class Finish>
HWY_INLINE void advance(const Arcs& arcs, const double* table, std::span<const Strand> strands,
                        V initial, const Finish& finish) {
  if constexpr (L == Layout::dense) {
    for_panels(arcs.stride, [&](Index state, auto vectors) COVEY_INLINE_LAMBDA {
      dense_panel<S, vectors()>(arcs, table, strands, state, initial, finish);
    });
  } else {
    for (Index s = 0; s < std::ssize(strands); ++s) {
      const double* row = table + strands[s].first * arcs.stride;
      for (Index state = 0; state < arcs.stride; state += kWidth) {
        const V product[] = {sparse_product<S>(arcs, state / kWidth, row, initial)};
        finish(s, state, product);
      }
    }
  }
}

/// Takes one vector of backward values: stores its posteriors, and stores and returns what the step
/// before will read.
template <Semiring S>
HWY_INLINE V finish_backward(const Trellis& trellis, Index stride, Index row, Index state,
                             bool rescaled, V values, V& greatest) {
  const Index at = row * stride + state;
  const V emissions = load(trellis.emissions + trellis.emission_rows[row] * stride + state);
  V posteriors = times<S>(values, load(trellis.forward + at));
  if constexpr (S == Semiring::log) posteriors = exp_no_overflow(posteriors);
  if (rescaled) values = times<S>(values, broadcast(trellis.scales[row]));
  // Written as a comparison, so that a NaN after an overflow cannot wipe out the infinity.
  greatest = hn::IfThenElse(values > greatest, values, greatest);
  values = times<S>(values, emissions);
  store(values, trellis.backward + at);
  store(hn::IfThenZeroElse(posteriors < broadcast(kLeastPosterior), posteriors),
        trellis.posteriors + at);
  return values;
}

/// The leading strands that have a row `t`.
HWY_INLINE std::span<Strand> reaching(std::span<Strand> strands, Index t) {
  while (!strands.empty() && strands.back().length <= t)
    strands = strands.first(strands.size() - 1);
  return strands;
}

}  // namespace covey::kernels::HWY_NAMESPACE::chain
HWY_AFTER_NAMESPACE();

#endif
