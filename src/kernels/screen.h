// Rules centres out by integer dot products and by bounds carried over from the last pass. What is
// left for each row is a shortlist that surely holds its nearest centre.
#pragma once

#include <algorithm>
#include <cmath>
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

/// A dot product outside a register tile costs as much as this many inside.
constexpr Index kLonePairCost = 4;

/// For each row of a block and each centre, at most their distance. Slots must equal labels, and
/// the stride of the codes must be whole cache lines.
struct PairBounds {
  using Bound = std::uint16_t;
  static constexpr float kLargest = 0xFFFF;

  Bound* values = nullptr;
  Index n_slots = 0;
  float units = 0;  ///< in a distance of 1

  Bound& operator()(Index row, Index slot) const {
    const Index within = row % kScreenTileRows;
    return values[(row - within) * n_slots + slot * kScreenTileRows + within];
  }
  Bound of_square(float low) const {
    return static_cast<Bound>(
        std::min(std::sqrt(std::max(low, 0.0F)) * (units * kRoundDown), kLargest));
  }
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
  PairBounds pairs{};  ///< if it has values, they take the place of `lower`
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
  std::int32_t* panels;  ///< kScreenTileRows x (stride + 16)
  float* lows;           ///< kScreenTileRows x group_size
  std::int32_t* rows;    ///< capacity + 2 kScreenTileRows
  std::int32_t* groups;  ///< capacity
  // With pair bounds:
  std::int32_t* pairs;        ///< kScreenTileRows x (n_slots + 1)
  PairBounds::Bound* drifts;  ///< n_slots
};

struct ScreenWork {
  Index pairs = 0;   ///< of a row and a centre
  Index visits = 0;  ///< of a row to one or more groups
  bool overflowed = false;
};

/// How fast the active instruction set multiplies int8. With `none`, `screen` takes only int16.
enum class Int8Dot { none, as_int16, fast };
Int8Dot int8_dot();

/// A row that gets no entry in the shortlist keeps its label.
ScreenWork screen(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
                  Shortlist& shortlist);

}  // namespace covey::kernels
