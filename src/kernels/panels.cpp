#include "kernels/panels.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/panels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/frame-inl.h"
#include "kernels/panels-inl.h"
#include "kernels/tiles-inl.h"
#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

/// The arithmetic comes in bursts, between which the hardware's prefetcher falls behind.
HWY_INLINE void prefetch_column(const float* column) {
  constexpr Index kAhead = 2048;
  COVEY_UNROLL
  for (Index line = 0; line < kTileRows; line += 16) __builtin_prefetch(column + kAhead + line);
}

/// Calls `use(candidate's place, panel, squared distances)` for kCount candidates from `first` on.
template <int kCount, class Use>
HWY_INLINE void distance_tile(const float* panels, MatrixView<float> centers,
                              const Label* candidates, Index first, const Use& use) {
  const Index cols = centers.cols();
  const float* center[kCount];
  Floats sums[kCount][kTilePanels];
  COVEY_UNROLL
  for (int c = 0; c < kCount; ++c) {
    center[c] = centers.row(candidates[first + c]);
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      const Floats gap = load(panels + p * kPanelRows) - broadcast(center[c][0]);
      sums[c][p] = gap * gap;
    }
  }
  prefetch_column(panels);
  for (Index j = 1; j < cols; ++j) {
    prefetch_column(panels + j * kTileRows);
    COVEY_UNROLL
    for (int c = 0; c < kCount; ++c) {
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) {
        const Floats gap = load(panels + j * kTileRows + p * kPanelRows) - broadcast(center[c][j]);
        sums[c][p] = hn::MulAdd(gap, gap, sums[c][p]);
      }
    }
  }
  COVEY_UNROLL
  for (int c = 0; c < kCount; ++c) {
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) use(first + c, p, sums[c][p]);
  }
}

template <class Use>
HWY_INLINE void for_distances(const float* panels, MatrixView<float> centers,
                              std::span<const Label> candidates, const Use& use) {
  const Index count = std::ssize(candidates);
  Index c = 0;
  for (; c + kTileCenters <= count; c += kTileCenters) {
    distance_tile<kTileCenters>(panels, centers, candidates.data(), c, use);
  }
  if (c + 2 <= count) {
    distance_tile<2>(panels, centers, candidates.data(), c, use);
    c += 2;
  }
  if (c < count) distance_tile<1>(panels, centers, candidates.data(), c, use);
}

/// What a computed squared distance must exceed for the true one to exceed that of `best`.
///
/// With u = 2^-24, framing moves a distance r by at most u (|x| + |c|) <= u (2 |x| + r), and the
/// sum of squares by (cols + 2) u of itself. The two distances' absolute errors, b = 4 u |x|, are
/// split off by (r + b)^2 <= (1 + e) r^2 + (1 + 1/e) b^2 with e = 2^-16. The last term covers
/// underflow.
class Margin {
 public:
  Margin(Index cols, std::int32_t label_mask) {
    const double relative = 0x1p-24 * static_cast<double>(cols + 8) + 0x1p-23 * (label_mask + 1);
    // Each of the two distances may be off by `relative`, which must be small for this to hold.
    factor_ = relative < 0.125 ? static_cast<float>(1 + 3 * relative + 0x1p-15) : INFINITY;
  }
  HWY_INLINE Floats above(Floats best, Floats squared_norm) const {
    const Floats absolute = hn::MulAdd(squared_norm, broadcast(0x1p-26F), broadcast(0x1p-100F));
    return hn::MulAdd(best, broadcast(factor_), absolute);
  }

 private:
  float factor_;
};

HWY_INLINE void squared_norms(const float* panels, Index cols, Floats (&norms)[kTilePanels]) {
  COVEY_UNROLL
  for (int p = 0; p < kTilePanels; ++p) norms[p] = broadcast(0.0F);
  for (Index j = 0; j < cols; ++j) {
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      const Floats value = load(panels + j * kTileRows + p * kPanelRows);
      norms[p] = hn::MulAdd(value, value, norms[p]);
    }
  }
}

/// A key holds only the low bits of a label, since each one costs the distance a bit of precision.
constexpr Label kKeyLabels = 255;

/// The nearest two centres so far, with the high bits of their labels beside their keys.
struct RunnersUp {
  LowestKeys keys;
  Ints best_page;
  Ints second_page;

  HWY_INLINE Ints best_label() const {
    return hn::OrAnd(best_page, keys.best, broadcast(kKeyLabels));
  }
  HWY_INLINE Ints second_label() const {
    return hn::OrAnd(second_page, keys.second, broadcast(kKeyLabels));
  }

  HWY_INLINE void merge(LowestKeys more, Ints page) {
    const auto wins = hn::Lt(more.best, keys.best);
    const Ints from_old = hn::IfThenElse(wins, keys.best, keys.second);
    const Ints from_new = hn::IfThenElse(wins, more.second, more.best);
    second_page = hn::IfThenElse(hn::Lt(from_new, from_old), page,
                                 hn::IfThenElse(wins, best_page, second_page));
    best_page = hn::IfThenElse(wins, page, best_page);
    keys = {hn::Min(keys.best, more.best), hn::Min(from_old, from_new)};
  }
};

/// Calls `use(first row, label or kUnsure, runners-up)` for each panel. `candidates` increase.
template <class Use>
HWY_INLINE void for_nearest_two(PanelBlock block, MatrixView<float> centers,
                                std::span<const Label> candidates, const Use& use) {
  const Margin margin(block.cols, kKeyLabels);
  const Ints distance_bits = broadcast(~kKeyLabels);
  const Ints farthest = hn::BitCast(kInts, broadcast(FLT_MAX));
  for (Index row = 0; row < block.rows; row += kTileRows) {
    const float* panels = block.values + row * block.cols;
    RunnersUp found[kTilePanels];
    COVEY_UNROLL
    for (RunnersUp& two : found) two = {{farthest, farthest}, hn::Zero(kInts), hn::Zero(kInts)};
    for (std::span<const Label> rest = candidates; !rest.empty();) {
      const Label page = rest.front() & ~kKeyLabels;
      const auto end = rest.back() <= page + kKeyLabels
                           ? rest.end()
                           : std::upper_bound(rest.begin(), rest.end(), page + kKeyLabels);
      LowestKeys keys[kTilePanels];
      COVEY_UNROLL
      for (LowestKeys& two : keys) two = {farthest, farthest};
      for_distances(panels, centers, {rest.begin(), end},
                    [&](Index c, int p, Floats distance) HWY_ATTR {
                      keys[p].offer(hn::BitCast(kInts, distance), rest[c] - page, distance_bits);
                    });
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) {
        if (page == 0) {
          found[p].keys = keys[p];
        } else {
          found[p].merge(keys[p], broadcast(page));
        }
      }
      rest = {end, rest.end()};
    }
    Floats norms[kTilePanels];
    squared_norms(panels, block.cols, norms);
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      // False for a row with NaN or one too large for float32, as it should be.
      const auto sure = hn::Gt(hn::BitCast(kFloats, found[p].keys.second),
                               margin.above(hn::BitCast(kFloats, found[p].keys.best), norms[p]));
      use(row + p * kPanelRows,
          hn::IfThenElse(hn::RebindMask(kInts, sure), found[p].best_label(), broadcast(kUnsure)),
          found[p]);
    }
  }
}

}  // namespace

template <class T>
void pack_block(RowSet<T> rows, Range range, Frame<T> frame, float* block) {
  const Index cols = rows.cols;
  // Each load also asks for the same part of a row further on.
  const Index ahead = std::max(kPanelRows, rows_ahead<T>(cols));
  const bool in_place = rows.selection == nullptr && range.size() == kBlockRows;
  for (Index first = 0; first < kBlockRows; first += kPanelRows) {
    float* panel = block + panel_offset(first, cols);
    const auto pack = [&](const auto& row_at) HWY_ATTR {
      const auto pack_columns = [&](Index j, Index count) HWY_ATTR __attribute__((always_inline)) {
        Floats square[kPanelRows];
        COVEY_UNROLL
        for (Index r = 0; r < kPanelRows; ++r) {
          square[r] = load_framed(row_at(r), frame, j, count);
          prefetch_vector(row_at(r + ahead) + j, count);
        }
        transpose<float>(square);
        COVEY_UNROLL
        for (Index c = 0; c < kPanelRows; ++c) {
          if (c < count) store(square[c], panel + (j + c) * kTileRows);
        }
      };
      Index j = 0;
      for (; j + kPanelRows <= cols; j += kPanelRows) pack_columns(j, kPanelRows);
      // Told that half of the columns are missing, the compiler leaves out their work.
      if (cols - j > kPanelRows / 2) {
        pack_columns(j, cols - j);
      } else if (j < cols) {
        pack_columns(j, std::min(cols - j, kPanelRows / 2));
      }
    };
    const Index start = range.begin + first;
    if (in_place) {
      pack([&, base = rows.row(start)](Index r) { return base + r * cols; });
    } else {
      pack([&](Index r) { return rows.row(std::min(start + r, range.end - 1)); });
    }
  }
}

void nearest_in_block(PanelBlock block, MatrixView<float> centers,
                      std::span<const Label> candidates, bool flag_changes, Label* labels,
                      Flagged& flagged) {
  LabelWriter writer(block.rows, flag_changes, labels, flagged);
  for_nearest_two(block, centers, candidates,
                  [&](Index row, Ints label, const RunnersUp& /*two*/)
                      HWY_ATTR { writer.write(row, label); });
}

void two_nearest_in_block(PanelBlock block, MatrixView<float> centers, std::span<const Label> all,
                          BlockRunnersUp& found) {
  const auto record = [&](Index row, Ints label, const RunnersUp& two) HWY_ATTR {
    const auto distance = [](Ints key) HWY_ATTR {
      return hn::BitCast(kFloats, hn::And(key, broadcast(~kKeyLabels)));
    };
    const auto overflowed = hn::Eq(two.keys.second, hn::BitCast(kInts, broadcast(FLT_MAX)));
    store(hn::IfThenElse(overflowed, broadcast(kUnsure), label), found.first + row);
    store(two.second_label(), found.second + row);
    store(distance(two.keys.best), found.first_distance + row);
    store(distance(two.keys.second), found.second_distance + row);
  };
  for_nearest_two(block, centers, all, record);
}

void block_distances(PanelBlock block, MatrixView<float> points, std::span<const Label> chosen,
                     float* table) {
  for (Index row = 0; row < kBlockRows; row += kTileRows) {
    const auto write = [&](Index c, int p, Floats distance) HWY_ATTR {
      store(distance, table + c * kBlockRows + row + p * kPanelRows);
    };
    for_even_tiles<6>(std::ssize(chosen), [&](auto size, Index first) HWY_ATTR {
      distance_tile<size()>(block.values + row * block.cols, points, chosen.data(), first, write);
    });
  }
}

void descend_block(PanelBlock block, MatrixView<float> nodes, std::span<const Label> next_places,
                   Label* places) {
  const Margin margin(block.cols, 0);
  for (Index row = 0; row < block.rows; row += kTileRows) {
    const float* panels = block.values + row * block.cols;
    Floats norms[kTilePanels];
    squared_norms(panels, block.cols, norms);
    Ints place[kTilePanels];
    COVEY_UNROLL
    for (Ints& start : place) start = broadcast(next_places[0]);
    // In the order of their parents, which meets each fork before those below it.
    for (const Label left : next_places) {
      if (left < 0) continue;
      const Label children[] = {left, left + 1};
      Floats to[2][kTilePanels];
      distance_tile<2>(panels, nodes, children, 0,
                       [&](Index side, int p, Floats distance)
                           HWY_ATTR { to[side][p] = distance; });
      COVEY_UNROLL
      for (int side = 0; side < 2; ++side) {
        const Ints next = broadcast(next_places[left + side]);
        COVEY_UNROLL
        for (int p = 0; p < kTilePanels; ++p) {
          const auto nearer = hn::Gt(to[1 - side][p], margin.above(to[side][p], norms[p]));
          const auto goes =
              hn::And(hn::Eq(place[p], broadcast(left)), hn::RebindMask(kInts, nearer));
          place[p] = hn::IfThenElse(goes, next, place[p]);
        }
      }
    }
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) store(place[p], places + row + p * kPanelRows);
  }
}

void bounding_box(PanelBlock block, float* box) {
  for (Index j = 0; j < block.cols; ++j) {
    Floats low = load(block.values + j * kTileRows);
    Floats high = low;
    auto broken = hn::IsNaN(low);
    for (Index row = kPanelRows; row < kBlockRows; row += kPanelRows) {
      const Floats value = load(block.values + panel_offset(row, block.cols) + j * kTileRows);
      low = hn::Min(low, value);
      high = hn::Max(high, value);
      broken = hn::Or(broken, hn::IsNaN(value));
    }
    const bool sound = hn::AllFalse(kFloats, broken);
    box[j] = sound ? min_of_lanes(low) : -FLT_MAX;
    box[block.cols + j] = sound ? max_of_lanes(high) : FLT_MAX;
  }
}

Index centers_near_box(const float* box, MatrixView<float> columns, Index n_centers, float* scratch,
                       Label* survivors) {
  const Index cols = columns.rows();
  const Floats zero = broadcast(0.0F);
  // Every point of the box has some centre within this distance.
  Floats reach = broadcast(FLT_MAX);
  for (Index c = 0; c < n_centers; c += kPanelRows) {
    Floats nearest = zero;
    Floats farthest = zero;
    for (Index j = 0; j < cols; ++j) {
      const Floats below = broadcast(box[j]) - load(columns.row(j) + c);
      const Floats above = load(columns.row(j) + c) - broadcast(box[cols + j]);
      const Floats outside = hn::Max(hn::Max(below, above), zero);
      const Floats across = hn::Min(below, above);
      nearest = hn::MulAdd(outside, outside, nearest);
      farthest = hn::MulAdd(across, across, farthest);
    }
    store(nearest, scratch + c);
    reach = hn::IfThenElse(hn::Lt(farthest, reach), farthest, reach);
  }
  float corner = 0;
  for (Index j = 0; j < cols; ++j) {
    corner += std::max(box[j] * box[j], box[cols + j] * box[cols + j]);
  }
  const Floats limit = Margin(cols, 0).above(broadcast(min_of_lanes(reach)), broadcast(corner));
  Index count = 0;
  for (Index c = 0; c < n_centers; c += kPanelRows) {
    const Ints labels = hn::Iota(kInts, c);
    const auto keep = hn::AndNot(hn::RebindMask(kInts, hn::Gt(load(scratch + c), limit)),
                                 hn::Lt(labels, broadcast(static_cast<Label>(n_centers))));
    store(compress(labels, keep), survivors + count);
    count += hn::CountTrue(kInts, keep);
  }
  return count;
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void pack_block(RowSet<T> rows, Range range, Frame<T> frame, float* block) {
  COVEY_DISPATCH(pack_block<T>)(rows, range, frame, block);
}

template void pack_block(RowSet<float>, Range, Frame<float>, float*);
template void pack_block(RowSet<double>, Range, Frame<double>, float*);

void nearest_in_block(PanelBlock block, MatrixView<float> centers,
                      std::span<const Label> candidates, bool flag_changes, Label* labels,
                      Flagged& flagged) {
  COVEY_DISPATCH(nearest_in_block)(block, centers, candidates, flag_changes, labels, flagged);
}

void two_nearest_in_block(PanelBlock block, MatrixView<float> centers, std::span<const Label> all,
                          BlockRunnersUp& found) {
  COVEY_DISPATCH(two_nearest_in_block)(block, centers, all, found);
}

void block_distances(PanelBlock block, MatrixView<float> points, std::span<const Label> chosen,
                     float* table) {
  COVEY_DISPATCH(block_distances)(block, points, chosen, table);
}

void descend_block(PanelBlock block, MatrixView<float> nodes, std::span<const Label> next_places,
                   Label* places) {
  COVEY_DISPATCH(descend_block)(block, nodes, next_places, places);
}

void bounding_box(PanelBlock block, float* box) { COVEY_DISPATCH(bounding_box)(block, box); }

Index centers_near_box(const float* box, MatrixView<float> columns, Index n_centers, float* scratch,
                       Label* survivors) {
  return COVEY_DISPATCH(centers_near_box)(box, columns, n_centers, scratch, survivors);
}

}  // namespace covey::kernels
#endif
