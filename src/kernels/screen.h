// Rules centres out by integer dot products and by bounds carried over from the last pass. What is
// left for each row is a shortlist that surely holds its nearest centre.
#pragma once

#include <cstdint>

#include "kernels/quantize.h"

namespace covey::kernels {

/// Rows go through the registers this many at a time, at most.
constexpr Index kScreenTileRows = 32;
/// Groups of centres, and so the slots, come in multiples of this.
constexpr Index kSlotMultiple = 4;
/// Factors that keep a float32 bound on the safe side of a few roundings.
constexpr float kRoundUp = 1 + 0x1p-21F;
constexpr float kRoundDown = 1 - 0x1p-21F;

/// The share of |x|^2 + |c|^2 by which float32 rounding can move a squared distance: cols
/// roundings in each norm, and a few to combine them with the dot product.
constexpr float rounding_share(Index cols) { return 0x1p-24F * static_cast<float>(cols + 32); }

/// The centres, in slots that put the members of a group side by side.
struct ScreenCenters {
  CodeType type;
  Index cols;
  Index n_slots;
  Index group_size;
  const std::int32_t* codes;
  const std::int32_t* bias;  ///< cancels the 128 that makes int8 rows unsigned
  const float* step;
  const float* base;   ///< |c|^2, rounded down
  const float* reach;  ///< at least |c|, and at least residual / relative_residual
  float relative_residual;
  // Since the last pass:
  const float* drift;            ///< by label, the distance moved
  const std::int32_t* group_of;  ///< by label
  const float* group_drift;      ///< the largest in each group

  Index n_groups() const { return divide_up(n_slots, group_size); }
};

struct ScreenBlock {
  Index rows;
  Index capacity;  ///< the length of each array; a multiple of kScreenTileRows
  Codes codes;
  const Label* labels;  ///< from the last pass; null if there was none, and the bounds are unset
  float* upper;         ///< at least the distance to the row's centre
  /// For each group, at most the distance to any member that is not the row's centre. On return it
  /// leaves out the shortlisted members too.
  float* lower;
};

struct Shortlist {
  Index size;
  Index capacity;  ///< the arrays hold 16 more
  std::int32_t* row;
  std::int32_t* slot;
  float* low;    ///< at most the squared distance
  float* limit;  ///< by row, at least the squared distance to its nearest centre
};

struct ScreenScratch {
  std::int32_t* panels;  ///< kScreenTileRows x (words + 16)
  float* lows;           ///< kScreenTileRows x group_size
  std::int32_t* rows;    ///< capacity + 2 kScreenTileRows
  std::int32_t* groups;  ///< capacity
};

struct ScreenWork {
  Index pairs = 0;   ///< of a row and a centre
  Index visits = 0;  ///< of a row to one or more groups
  bool overflowed = false;
};

/// Whether the active instruction set multiplies int8 faster than int16. Without that, `screen`
/// takes only int16.
bool has_int8_dot_product();

/// A row that gets no entry in the shortlist keeps its label.
ScreenWork screen(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
                  Shortlist& shortlist);

}  // namespace covey::kernels
