#include "kernels/decimals.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/decimals.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

void read_decimals(const char* /*text*/, std::span<const std::uint32_t> ends, char /*mark*/,
                   Decimals& out) {
  std::fill_n(out.values, ends.size() - 1, NAN);
}

#else

// A lane holds a field. Its last 8 x kWords bytes are that many words, the earliest byte lowest.
using Word = std::uint64_t;
using Words = Vec<Word>;
using Byte = std::uint8_t;

constexpr Index kMostDigits = 22;  // 10^22 is the last power of ten that a double holds

template <class T, class V>
HWY_INLINE Vec<T> as(V value) {
  return hn::BitCast(Tag<T>(), value);
}

HWY_INLINE Words where(hn::Mask<Tag<Byte> > bytes) {
  return as<Word>(hn::VecFromMask(Tag<Byte>(), bytes));
}

/// How many bytes of each word are set.
HWY_INLINE Words count_bytes(Words bytes) {
  return hn::SumsOf8(as<Byte>(bytes) & broadcast<Byte>(1));
}

/// The number that eight digits spell, each a byte from 0 to 9.
HWY_INLINE Vec<double> value_of(Words digits) {
  const auto pairs = hn::ShiftRight<8>(as<std::uint16_t>(digits) * broadcast<std::uint16_t>(0xA01));
  const auto fours =
      hn::ShiftRight<16>(as<std::uint32_t>(pairs) * broadcast<std::uint32_t>(0x640001));
  const Words all =
      hn::MulEven(fours, broadcast<std::uint32_t>(10'000)) + hn::ShiftRight<32>(as<Word>(fours));
  const Vec<double> unit_places = broadcast(0x1p52);
  return (as<double>(all) | unit_places) - unit_places;
}

template <int kBits>
HWY_INLINE Vec<double> power_of_ten(Words exponent) {
  constexpr double kSquares[] = {1e1, 1e2, 1e4, 1e8, 1e16};
  Vec<double> power = broadcast(1.0);
  COVEY_UNROLL
  for (int bit = 0; bit < kBits; ++bit) {
    const auto set =
        hn::RebindMask(Tag<double>(), hn::TestBit(exponent, broadcast(Word{1} << bit)));
    power = hn::IfThenElse(set, power * broadcast(kSquares[bit]), power);
  }
  return power;
}

/// (10^8 `upper` + `lower`) / `divisor`, whole numbers all. The quotient is corrected by its exact
/// remainder, and is NaN if the correction's own error could change the rounding.
HWY_INLINE Vec<double> long_quotient(Vec<double> upper, Vec<double> lower, Vec<double> divisor) {
  const Vec<double> shift = broadcast(1e8);
  const Vec<double> high = hn::MulAdd(upper, shift, lower);
  const Vec<double> low = hn::MulSub(upper, shift, high) + lower;
  const Vec<double> rough = high / divisor;
  const Vec<double> correction = (hn::NegMulAdd(rough, divisor, high) + low) / divisor;
  const Vec<double> least = hn::MulAdd(correction, broadcast(1 - 0x1p-40), rough);
  const Vec<double> most = hn::MulAdd(correction, broadcast(1 + 0x1p-40), rough);
  return hn::IfThenElse(least == most, least, broadcast<double>(NAN));
}

template <int kWords>
struct Fields {
  alignas(64) Word words[kWords][Decimals::kMostFields];
  alignas(64) Word sizes[Decimals::kMostFields];  ///< twice the bytes after any sign, plus the sign
};

/// Turns each word into the double that its digits spell, and each size into a divisor with the
/// field's sign, or NaN.
template <int kWords>
HWY_INLINE void read_digits(Fields<kWords>& fields, Index first, char mark, Decimals& out) {
  const Words zero = broadcast<Word>(0);
  const Words packed = load(fields.sizes + first);
  const Words size = hn::ShiftRight<1>(packed);
  // A longer field is refused below, whatever these bytes are.
  const auto size_bytes =
      hn::TableLookupBytes(as<Byte>(size), hn::Iota(Tag<Byte>(), 0) & broadcast<Byte>(8));
  const auto from_end = broadcast<Byte>(7) - (hn::Iota(Tag<Byte>(), 0) & broadcast<Byte>(7));

  // From the last word back. The digits before the mark move up by a byte, into its place.
  Words stay[kWords], move[kWords];
  Words marks = zero, decimals = zero, strays = zero, passed = zero;
  COVEY_UNROLL
  for (int w = 0; w < kWords; ++w) {
    const auto inside =
        as<std::int8_t>(from_end + broadcast<Byte>(8 * w)) < as<std::int8_t>(size_bytes);
    const Words bytes = (load(fields.words[w] + first) ^ as<Word>(broadcast<Byte>('0'))) &
                        where(hn::RebindMask(Tag<Byte>(), inside));
    const Words at_mark = where(as<Byte>(bytes) == broadcast<Byte>(mark ^ '0'));
    const Words digits = hn::AndNot(at_mark, bytes);
    const Words here = hn::VecFromMask(Tag<Word>(), at_mark != zero);
    const Words before = passed | (here & (at_mark | (at_mark - broadcast<Word>(1))));
    strays |= as<Word>(hn::SaturatedSub(as<Byte>(digits), broadcast<Byte>(9)));
    marks += count_bytes(at_mark);
    decimals += count_bytes(hn::Not(before));
    passed |= here;
    stay[w] = hn::AndNot(before, digits);
    move[w] = before & digits;
  }
  COVEY_UNROLL
  for (int w = 0; w < kWords; ++w) {
    const Words carried = w + 1 < kWords ? hn::ShiftRight<56>(move[w + 1]) : zero;
    store(as<Word>(value_of(stay[w] | hn::ShiftLeft<8>(move[w]) | carried)),
          fields.words[w] + first);
  }

  const auto number = [](Words count) HWY_ATTR { return as<std::int64_t>(count); };
  const auto at_most = [&](Words count, std::int64_t limit)
                           HWY_ATTR { return number(count) < broadcast(limit + 1); };
  const auto fits = hn::And(at_most(size, 8 * kWords), at_most(size - marks, kMostDigits));
  const auto plain = hn::And(number(strays) == number(zero), at_most(marks, 1));
  const auto valid = hn::And(hn::And(fits, plain), number(marks) < number(size));
  const Vec<double> divisor =
      power_of_ten<kWords + 2>(decimals & passed) | as<double>(hn::ShiftLeft<63>(packed));
  store(as<Word>(
            hn::IfThenElse(hn::RebindMask(Tag<double>(), valid), divisor, broadcast<double>(NAN))),
        fields.sizes + first);
  store(marks, out.marks + first);
}

template <int kWords>
HWY_INLINE Vec<double> divide(const Fields<kWords>& fields, Index first) {
  const auto part = [&](int w) HWY_ATTR { return as<double>(load(fields.words[w] + first)); };
  const Vec<double> divisor = as<double>(load(fields.sizes + first));
  if constexpr (kWords == 1) return part(0) / divisor;  // both are exact, so this rounds correctly
  const Vec<double> upper =
      kWords == 2 ? part(1) : hn::MulAdd(part(kWords - 1), broadcast(1e8), part(1));
  return long_quotient(upper, part(0), divisor);
}

template <int kWords>
void read_fields(const char* text, std::span<const std::uint32_t> ends, char mark, Decimals& out) {
  const Index count = std::ssize(ends) - 1;
  Fields<kWords> fields;
  // Gather instructions are no faster than this, and far slower on some CPUs.
  for (Index i = 0; i < count; ++i) {
    const Word start = ends[i] + 1, end = ends[i + 1];
    fields.sizes[i] = 2 * (end - start) - (text[start] == '-');
    COVEY_UNROLL
    for (Index w = 0; w < kWords; ++w)
      std::memcpy(&fields.words[w][i], text + end - 8 * (w + 1), 8);
  }
  for (Index i = count; i % kLanes<Word> != 0; ++i) {
    fields.sizes[i] = 0;
    for (Index w = 0; w < kWords; ++w) fields.words[w][i] = 0;
  }
  // In one loop, the chain of steps would be too long for the CPU to overlap its rounds.
  for (Index i = 0; i < count; i += kLanes<Word>) read_digits(fields, i, mark, out);
  for (Index i = 0; i < count; i += kLanes<Word>) store(divide(fields, i), out.values + i);
}

void read_decimals(const char* text, std::span<const std::uint32_t> ends, char mark,
                   Decimals& out) {
  using Place = std::uint32_t;
  // Of the fields that may be read, with a sign and the byte at the end.
  Vec<Place> sizes = broadcast<Place>(0);
  for (Index i = 1; i < std::ssize(ends); i += kLanes<Place>) {
    const Index count = HWY_MIN(kLanes<Place>, std::ssize(ends) - i);
    const Vec<Place> size =
        load_first(Tag<Place>(), &ends[i], count) - load_first(Tag<Place>(), &ends[i - 1], count);
    sizes = hn::Max(sizes, hn::IfThenZeroElse(size > broadcast<Place>(Decimals::kReach + 1), size));
  }
  const Place longest = max_of_lanes(sizes);
  const auto read = longest <= 9 ? read_fields<1> : longest <= 17 ? read_fields<2> : read_fields<3>;
  read(text, ends, mark, out);
}

#endif

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void read_decimals(const char* text, std::span<const std::uint32_t> ends, char mark,
                   Decimals& out) {
  COVEY_DISPATCH(read_decimals)(text, ends, mark, out);
}

}  // namespace covey::kernels
#endif
