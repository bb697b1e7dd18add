#include "kernels/screen.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <numeric>

#define HWY_WANT_AVX3_DL
#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/screen.cpp"
#include <hwy/foreach_target.h>

#include "kernels/screen_pairs-inl.h"
#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

using namespace screening;

constexpr int kTilePanels = 2;
constexpr int kTileCenters = kRegisters / 4;  // half of the registers hold sums
constexpr Index kTileRows = kTilePanels * kPanelRows;

/// The lowest two bounds in a group. The lowest has its member's number in its last bits.
struct LowestTwo {
  Floats first;
  Floats second;
};

template <CodeType kType>
class Screener {
 public:
  Screener(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
           Shortlist& shortlist)
      : block_(block),
        centers_(centers),
        scratch_(scratch),
        shortlist_(shortlist),
        words_(Codes::words(kType, centers.cols)),
        stride_(Codes::stride(kType, centers.cols)),
        member_mask_(std::bit_ceil(static_cast<std::uint32_t>(centers.group_size)) - 1) {}

  ScreenWork run() {
    shortlist_.size = 0;
    const Index n_groups = centers_.n_groups();
    if (block_.labels == nullptr) std::fill_n(shortlist_.limit, block_.capacity, FLT_MAX);
    if (block_.labels != nullptr && block_.pairs.values != nullptr) {
      scan(PairScreener<kType>(block_, centers_, scratch_, shortlist_, work_).run(), {0, n_groups});
      return work_;
    }
    // Listed rows are gathered anew for each group, so past this share it is faster to take them
    // all.
    const double most_listed = n_groups == 1 ? 0.8 : 0.5;
    if (block_.labels == nullptr || loosen_bounds() > most_listed * block_.rows * n_groups) {
      std::iota(scratch_.rows, scratch_.rows + block_.rows, 0);
      scan(block_.rows, {0, n_groups});
      return work_;
    }
    // A row's own group goes first, since that tightens its limit for the others.
    for (Index g = 0; g < n_groups; ++g) {
      const auto own = [&](Index i) HWY_ATTR {
        return hn::Eq(load(scratch_.groups + i), broadcast(static_cast<std::int32_t>(g)));
      };
      scan(list_rows(own), {g, g + 1});
    }
    for (Index g = 0; g < n_groups && n_groups > 1; ++g) {
      const auto open = [&](Index i) HWY_ATTR {
        const Ints group = load(scratch_.groups + i);
        const Floats lower = load(block_.lower + g * block_.capacity + i);
        const auto other = hn::And(hn::Ne(group, broadcast(static_cast<std::int32_t>(g))),
                                   hn::Ne(group, broadcast(kSettled)));
        return hn::And(other, at_most(lower * lower, load(shortlist_.limit + i)));
      };
      scan(list_rows(open), {g, g + 1});
    }
    return work_;
  }

 private:
  /// Applies the centres' drift, notes the own group of each row that its bounds do not settle, and
  /// returns the number of groups that such rows may have to visit.
  Index loosen_bounds() {
    Index open = 0;
    const Index n_groups = centers_.n_groups();
    for (Index i = 0; i < block_.rows; i += kPanelRows) {
      const Index count = std::min(kPanelRows, block_.rows - i);
      const Ints labels = loosen_upper(block_, i, centers_, shortlist_);
      const Floats upper = load(block_.upper + i);
      IntMask unsettled = hn::FirstN(kInts, 0);
      for (Index g = 0; g < n_groups; ++g) {
        float* at = block_.lower + g * block_.capacity + i;
        const Floats lower = hn::ZeroIfNegative(load(at) - broadcast(centers_.group_drift[g])) *
                             broadcast(kRoundDown);
        store(lower, at);
        const IntMask near = at_most(lower, upper);
        unsettled = hn::Or(unsettled, near);
        open += hn::CountTrue(kInts, near);
      }
      const Ints own =
          n_groups == 1 ? hn::Zero(kInts) : hn::GatherIndex(kInts, centers_.group_of, labels);
      store(hn::IfThenElse(hn::And(unsettled, hn::FirstN(kInts, count)), own, broadcast(kSettled)),
            scratch_.groups + i);
    }
    return open;
  }

  template <class Test>
  HWY_INLINE Index list_rows(const Test& test) {
    Index count = 0;
    for (Index i = 0; i < block_.rows; i += kPanelRows) {
      const IntMask wanted = test(i);
      store(compress(hn::Iota(kInts, i), wanted), scratch_.rows + count);
      count += hn::CountTrue(kInts, wanted);
    }
    return count;
  }

  HWY_NOINLINE void scan(Index count, Range groups) {
    if (count == 0) return;
    std::fill_n(scratch_.rows + count, 2 * kTileRows, scratch_.rows[count - 1]);
    work_.visits += count;
    for (Index r = 0; r < std::min(count, kTileRows); ++r) {
      const std::int32_t* codes = block_.codes.values + scratch_.rows[r] * stride_;
      for (Index w = 0; w < words_; w += 16) __builtin_prefetch(codes + w, 0, 2);
    }
    for (Index at = 0; at < count && !work_.overflowed; at += kTileRows) {
      Panel panels[kTilePanels];
      RowTerms terms[kTilePanels];
      for (int p = 0; p < kTilePanels; ++p) {
        const Index first = at + p * kPanelRows;
        gather_codes(scratch_.rows + first, scratch_.panels + p * kPanelRows);
        panels[p] = Panel(scratch_.rows + first, count - first);
        terms[p] = row_terms(panels[p], block_.codes, centers_, shortlist_);
      }
      for (Index r = 0; r < kTileRows; ++r) {
        upcoming_[r] = block_.codes.values + scratch_.rows[at + kTileRows + r] * stride_;
      }
      for (Index g = groups.begin; g < groups.end; ++g) {
        const Index first_slot = g * centers_.group_size;
        const Range slots{first_slot, std::min(first_slot + centers_.group_size, centers_.n_slots)};
        LowestTwo lowest[kTilePanels];
        bound_group(slots, terms, lowest);
        work_.pairs += kTileRows * slots.size();
        for (int p = 0; p < kTilePanels; ++p) {
          if (block_.pairs.values != nullptr && at + p * kPanelRows < count) {
            store_pair_bounds(block_.pairs, scratch_.rows[at + p * kPanelRows], slots,
                              scratch_.lows + p * kPanelRows, kTileRows);
          }
          const Floats rest = shortlist_members(panels[p], slots, lowest[p],
                                                scratch_.lows + p * kPanelRows, terms[p]);
          panels[p].write(hn::Sqrt(hn::ZeroIfNegative(rest)) * broadcast(kRoundDown),
                          block_.lower + g * block_.capacity);
        }
      }
      for (int p = 0; p < kTilePanels; ++p) panels[p].write(terms[p].limit, shortlist_.limit);
    }
  }

  HWY_INLINE void gather_codes(const std::int32_t* rows, std::int32_t* panel) const {
    for (Index w = 0; w < words_; w += kPanelRows) {
      const std::int32_t* codes = block_.codes.values + w;
      Floats square[kPanelRows];
      COVEY_UNROLL
      for (Index r = 0; r < kPanelRows; ++r) {
        square[r] = hn::BitCast(kFloats, load(codes + rows[r] * stride_));
      }
      transpose<float>(square);
      COVEY_UNROLL
      for (Index c = 0; c < kPanelRows; ++c) {
        store(as_rows<kType>(hn::BitCast(kInts, square[c])), panel + (w + c) * kTileRows);
      }
    }
  }

  /// With kPrefetch it also asks for the next rows, so that memory and arithmetic overlap.
  template <int kCount, bool kPrefetch>
  HWY_INLINE void bound_tile(Index first_slot, Index member, const RowTerms* terms,
                             LowestTwo* lowest) const {
    const Index slot = first_slot + member;
    const Index stride = stride_;
    const std::int32_t* codes = centers_.codes + slot * stride;
    Ints sums[kCount][kTilePanels];
    COVEY_UNROLL
    for (int c = 0; c < kCount; ++c) {
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) {
        sums[c][p] = broadcast(dot_bias<kType>(centers_.bias[slot + c]));
      }
    }
    const std::int32_t* rows = scratch_.panels;
    const std::int32_t* const end = rows + words_ * kTileRows;
    std::size_t word = 0;
    do {
      if (kPrefetch) {
        for (const Index panel : {Index{0}, kPanelRows}) {
          __builtin_prefetch(upcoming_[panel + word % kPanelRows] + (word & -kPanelRows), 0, 2);
        }
        ++word;
      }
      Ints words[kTilePanels];
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) words[p] = load(rows + p * kPanelRows);
      COVEY_UNROLL
      for (int c = 0; c < kCount; ++c) {
        const Ints center = broadcast(codes[c * stride]);
        COVEY_UNROLL
        for (int p = 0; p < kTilePanels; ++p) {
          sums[c][p] = add_dot<kType>(words[p], center, sums[c][p]);
        }
      }
      ++codes;
      rows += kTileRows;
    } while (rows != end);

    const Ints value_bits = broadcast(~member_mask_);
    const float* steps = centers_.step + slot;
    const float* bases = centers_.base + slot;
    const float* reaches = centers_.reach + slot;
    float* lows = scratch_.lows + member * kTileRows;
    COVEY_UNROLL
    for (int c = 0; c < kCount; ++c) {
      const Ints number = broadcast(static_cast<std::int32_t>(member + c));
      const Floats step = broadcast(steps[c]);
      const Floats base = broadcast(bases[c]);
      const Floats reach = broadcast(reaches[c]);
      COVEY_UNROLL
      for (int p = 0; p < kTilePanels; ++p) {
        const Floats low =
            hn::NegMulAdd(hn::ConvertTo(kFloats, sums[c][p]) * step, terms[p].twice_step,
                          hn::NegMulAdd(terms[p].spread, reach, terms[p].base + base));
        store(low, lows + c * kTileRows + p * kPanelRows);
        const Floats key =
            hn::BitCast(kFloats, hn::OrAnd(number, hn::BitCast(kInts, low), value_bits));
        lowest[p].second = hn::Min(lowest[p].second, hn::Max(lowest[p].first, key));
        lowest[p].first = hn::Min(lowest[p].first, key);
      }
    }
  }

  HWY_NOINLINE void bound_group(Range slots, const RowTerms* terms, LowestTwo* result) const {
    LowestTwo lowest[kTilePanels];
    COVEY_UNROLL
    for (LowestTwo& two : lowest) two = {broadcast(FLT_MAX), broadcast(FLT_MAX)};
    Index member = slots.size() % kTileCenters == 0 ? kTileCenters : kSlotMultiple;
    if (member == kTileCenters) {
      bound_tile<kTileCenters, true>(slots.begin, 0, terms, lowest);
    } else {
      bound_tile<kSlotMultiple, true>(slots.begin, 0, terms, lowest);
    }
    for (; member < slots.size(); member += kTileCenters) {
      bound_tile<kTileCenters, false>(slots.begin, member, terms, lowest);
    }
    COVEY_UNROLL
    for (int p = 0; p < kTilePanels; ++p) result[p] = lowest[p];
  }

  /// Tightens the rows' limits, lists the members within them, and returns a bound on the rest.
  HWY_INLINE Floats shortlist_members(const Panel& panel, Range slots, LowestTwo lowest,
                                      const float* lows, RowTerms& terms) {
    const auto key_error = [&](Floats key) HWY_ATTR {
      return hn::MulAdd(hn::Abs(key), broadcast(0x1p-22F * (member_mask_ + 1)),
                        broadcast(kUnderflow));
    };
    const Ints slot = hn::And(hn::BitCast(kInts, lowest.first), broadcast(member_mask_)) +
                      broadcast(static_cast<std::int32_t>(slots.begin));
    const Floats reach = hn::GatherIndex(kFloats, centers_.reach, slot);
    const Floats slack =
        hn::MulAdd(hn::MulAdd(reach, broadcast(rounding_share(centers_.cols)), terms.spread), reach,
                   terms.rounding);
    terms.limit = hn::Min(terms.limit, lowest.first + key_error(lowest.first) + slack + slack);
    const Floats first = lowest.first - key_error(lowest.first);
    const Floats second = lowest.second - key_error(lowest.second);
    if (hn::AllTrue(kFloats, hn::Gt(second, terms.limit))) {
      push(panel, slot, first, terms.limit);
      return hn::IfThenElse(hn::Le(first, terms.limit), second, first);
    }
    Floats rest = broadcast(FLT_MAX);
    for (Index member = 0; member < slots.size(); ++member) {
      const Floats low = load(lows + member * kTileRows);
      push(panel, broadcast(static_cast<std::int32_t>(slots.begin + member)), low, terms.limit);
      rest = hn::IfThenElse(hn::Le(low, terms.limit), rest, hn::Min(rest, low));
    }
    return rest;
  }

  HWY_INLINE void push(const Panel& panel, Ints slot, Floats low, Floats limit) {
    const IntMask within = hn::And(panel.valid(), at_most(low, limit));
    const Index at = shortlist_.size;
    store(compress(panel.rows(), within), shortlist_.row + at);
    store(compress(slot, within), shortlist_.slot + at);
    store(compress(low, hn::RebindMask(kFloats, within)), shortlist_.low + at);
    const Index size = at + hn::CountTrue(kInts, within);
    work_.overflowed |= size > shortlist_.capacity;
    shortlist_.size = std::min(size, shortlist_.capacity);
  }

  const ScreenBlock block_;
  const ScreenCenters centers_;
  const ScreenScratch scratch_;
  Shortlist& shortlist_;
  const Index words_;
  const Index stride_;
  const std::int32_t member_mask_;
  const std::int32_t* upcoming_[kTileRows];
  ScreenWork work_;
};

}  // namespace

Int8Dot int8_dot() {
  if (HWY_TARGET == HWY_AVX3_DL) return Int8Dot::fast;
  return HWY_TARGET <= HWY_AVX2 ? Int8Dot::as_int16 : Int8Dot::none;
}

ScreenWork screen(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
                  Shortlist& shortlist) {
#if HWY_TARGET <= HWY_AVX2
  if (centers.type == CodeType::int8) {
    return Screener<CodeType::int8>(block, centers, scratch, shortlist).run();
  }
#endif
  return Screener<CodeType::int16>(block, centers, scratch, shortlist).run();
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Int8Dot int8_dot() { return COVEY_DISPATCH(int8_dot)(); }

ScreenWork screen(const ScreenBlock& block, const ScreenCenters& centers, ScreenScratch scratch,
                  Shortlist& shortlist) {
  return COVEY_DISPATCH(screen)(block, centers, scratch, shortlist);
}

}  // namespace covey::kernels
#endif
