#include "kernels/find_bytes.h"

#include <bit>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/find_bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// A bit for each of 64 bytes.
HWY_INLINE std::uint64_t matches(const std::uint8_t* bytes, std::uint8_t wanted) {
  using Byte = std::uint8_t;
  std::uint64_t all = 0;
  COVEY_UNROLL
  for (Index i = 0; i < 64; i += kLanes<Byte>) {
    const Vec<Byte> part = load(bytes + i);
    const auto line_ends = hn::Or(part == broadcast<Byte>('\n'), part == broadcast<Byte>('\r'));
    std::uint64_t bits = 0;
    hn::StoreMaskBits(Tag<Byte>(), hn::Or(part == broadcast(wanted), line_ends),
                      reinterpret_cast<Byte*>(&bits));
    all |= bits << i;
  }
  return all;
}

Index find_bytes(std::string_view text, char wanted, std::uint32_t* places) {
  constexpr int kBurst = 6;
  static_assert(kBurst <= kFindBytesSlack);
  Index count = 0;
  std::uint32_t start = 0;
  for (; start + 64 <= text.size(); start += 64) {
    std::uint64_t bits =
        matches(reinterpret_cast<const std::uint8_t*>(text.data()) + start, wanted);
    std::uint32_t* next = places + count;
    count += static_cast<Index>(hwy::PopCount(bits));
    // Whole bursts, whatever is left of the bits: a branch on each bit would be mispredicted.
    for (; bits != 0; next += kBurst) {
      COVEY_UNROLL
      for (int i = 0; i < kBurst; ++i, bits &= bits - 1) next[i] = start + std::countr_zero(bits);
    }
  }
  for (; start < text.size(); ++start) {
    if (text[start] == wanted || text[start] == '\n' || text[start] == '\r')
      places[count++] = start;
  }
  return count;
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

Index find_bytes(std::string_view text, char wanted, std::uint32_t* places) {
  return COVEY_DISPATCH(find_bytes)(text, wanted, places);
}

}  // namespace covey::kernels
#endif
