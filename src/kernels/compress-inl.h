#if defined(COVEY_KERNELS_COMPRESS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_COMPRESS_INL_H
#undef COVEY_KERNELS_COMPRESS_INL_H
#else
#define COVEY_KERNELS_COMPRESS_INL_H
#endif

#include <array>
#include <cstdint>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// For each set of `kCount` lanes, those lanes in order. Highway 1.0's Compress has such tables
/// too, but g++ copies them to the stack at every call.
template <class Lane, Index kCount>
constexpr auto kKeptLanes = [] {
  std::array<std::array<Lane, kCount>, 1 << kCount> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    for (Index lane = 0, next = 0; lane < kCount; ++lane) {
      if (((bits >> lane) & 1) != 0) table[bits][next++] = lane;
    }
  }
  return table;
}();

/// Moves the kept lanes of a vector of 32-bit values to its front.
template <class V, class M>
HWY_INLINE V compress(V values, M kept) {
#if HWY_TARGET == HWY_AVX2
  const hn::DFromV<V> tag;
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(tag, kept, bits);
  const auto lanes =
      hn::LoadU(hn::Full64<std::uint8_t>(), kKeptLanes<std::uint8_t, 8>[bits[0]].data());
  return hn::TableLookupLanes(values,
                              hn::IndicesFromVec(tag, hn::PromoteTo(Tag<std::int32_t>(), lanes)));
#else
  return hn::Compress(values, kept);
#endif
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
