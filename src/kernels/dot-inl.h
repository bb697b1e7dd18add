// Dot products of the small integers that are packed in 32-bit words.
#if defined(COVEY_KERNELS_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_KERNELS_DOT_INL_H
#undef COVEY_KERNELS_DOT_INL_H
#else
#define COVEY_KERNELS_DOT_INL_H
#endif

#include "kernels/quantize.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Adds the dot product of the codes in each word. Only VNNI takes int8, with `rows` unsigned.
template <CodeType kType>
HWY_INLINE Vec<std::int32_t> add_dot(Vec<std::int32_t> rows, Vec<std::int32_t> center,
                                     Vec<std::int32_t> sum) {
#if HWY_TARGET == HWY_AVX3_DL
  // Highway 1.0.3 has no such operation, and does not enable the compiler's.
  if constexpr (kType == CodeType::int8) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(rows.raw), "v"(center.raw));
  } else {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(rows.raw), "v"(center.raw));
  }
  return sum;
#elif HWY_TARGET == HWY_SCALAR
  const auto low = [](auto word) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(word)); };
  return sum + low(rows) * low(center) + hn::ShiftRight<16>(rows) * hn::ShiftRight<16>(center);
#else
  const Tag<std::int32_t> words;
  const hn::Repartition<std::int16_t, Tag<std::int32_t> > codes;
  auto odd = hn::Zero(words);
  const auto even = hn::ReorderWidenMulAccumulate(words, hn::BitCast(codes, rows),
                                                  hn::BitCast(codes, center), hn::Zero(words), odd);
  return sum + hn::RearrangeToOddPlusEven(even, odd);
#endif
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
