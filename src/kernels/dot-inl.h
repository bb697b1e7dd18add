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

/// VNNI multiplies unsigned bytes by signed ones, so there rows are raised by 128.
template <CodeType kType>
constexpr bool kRaisesRows = kType == CodeType::int8 && HWY_TARGET == HWY_AVX3_DL;

/// Codes as the first operand of `add_dot`.
template <CodeType kType>
HWY_INLINE Vec<std::int32_t> as_rows(Vec<std::int32_t> codes) {
  if (!kRaisesRows<kType>) return codes;
  return hn::Xor(codes, broadcast(static_cast<std::int32_t>(0x80808080U)));
}

/// What to add to a dot product with a centre whose codes sum to `-bias / 128`.
template <CodeType kType>
HWY_INLINE std::int32_t dot_bias(const std::int32_t& bias) {
  return kRaisesRows<kType> ? bias : 0;
}

/// Adds the dot product of the codes in each word. int8 needs AVX2 or better.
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
  if constexpr (kType == CodeType::int8) {
    // The centre's signs move to the rows. No code is -128, so no sum of two products saturates.
#if HWY_TARGET == HWY_AVX2
    rows.raw =
        _mm256_maddubs_epi16(_mm256_abs_epi8(center.raw), _mm256_sign_epi8(rows.raw, center.raw));
#elif HWY_TARGET == HWY_AVX3
    const __m512i turned = _mm512_mask_sub_epi8(rows.raw, _mm512_movepi8_mask(center.raw),
                                                _mm512_setzero_si512(), rows.raw);
    rows.raw = _mm512_maddubs_epi16(_mm512_abs_epi8(center.raw), turned);
#endif
    center = hn::BitCast(words, hn::Set(codes, 1));
  }
  auto odd = hn::Zero(words);
  const auto even = hn::ReorderWidenMulAccumulate(words, hn::BitCast(codes, rows),
                                                  hn::BitCast(codes, center), hn::Zero(words), odd);
  return sum + hn::RearrangeToOddPlusEven(even, odd);
#endif
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
