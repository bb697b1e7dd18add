// Panels of int16 codes: half the bytes and half the arithmetic of float32 panels.
//
// Rows and centres are rounded to one grid, on which distances are exact integers. So a true
// distance differs from a computed one by at most the two roundings.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/panels.h"

namespace covey::kernels {

/// No code is longer than this, so that half of any squared distance fits 31 bits.
constexpr double kCodeRadius = 32000;
/// Beyond these, roundings could overflow a sum, or a label would crowd out its distance.
constexpr Index kMaxGridCols = Index{1} << 14;
constexpr Index kMaxGridCenters = Index{1} << 15;

/// A block of codes has two columns to a word, and a last word for each row's squared length.
constexpr Index coded_words(Index cols) { return divide_up(cols, 2) + 1; }

/// Rounds `gain` times the block to `kBlockRows` x `coded_words` words.
void code_block(PanelBlock block, float gain, std::int32_t* codes);

struct GridCenters {
  /// For each `kTileCenters` centres, word by word: half their squared lengths, then their negated
  /// codes. Spare places have `kFarthest` and zeros.
  const std::int32_t* words;
  /// By place, the label; `label_mask` for a centre that has been drawn in to `kCodeRadius`, which
  /// brings it no farther from any coded row.
  const Label* labels;
  Index count;
  Index cols;
  std::int32_t label_mask;
  float residual;  ///< at least the distance from any centre to its code

  static constexpr std::int32_t kFarthest = INT32_MAX;
};

/// As `nearest_in_block`, for `rows` coded rows. Meanwhile prefetches `upcoming`.
void nearest_in_coded_block(const std::int32_t* codes, Index rows, const GridCenters& centers,
                            std::span<const std::byte> upcoming, bool flag_changes, Label* labels,
                            Flagged& flagged);

}  // namespace covey::kernels
