// What the float32 and the int16 panels share: the tile, and the keeping of labels.
#if defined(COVEY_KERNELS_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_PANELS_INL_H
#undef COVEY_KERNELS_PANELS_INL_H
#else
#define COVEY_KERNELS_PANELS_INL_H
#endif

#include <algorithm>

#include "kernels/compress-inl.h"
#include "kernels/panels.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;
constexpr Tag<float> kFloats;
constexpr Tag<std::int32_t> kInts;
constexpr Index kPanelRows = kLanes<float>;

// With 32 registers: 16 sums, 4 panels, and the best two so far for each panel.
constexpr int kTilePanels = kRegisters / 8;
constexpr Index kTileRows = kTilePanels * kPanelRows;

/// Where the first column of the panel that holds `row` starts in a block.
constexpr Index panel_offset(Index row, Index cols) {
  return row / kTileRows * kTileRows * cols + row % kTileRows;
}

/// The lowest two keys in each lane. A key orders as a distance does, and has its centre's number
/// in its low bits.
struct LowestKeys {
  Ints best;
  Ints second;

  HWY_INLINE void offer(Ints distance, Label center, Ints distance_bits) {
    const Ints key = hn::OrAnd(broadcast(center), distance, distance_bits);
    second = hn::Min(second, hn::Max(best, key));
    best = hn::Min(best, key);
  }
};

/// Stores the labels of one block, and flags the rows that need the caller's attention.
class LabelWriter {
 public:
  HWY_INLINE LabelWriter(Index rows, bool flag_changes, Label* labels, Flagged& flagged)
      : rows_(rows), flag_changes_(flag_changes), labels_(labels), flagged_(flagged) {}
  HWY_INLINE ~LabelWriter() { flagged_.count = count_; }

  HWY_INLINE void write(Index row, Ints label) {
    const Index left = rows_ - row;
    if (left <= 0) return;
    const bool whole = left >= kPanelRows;
    const Ints old = whole ? load(labels_ + row) : load_first(kInts, labels_ + row, left);
    auto flag = hn::Eq(label, broadcast(kUnsure));
    if (flag_changes_) flag = hn::Or(flag, hn::Ne(label, old));
    if (whole) {
      store(label, labels_ + row);
    } else {
      store_first(kInts, label, labels_ + row, left);
      flag = hn::And(flag, hn::FirstN(kInts, left));
    }
    store(compress(hn::Iota(kInts, row), flag), flagged_.rows + count_);
    store(compress(old, flag), flagged_.old_labels + count_);
    count_ += hn::CountTrue(kInts, flag);
  }

 private:
  Index rows_;
  bool flag_changes_;
  Label* labels_;
  Flagged& flagged_;
  Index count_ = 0;
};

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
