#include "kernels/coded_panels.h"

#include <cmath>

#define HWY_WANT_AVX3_DL
#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/coded_panels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/dot-inl.h"
#include "kernels/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

/// The squared length of a row that is not finite, or too long to code.
constexpr std::int32_t kUncoded = -1;

/// Whether the grid's rounding cannot have put the best two in the wrong order.
///
/// A key is half the squared distance less half the row's squared length. Halving loses under 2 in
/// all, and the conversions to float32 less than the factors allow for.
HWY_INLINE auto is_sure(LowestKeys keys, Ints squared_length, Ints label_mask, float rounding) {
  const Ints half_length = hn::ShiftRight<1>(squared_length);
  const Ints best = hn::Or(keys.best, label_mask) + half_length + broadcast(2);
  const Ints second = hn::AndNot(label_mask, keys.second) + half_length;
  const Floats reach =
      hn::MulAdd(hn::Sqrt(hn::ConvertTo(kFloats, best)), broadcast(1 + 0x1p-20F),
                 broadcast(rounding * 1.4143F));  // two roundings, in units of the root of 2
  const auto apart = hn::Gt(hn::ConvertTo(kFloats, second), reach * reach);
  return hn::And(hn::RebindMask(kInts, apart), hn::Ne(squared_length, broadcast(kUncoded)));
}

}  // namespace

void code_block(PanelBlock block, float gain, std::int32_t* codes) {
  const Index words = coded_words(block.cols);
  // Adding this rounds a small value to an integer, and leaves that in the low bits.
  const Floats shifter = broadcast(0x1.8p23F);
  // A little less, for the rounding of the norms.
  const float radius = 0.999F * static_cast<float>(kCodeRadius) / gain;
  for (Index row = 0; row < kBlockRows; row += kTileRows) {
    const float* columns = block.values + row * block.cols;
    std::int32_t* out = codes + row * words;
    Floats norms[kTilePanels];
    Ints lengths[kTilePanels];
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      norms[p] = hn::Zero(kFloats);
      lengths[p] = hn::Zero(kInts);
    }
    const auto code_word = [&](Index j, bool pair) HWY_ATTR __attribute__((always_inline)) {
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) {
        const Floats low = load(columns + j * kTileRows + p * kPanelRows);
        const Floats high =
            pair ? load(columns + (j + 1) * kTileRows + p * kPanelRows) : hn::Zero(kFloats);
        norms[p] = norms[p] + hn::MulAdd(low, low, high * high);
        const Ints word = hn::OrAnd(
            hn::ShiftLeft<16>(hn::BitCast(kInts, hn::MulAdd(high, broadcast(gain), shifter))),
            hn::BitCast(kInts, hn::MulAdd(low, broadcast(gain), shifter)), broadcast(0xFFFF));
        lengths[p] = add_dot<CodeType::int16>(word, word, lengths[p]);
        store(word, out + j / 2 * kTileRows + p * kPanelRows);
      }
    };
    for (Index j = 0; j + 1 < block.cols; j += 2) code_word(j, true);
    if (block.cols % 2 != 0) code_word(block.cols - 1, false);
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      const auto fits = hn::RebindMask(kInts, hn::Lt(norms[p], broadcast(radius * radius)));
      store(hn::IfThenElse(fits, lengths[p], broadcast(kUncoded)),
            out + (words - 1) * kTileRows + p * kPanelRows);
    }
  }
}

void nearest_in_coded_block(const std::int32_t* codes, Index rows, const GridCenters& centers,
                            std::span<const std::byte> upcoming, bool flag_changes, Label* labels,
                            Flagged& flagged) {
  const Index words = coded_words(centers.cols);
  const Ints label_mask = broadcast(centers.label_mask);
  const Ints distance_bits = hn::Not(label_mask);
  // Half a step in each of a row's columns, and a little for its framing.
  const float rounding = 0.51F * std::sqrt(static_cast<float>(centers.cols)) + centers.residual;
  const Index n_steps =
      kBlockRows / kTileRows * divide_up(centers.count, kTileCenters) * (words - 1);
  const Index stride = std::min<Index>(128, std::ssize(upcoming) / n_steps);
  const std::byte* ahead = upcoming.data();
  LabelWriter writer(rows, flag_changes, labels, flagged);

  for (Index row = 0; row < rows; row += kTileRows) {
    const std::int32_t* const panels = codes + row * words;
    const std::int32_t* const lengths = panels + (words - 1) * kTileRows;
    const std::int32_t* center_words = centers.words;
    LowestKeys keys[kTilePanels];
    COVEY_UNROLL
    for (LowestKeys& two : keys) two.best = two.second = broadcast(GridCenters::kFarthest);
    for (Index first = 0; first < centers.count; first += kTileCenters) {
      Ints sums[kTileCenters][kTilePanels];
      COVEY_UNROLL
      for (int s = 0; s < kTileCenters * kTilePanels; ++s) {
        sums[s / kTilePanels][s % kTilePanels] = broadcast(center_words[s / kTilePanels]);
      }
      center_words += kTileCenters;
      const std::int32_t* column = panels;
      do {
        __builtin_prefetch(ahead, 0, 2);
        __builtin_prefetch(ahead + 64, 0, 2);
        ahead += stride;
        Ints values[kTilePanels];
        COVEY_UNROLL
        for (int p = 0; p < kTilePanels; ++p) values[p] = load(column + p * kPanelRows);
        COVEY_UNROLL
        for (int c = 0; c < kTileCenters; ++c) {
          const Ints center = broadcast(center_words[c]);
          COVEY_UNROLL
          for (int p = 0; p < kTilePanels; ++p) {
            sums[c][p] = add_dot<CodeType::int16>(values[p], center, sums[c][p]);
          }
        }
        center_words += kTileCenters;
        column += kTileRows;
      } while (column != lengths);
      COVEY_UNROLL
      for (int c = 0; c < kTileCenters; ++c) {
        const Label label = centers.labels[first + c];
        COVEY_UNROLL
        for (int p = 0; p < kTilePanels; ++p) keys[p].offer(sums[c][p], label, distance_bits);
      }
    }
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) {
      const Ints label = hn::And(keys[p].best, label_mask);
      const auto sure =
          hn::And(is_sure(keys[p], load(lengths + p * kPanelRows), label_mask, rounding),
                  hn::Ne(label, label_mask));
      writer.write(row + p * kPanelRows, hn::IfThenElse(sure, label, broadcast(kUnsure)));
    }
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void code_block(PanelBlock block, float gain, std::int32_t* codes) {
  COVEY_DISPATCH(code_block)(block, gain, codes);
}

void nearest_in_coded_block(const std::int32_t* codes, Index rows, const GridCenters& centers,
                            std::span<const std::byte> upcoming, bool flag_changes, Label* labels,
                            Flagged& flagged) {
  COVEY_DISPATCH(nearest_in_coded_block)(codes, rows, centers, upcoming, flag_changes, labels,
                                         flagged);
}

}  // namespace covey::kernels
#endif
