// What a row brings to the bounds on its distances.
#if defined(COVEY_KERNELS_SCREEN_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_SCREEN_TERMS_INL_H
#undef COVEY_KERNELS_SCREEN_TERMS_INL_H
#else
#define COVEY_KERNELS_SCREEN_TERMS_INL_H
#endif

#include <algorithm>

#include "kernels/screen.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE::screening {

using Floats = Vec<float>;
using Ints = Vec<std::int32_t>;
using IntMask = hn::Mask<Tag<std::int32_t>>;
constexpr Tag<float> kFloats;
constexpr Tag<std::int32_t> kInts;
constexpr Index kPanelRows = kLanes<float>;
constexpr float kUnderflow = 0x1p-100F;
constexpr std::int32_t kSettled = -1;

HWY_INLINE IntMask at_most(Floats a, Floats b) { return hn::RebindMask(kInts, hn::Le(a, b)); }

/// One panel of listed rows.
class Panel {
 public:
  Panel() = default;
  HWY_INLINE Panel(const std::int32_t* list, Index count)
      : rows_(load(list)),
        valid_(hn::FirstN(kInts, std::clamp<Index>(count, 0, kPanelRows))),
        first_(list[0]),
        adjacent_(count >= kPanelRows && list[kPanelRows - 1] - list[0] == kPanelRows - 1) {}

  HWY_INLINE Ints rows() const { return rows_; }
  HWY_INLINE IntMask valid() const { return valid_; }
  HWY_INLINE Floats read(const float* by_row) const {
    return adjacent_ ? load(by_row + first_) : hn::GatherIndex(kFloats, by_row, rows_);
  }
  HWY_INLINE void write(Floats values, float* by_row) const {
    adjacent_ ? store(values, by_row + first_) : hn::ScatterIndex(values, kFloats, by_row, rows_);
  }

 private:
  Ints rows_;
  IntMask valid_;
  Index first_;
  bool adjacent_;
};

/// With x = x' + e and c = c' + f, where the primes are the codes, x.c differs from x'.c' by at
/// most |e| |c| + |x'| |f|. So the squared distance is at least
///   base(x) + base(c) - 2 x'.c' - spread(x) reach(c),
/// and at most that plus twice all that was taken off.
struct RowTerms {
  Floats twice_step;
  Floats base;
  Floats spread;
  Floats rounding;
  Floats limit;
};

HWY_INLINE RowTerms row_terms(const Panel& panel, const Codes& codes, const ScreenCenters& centers,
                              const Shortlist& shortlist) {
  const Floats step = panel.read(codes.step);
  const Floats squared_norm = panel.read(codes.squared_norm);
  const Floats residual = panel.read(codes.residual);
  const float share = rounding_share(centers.cols);
  const Floats rounding = hn::MulAdd(squared_norm, broadcast(share), broadcast(kUnderflow));
  const Floats spread = hn::MulAdd(hn::Sqrt(squared_norm + rounding) + residual,
                                   broadcast(centers.relative_residual), residual);
  return {step + step, squared_norm - rounding, spread * broadcast(2 * kRoundUp), rounding,
          panel.read(shortlist.limit)};
}

/// Applies the drift of their centres to a panel of rows, sets their limits, and returns their
/// labels.
HWY_INLINE Ints loosen_upper(const ScreenBlock& block, Index first, const ScreenCenters& centers,
                             const Shortlist& shortlist) {
  const Index count = std::clamp<Index>(block.rows - first, 0, kPanelRows);
  const Ints labels = load_first(kInts, block.labels + first, count);
  const Floats upper =
      (load(block.upper + first) + hn::GatherIndex(kFloats, centers.drift, labels)) *
      broadcast(kRoundUp);
  store(upper, block.upper + first);
  store(upper * upper * broadcast(kRoundUp), shortlist.limit + first);
  return labels;
}

}  // namespace covey::kernels::HWY_NAMESPACE::screening
HWY_AFTER_NAMESPACE();

#endif
