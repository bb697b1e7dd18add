#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/chain.h"
#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/chain_viterbi.cpp"
#include <hwy/foreach_target.h>

#include "kernels/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace chain {

HWY_INLINE unsigned bits_of(hn::Mask<Tag<double>> mask) {
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(Tag<double>(), mask, bits);
  return bits[0];
}

template <int Vectors>
HWY_INLINE void relax_panel(const RankedArcs& arcs, const double* previous,
                            std::span<const Label> sources, Index state, double* best) {
  V maxima[Vectors];
  COVEY_UNROLL
  for (int v = 0; v < Vectors; ++v) maxima[v] = load(best + state + v * kWidth);
  for (const Label i : sources) {
    const double* weights = arcs.outgoing + i * arcs.stride + state;
    const V source = broadcast(previous[i]);
    COVEY_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      maxima[v] = hn::Max(maxima[v], source + load(weights + v * kWidth));
    }
  }
  COVEY_UNROLL
  for (int v = 0; v < Vectors; ++v) store(maxima[v], best + state + v * kWidth);
}

/// Raises `best` by the arcs out of `sources`, and returns its least entry.
HWY_INLINE double relax(const RankedArcs& arcs, const double* previous,
                        std::span<const Label> sources, double* best) {
  constexpr int kVectors = 8;
  Index j = 0;
  for (; j + kVectors * kWidth <= arcs.stride; j += kVectors * kWidth) {
    relax_panel<kVectors>(arcs, previous, sources, j, best);
  }
  for (; j < arcs.stride; j += kWidth) relax_panel<1>(arcs, previous, sources, j, best);
  V least = load(best + arcs.states - kWidth);
  for (j = 0; j + kWidth < arcs.states; j += kWidth) least = hn::Min(least, load(best + j));
  return min_of_lanes(least);
}

/// Takes the sources in bands of falling promise, until none left can raise even the worst target.
HWY_INLINE void skipping_step(const RankedArcs& arcs, const double* previous, double* best,
                              Label* sources) {
  V promises = broadcast(kLogZero);
  for (Index j = 0; j < arcs.stride; j += kWidth) {
    store(load(previous + j) + load(arcs.staying + j), best + j);
    promises = hn::Max(promises, load(previous + j) + load(arcs.best_leaving + j));
  }
  const double top = max_of_lanes(promises);
  double worst = kLogZero;
  for (double high = top, depth = 1; high > worst; depth *= 2) {
    const double low = depth > 8 ? worst : std::max(worst, top - depth);
    std::size_t count = 0;
    for (Index j = 0; j < arcs.stride; j += kWidth) {
      const V promise = load(previous + j) + load(arcs.best_leaving + j);
      const auto in_band = hn::And(promise > broadcast(low), promise <= broadcast(high));
      for (unsigned bits = bits_of(in_band); bits != 0; bits &= bits - 1) {
        sources[count++] = static_cast<Label>(j + std::countr_zero(bits));
      }
    }
    worst = relax(arcs, previous, {sources, count}, best);
    high = low;
  }
}

/// The last i for which values[i] + weights[i] + emission gives `score`. The forward pass added in
/// that order, so the best one does.
HWY_INLINE Label predecessor(const double* values, const double* weights, Index stride,
                             double emission, double score) {
  Index j = stride;
  unsigned bits = 0;
  do {
    j -= kWidth;
    bits = bits_of(load(values + j) + load(weights + j) + broadcast(emission) == broadcast(score));
  } while (j > 0 && bits == 0);
  return static_cast<Label>(j + std::bit_width(bits | 1U) - 1);
}

/// `predecessor_of(row, state)` gives the state in the row before.
template <class PredecessorOf>
HWY_INLINE void trace_strands(std::span<const Strand> strands, Label* path,
                              const PredecessorOf& predecessor_of) {
  Index started = 0;
  for (Index t = strands.front().length; t > 0; --t) {
    for (const Strand& strand : strands.first(started)) {
      const Index row = strand.first + t;
      path[row - 1] = predecessor_of(row, Index{path[row]});
    }
    for (; started < std::ssize(strands) && strands[started].length == t; ++started) {
      path[strands[started].first + t - 1] = strands[started].state;
    }
  }
}

}  // namespace chain

void forward_skipping(const RankedArcs& arcs, const Trellis& trellis, ForwardOptions options) {
  using namespace chain;
  const Index row_mask = options.keep_rows ? -1 : 1;
  std::vector<Label> sources(arcs.stride);
  for (const Strand& strand : trellis.strands) {
    double* rows = trellis.forward + strand.first * arcs.stride;
    for (Index t = 0; t < strand.length; ++t) {
      double* row = rows + (t & row_mask) * arcs.stride;
      if (t > 0)
        skipping_step(arcs, rows + ((t - 1) & row_mask) * arcs.stride, row, sources.data());
      const double* emission =
          trellis.emissions + trellis.emission_rows[strand.first + t] * arcs.stride;
      for (Index j = 0; j < arcs.stride; j += kWidth) {
        store(load(row + j) + load(emission + j), row + j);
      }
    }
  }
}

void trace_back(MatrixView<double> incoming, const Trellis& trellis, Label* path) {
  using namespace chain;
  if (const std::uint8_t* choices = trellis.choices) {
    return trace_strands(trellis.strands, path, [choices](Index row, Index state) {
      return choices[row * kWidth + state];
    });
  }
  const Index stride = incoming.cols();
  trace_strands(trellis.strands, path, [=](Index row, Index state) COVEY_INLINE_LAMBDA {
    const double* scores = trellis.forward + row * stride;
    const double emission = trellis.emissions[trellis.emission_rows[row] * stride + state];
    // On an impossible path even the padding ties.
    return std::min(
        static_cast<Label>(incoming.rows() - 1),
        predecessor(scores - stride, incoming.row(state), stride, emission, scores[state]));
  });
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void forward_skipping(const RankedArcs& arcs, const Trellis& trellis, ForwardOptions options) {
  COVEY_DISPATCH(forward_skipping)(arcs, trellis, options);
}

void trace_back(MatrixView<double> incoming, const Trellis& trellis, Label* path) {
  COVEY_DISPATCH(trace_back)(incoming, trellis, path);
}

}  // namespace covey::kernels
#endif
