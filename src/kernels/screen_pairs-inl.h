// Elkan's bounds, one for each row and centre. On wide rows a lone dot product costs only about
// four of a register tile's, and these bounds leave a few in a hundred to be taken.
#if defined(COVEY_KERNELS_SCREEN_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_SCREEN_PAIRS_INL_H
#undef COVEY_KERNELS_SCREEN_PAIRS_INL_H
#else
#define COVEY_KERNELS_SCREEN_PAIRS_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/compress-inl.h"
#include "kernels/dot-inl.h"
#include "kernels/screen_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE::screening {

using Bound = PairBounds::Bound;
constexpr hn::Rebind<Bound, Tag<float>> kPanelBounds;

/// The bound for each of these squared distances, as `PairBounds::of_square` gives it.
HWY_INLINE Ints in_units(Floats squares, PairBounds pairs) {
  const Floats units = hn::Sqrt(hn::ZeroIfNegative(squares)) * broadcast(pairs.units * kRoundDown);
  return hn::ConvertTo(kInts, hn::Min(units, broadcast(PairBounds::kLargest)));
}

/// Stores the bounds of the panel of rows from `first` on, given as squares `stride` apart.
HWY_INLINE void store_pair_bounds(PairBounds pairs, Index first, Range slots, const float* lows,
                                  Index stride) {
  Bound* bounds = &pairs(first, slots.begin);
  for (Index member = 0; member < slots.size(); ++member, bounds += kScreenTileRows) {
    const Ints whole = in_units(load(lows + member * stride), pairs);
    hn::StoreU(hn::DemoteTo(kPanelBounds, whole), kPanelBounds, bounds);
  }
}

/// Takes a block a tile of rows at a time. A pair is numbered slot x kScreenTileRows + row.
template <CodeType kType>
class PairScreener {
 public:
  PairScreener(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
               Shortlist& shortlist, ScreenWork& work)
      : block_(block),
        centers_(centers),
        scratch_(scratch),
        shortlist_(shortlist),
        work_(work),
        stride_(Codes::stride(kType, centers.cols)) {}

  /// Lists the rows of the tiles in which so much is open that it is faster to take all pairs, and
  /// returns their number.
  HWY_NOINLINE Index run() {
    for (Index slot = 0; slot < centers_.n_slots; ++slot) {
      const float units = centers_.drift[slot] * block_.pairs.units * kRoundUp;
      scratch_.drifts[slot] = static_cast<Bound>(std::ceil(std::min(units, PairBounds::kLargest)));
    }
    Index n_left = 0;
    for (first_ = 0; first_ < block_.rows && !work_.overflowed; first_ += kScreenTileRows) {
      const Index rows = std::min(kScreenTileRows, block_.rows - first_);
      const Index n_open = list_own_pairs(rows);
      if (n_open == 0) continue;
      const Index listed = shortlist_.size;
      load_rows(n_open);
      measure(n_open);
      const Index n_pairs = list_other_pairs();
      if (kLonePairCost * n_pairs < kScreenTileRows * centers_.n_slots) {
        measure(n_pairs);
      } else {
        shortlist_.size = listed;
        std::iota(scratch_.rows + n_left, scratch_.rows + n_left + rows, first_);
        n_left += rows;
      }
    }
    return n_left;
  }

 private:
  static constexpr int kPanels = kScreenTileRows / kPanelRows;
  static constexpr int kChains = std::min<int>(4, kPanelRows);

  /// Applies the drift. A row is open unless its own centre is the only one within its upper bound.
  Index list_own_pairs(Index rows) {
    constexpr int kVectors = kScreenTileRows / kLanes<Bound>;
    Vec<Bound> lowest[kVectors], second[kVectors];
    for (int v = 0; v < kVectors; ++v) lowest[v] = second[v] = broadcast<Bound>(0xFFFF);
    Bound* bounds = &block_.pairs(first_, 0);
    const Bound* drifts = scratch_.drifts;
    for (Index slot = 0, n = centers_.n_slots; slot < n; ++slot) {
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v, bounds += kLanes<Bound>) {
        const auto bound = hn::SaturatedSub(load(bounds), broadcast(drifts[slot]));
        store(bound, bounds);
        second[v] = hn::Min(second[v], hn::Max(lowest[v], bound));
        lowest[v] = hn::Min(lowest[v], bound);
      }
    }
    Bound seconds[kScreenTileRows];
    for (int v = 0; v < kVectors; ++v) store(second[v], seconds + v * kLanes<Bound>);

    Index count = 0;
    for (Index r = 0; r < kScreenTileRows; r += kPanelRows) {
      const Ints labels = loosen_upper(block_, first_ + r, centers_, shortlist_);
      const IntMask open = hn::And(hn::FirstN(kInts, std::max<Index>(rows - r, 0)),
                                   hn::Lt(load_bounds(seconds + r), ceiling(r)));
      store(hn::IfThenElse(open, labels, broadcast(kSettled)), own_ + r);
      const Ints pairs = labels * broadcast<std::int32_t>(kScreenTileRows) + hn::Iota(kInts, r);
      store(compress(pairs, open), scratch_.pairs + count);
      count += hn::CountTrue(kInts, open);
    }
    return count;
  }

  Index list_other_pairs() const {
    Ints ceilings[kPanels], own[kPanels], pairs[kPanels];
    for (int p = 0; p < kPanels; ++p) {
      const Ints labels = load(own_ + p * kPanelRows);
      ceilings[p] =
          hn::IfThenZeroElse(hn::Eq(labels, broadcast(kSettled)), ceiling(p * kPanelRows));
      pairs[p] = hn::Iota(kInts, p * kPanelRows);
      own[p] = labels * broadcast<std::int32_t>(kScreenTileRows) + pairs[p];
    }
    const Bound* bounds = &block_.pairs(first_, 0);
    std::int32_t* next = scratch_.pairs;
    for (Index slot = 0, n = centers_.n_slots; slot < n; ++slot) {
      COVEY_UNROLL
      for (int p = 0; p < kPanels; ++p, bounds += kPanelRows) {
        const IntMask open =
            hn::And(hn::Lt(load_bounds(bounds), ceilings[p]), hn::Ne(pairs[p], own[p]));
        store(compress(pairs[p], open), next);
        next += hn::CountTrue(kInts, open);
        pairs[p] = pairs[p] + broadcast<std::int32_t>(kScreenTileRows);
      }
    }
    return next - scratch_.pairs;
  }

  static HWY_INLINE Ints load_bounds(const Bound* bounds) {
    return hn::PromoteTo(kInts, hn::LoadU(kPanelBounds, bounds));
  }

  /// For a panel of the tile's rows, the least bound that rules a centre out.
  HWY_INLINE Ints ceiling(Index r) const {
    const Floats units =
        hn::Sqrt(load(shortlist_.limit + first_ + r)) * broadcast(block_.pairs.units * kRoundUp);
    return hn::ConvertTo(kInts, hn::Min(units, broadcast(PairBounds::kLargest))) + broadcast(1);
  }

  /// Copies the codes of the open rows as the dot product takes them, and notes their terms.
  void load_rows(Index n_open) {
    for (Index i = 0; i < n_open; ++i) {
      const Index r = split(scratch_.pairs[i]).first;
      const std::int32_t* codes = block_.codes.values + (first_ + r) * stride_;
      for (Index w = 0; w < stride_; w += kPanelRows) {
        store(as_rows<kType>(load(codes + w)), scratch_.panels + r * stride_ + w);
      }
    }
    for (Index r = 0; r < kScreenTileRows; r += kPanelRows) {
      std::int32_t rows[kPanelRows];
      store(hn::Iota(kInts, first_ + r), rows);
      const RowTerms terms = row_terms(Panel(rows, kPanelRows), block_.codes, centers_, shortlist_);
      store(terms.twice_step, twice_step_ + r);
      store(terms.base, base_ + r);
      store(terms.spread, spread_ + r);
      store(terms.rounding, rounding_ + r);
    }
    work_.visits += n_open;
  }

  /// The sums of neighbouring lanes of both.
  static HWY_INLINE Ints fold([[maybe_unused]] Ints low, Ints high) {
#if HWY_TARGET == HWY_SCALAR
    return high;
#else
    return hn::ConcatEven(kInts, high, low) + hn::ConcatOdd(kInts, high, low);
#endif
  }

  /// The dot products of `kCount` pairs, each spread over an equal share of the lanes.
  template <int kCount>
  HWY_INLINE Ints dots(const std::int32_t* pairs) const {
    if constexpr (kCount > kChains) {
      return fold(dots<kCount / 2>(pairs), dots<kCount / 2>(pairs + kCount / 2));
    } else {
      const std::int32_t *rows[kCount], *centers[kCount];
      Ints sums[kCount];
      COVEY_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto [r, slot] = split(pairs[i]);
        rows[i] = scratch_.panels + r * stride_;
        centers[i] = centers_.codes + slot * stride_;
        sums[i] = hn::Zero(kInts);
      }
      for (Index w = 0; w < stride_; w += kPanelRows) {
        COVEY_UNROLL
        for (int i = 0; i < kCount; ++i) {
          sums[i] = add_dot<kType>(load(rows[i] + w), load(centers[i] + w), sums[i]);
        }
      }
      COVEY_UNROLL
      for (int left = kCount; left > 1; left /= 2) {
        COVEY_UNROLL
        for (int i = 0; i < left / 2; ++i) sums[i] = fold(sums[2 * i], sums[2 * i + 1]);
      }
      return sums[0];
    }
  }

  /// Renews the bounds of the listed pairs, tightens the limits, and shortlists what is within
  /// them.
  void measure(Index count) {
    if (count == 0) return;
    std::int32_t* pairs = scratch_.pairs;
    std::fill_n(pairs + count, kPanelRows, pairs[count - 1]);
    Bound* tile = &block_.pairs(first_, 0);
    const ScreenCenters centers = centers_;
    for (Index at = 0; at < count; at += kPanelRows) {
      // Gathers would be slower, and these loads hide behind the dot products.
      float lows[kPanelRows], factors[kPanelRows];
      std::int32_t numbers[kPanelRows];
      for (Index i = 0; i < kPanelRows; ++i) {
        const auto [r, slot] = split(pairs[at + i]);
        lows[i] = base_[r] + centers.base[slot] - spread_[r] * centers.reach[slot];
        factors[i] = centers.step[slot] * twice_step_[r];
        numbers[i] = dot_bias<kType>(centers.bias[slot]);
      }
      const Ints products = dots<kPanelRows>(pairs + at);
      const Floats low = hn::NegMulAdd(hn::ConvertTo(kFloats, products + load(numbers)),
                                       load(factors), load(lows));
      store(low, lows);
      store(in_units(low, block_.pairs), numbers);
      for (Index i = 0, n = std::min(kPanelRows, count - at); i < n; ++i) {
        const std::int32_t pair = pairs[at + i];
        tile[pair] = static_cast<Bound>(numbers[i]);
        if (lows[i] <= shortlist_.limit[first_ + split(pair).first]) shortlist(pair, lows[i]);
      }
    }
    work_.pairs += kLonePairCost * count;
  }

  HWY_INLINE void shortlist(std::int32_t pair, float low) {
    const auto [r, slot] = split(pair);
    const float reach = centers_.reach[slot];
    const float slack = (rounding_share(centers_.cols) * reach + spread_[r]) * reach + rounding_[r];
    float& limit = shortlist_.limit[first_ + r];
    limit = std::min(limit, low + 2 * slack);
    shortlist_.row[shortlist_.size] = static_cast<std::int32_t>(first_ + r);
    shortlist_.slot[shortlist_.size] = static_cast<std::int32_t>(slot);
    shortlist_.low[shortlist_.size] = low;
    work_.overflowed |= shortlist_.size == shortlist_.capacity;
    shortlist_.size += !work_.overflowed;
  }

  /// A pair's row in the tile, and its slot.
  static HWY_INLINE std::pair<Index, Index> split(std::uint32_t pair) {
    return {pair % std::uint32_t{kScreenTileRows}, pair / std::uint32_t{kScreenTileRows}};
  }

  const ScreenBlock block_;
  const ScreenCenters centers_;
  const ScreenScratch scratch_;
  Shortlist& shortlist_;
  ScreenWork& work_;
  const Index stride_;
  Index first_ = 0;  ///< the tile's first row
  // By row of the tile:
  std::int32_t own_[kScreenTileRows];
  float twice_step_[kScreenTileRows], base_[kScreenTileRows];
  float spread_[kScreenTileRows], rounding_[kScreenTileRows];
};

}  // namespace covey::kernels::HWY_NAMESPACE::screening
HWY_AFTER_NAMESPACE();

#endif
