#include "kernels/point_search.h"

#include <bit>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/point_search.cpp"
#include <hwy/foreach_target.h>

#include "kernels/point_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

template <Norm kNorm, Goal kGoal>
HWY_INLINE void measure_boxes(const BoxLevel& level, Index family, Index cols, const double* point,
                              const Results<kGoal>& results, Siblings& siblings) {
  const double* bounds = level.bounds + family * cols * 2 * kFanOut;
  for (Index i = 0; i < kFanOut; i += kDoubles) {
    auto total = broadcast(0.0);
    for (Index j = 0; j < cols; ++j) {
      const double* lows = bounds + j * 2 * kFanOut + i;
      const auto value = broadcast(point[j]);
      const auto nearest = hn::Max(load(lows), hn::Min(value, load(lows + kFanOut)));
      total = add_gap<kNorm>(total, nearest - value);
    }
    siblings.set(i, costs<kGoal>(total, level.tags + family * kFanOut + i, results.tag()));
  }
}

template <Norm kNorm, Goal kGoal>
Index descend_all(const SearchTree& tree, Index count, std::span<const Probe> probes) {
  constexpr Index kMaxLevels = 12;  // for 2^31 points
  const Index top = std::ssize(tree.levels) - 1;
  const Index cols = tree.leaves.cols;
  Siblings pending[kMaxLevels];
  HWY_ALIGN double distances[kLeafSize];
  Index leaves_read = 0;
  for (const Probe& probe : probes) {
    if (&probe != &probes.back()) __builtin_prefetch((&probe + 1)->point);
    const Results<kGoal> results(tree, probe, count);
    Index family = 0;
    measure_boxes<kNorm>(tree.levels[top], family, cols, probe.point, results, pending[top]);
    for (Index level = top; level <= top;) {
      const auto [sibling, cost] = pending[level].pop();
      const Index box = family * kFanOut + sibling;
      if (!results.may_improve(cost, results.limit())) {
        ++level;
        family /= kFanOut;
      } else if (level == 0) {
        leaf_distances<kNorm, 1>(&probe.point, tree.leaves.leaf(box), cols, distances);
        results.take_leaf(box, distances);
        ++leaves_read;
      } else {
        --level;
        family = box;
        measure_boxes<kNorm>(tree.levels[level], family, cols, probe.point, results,
                             pending[level]);
      }
    }
  }
  return leaves_read;
}

template <Goal kGoal>
Index descend_by_norm(const SearchTree& tree, Index count, std::span<const Probe> probes) {
  if constexpr (kGoal != Goal::weighted) {
    if (tree.leaves.norm == Norm::manhattan) {
      return descend_all<Norm::manhattan, kGoal>(tree, count, probes);
    }
    if (tree.leaves.norm == Norm::chebyshev) {
      return descend_all<Norm::chebyshev, kGoal>(tree, count, probes);
    }
  }
  return descend_all<Norm::squared, kGoal>(tree, count, probes);
}

constexpr Index kFloats = kLanes<float>;
constexpr int kScreenQueries = kRegisters == 32 ? 8 : 6;

/// Writes `kLeafSize` lower bounds for each query, which is its rounded entries and then its floor.
template <int kQueries>
HWY_NOINLINE void screen_leaf(const Screen& screen, Index leaf, Index cols,
                              const float* const* queries, double* out) {
  constexpr Index kVectors = 2;
  HWY_ALIGN float bounds[kQueries * kLeafSize];
  for (Index first = 0; first < kLeafSize; first += kVectors * kFloats) {
    Vec<float> dots[kQueries * kVectors];
    COVEY_UNROLL
    for (auto& dot : dots) dot = broadcast(0.0F);
    const float* column = screen.values + leaf * cols * kLeafSize + first;
    for (Index j = 0; j < cols; ++j, column += kLeafSize) {
      COVEY_UNROLL
      for (Index i = 0; i < kQueries * kVectors; ++i) {
        dots[i] = hn::MulAdd(broadcast(queries[i / kVectors][j]),
                             load(column + i % kVectors * kFloats), dots[i]);
      }
    }
    COVEY_UNROLL
    for (Index i = 0; i < kQueries * kVectors; ++i) {
      const Index place = first + i % kVectors * kFloats;
      const auto floors =
          load(screen.floors + leaf * kLeafSize + place) + broadcast(queries[i / kVectors][cols]);
      store(hn::NegMulAdd(broadcast(2.0F), dots[i], floors),
            bounds + i / kVectors * kLeafSize + place);
    }
  }
  const auto unit = broadcast(1 / (screen.scale * screen.scale));
  for (Index i = 0; i < kQueries * kLeafSize; i += kDoubles) {
    store(hn::Max(load_as_double(bounds + i), broadcast(0.0)) * unit, out + i);
  }
}

template <Goal kGoal>
void scan_all(const SearchTree& tree, Index count, std::span<const Probe> probes, Range leaves) {
  const Index cols = tree.leaves.cols;
  const bool screened = tree.screen.values != nullptr;
  const int tile_size = screened ? kScreenQueries : kTileQueries;
  Matrix<float> rounded(screened ? std::ssize(probes) : 0, cols + 1);
  for (Index i = 0; i < rounded.rows(); ++i) {
    rounded(i, cols) = round_for_screen(tree.screen, probes[i].point, cols, rounded.row(i), 1);
  }
  HWY_ALIGN double distances[kScreenQueries * kLeafSize];
  // The first probe's surroundings come first, as they bring the limits down. The order settles
  // ties, so it is fixed for the one goal whose probes are grouped by the timing of threads.
  const Index home =
      kGoal == Goal::other_tag || probes.empty() ? 0 : std::max(probes[0].self, 0) / kLeafSize;
  const auto n_turns = static_cast<Index>(std::bit_ceil<std::size_t>(tree.leaves.count));
  for (Index turn = 0; turn < n_turns; ++turn) {
    const Index leaf = turn ^ home;
    if (leaf < leaves.begin || leaf >= leaves.end) continue;
    for (Index next = 0; next < std::ssize(probes);) {
      Index tile[kScreenQueries];
      int size = 0;
      for (; next < std::ssize(probes) && size < tile_size; ++next) {
        const bool all_own =
            kGoal == Goal::other_tag && tree.levels[0].tags[leaf] == probes[next].tag;
        if (!all_own) tile[size++] = next;
      }
      if (size == 0) break;
      if (screened) {
        const float* points[kScreenQueries];
        for (int q = 0; q < kScreenQueries; ++q)
          points[q] = rounded.row(tile[std::min(q, size - 1)]);
        (size <= 2 ? screen_leaf<2> : screen_leaf<kScreenQueries>)(tree.screen, leaf, cols, points,
                                                                   distances);
      } else {
        const double* points[kTileQueries];
        for (int q = 0; q < kTileQueries; ++q)
          points[q] = probes[tile[std::min(q, size - 1)]].point;
        tile_distances(tree.leaves, leaf, points, distances);
      }
      for (int q = 0; q < size; ++q) {
        const Results<kGoal> results(tree, probes[tile[q]], count);
        if (screened) {
          results.template take_leaf<true>(leaf, distances + q * kLeafSize);
        } else {
          results.take_leaf(leaf, distances + q * kLeafSize);
        }
      }
    }
  }
}

}  // namespace

Index descend(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  if (search.goal == Goal::weighted) return descend_by_norm<Goal::weighted>(tree, 1, probes);
  if (search.goal == Goal::other_tag) return descend_by_norm<Goal::other_tag>(tree, 1, probes);
  return descend_by_norm<Goal::nearest>(tree, search.count, probes);
}

void scan(const SearchTree& tree, Search search, std::span<const Probe> probes, Range leaves) {
  if (search.goal == Goal::weighted) return scan_all<Goal::weighted>(tree, 1, probes, leaves);
  if (search.goal == Goal::other_tag) return scan_all<Goal::other_tag>(tree, 1, probes, leaves);
  scan_all<Goal::nearest>(tree, search.count, probes, leaves);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

// With u = 2^-24 and s = |x|^2 + |y|^2, rounding the entries moves a squared distance by at most
// 4us, the dot product by d us, and the last sums by 4us. Twice that is allowed, and a little for
// underflow.
float round_for_screen(const Screen& screen, const double* point, Index cols, float* out,
                       Index stride) {
  constexpr double kFar = 0x1p30;
  double squares = 0;
  for (Index j = 0; j < cols; ++j) {
    // Moving a query towards all the points keeps the bound, and the products in range.
    const double value = std::clamp((point[j] - screen.origin[j]) * screen.scale, -kFar, kFar);
    out[j * stride] = static_cast<float>(value);
    squares += value * value;
  }
  return static_cast<float>(squares * (1 - 0x1p-23 * static_cast<double>(cols + 8)) - 0x1p-80);
}

Index descend(const SearchTree& tree, Search search, std::span<const Probe> probes) {
  return COVEY_DISPATCH(descend)(tree, search, probes);
}

void scan(const SearchTree& tree, Search search, std::span<const Probe> probes, Range leaves) {
  COVEY_DISPATCH(scan)(tree, search, probes, leaves);
}

}  // namespace covey::kernels
#endif
