// Eight bytes of text at a time. Cells are so short, and their lengths so hard to predict, that
// this beats both a loop over the bytes and a call into a vector kernel.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace covey::io {

/// The first byte of the text is the lowest. Tests on bytes set their top bits, and are right up to
/// and including the first byte that passes.
using Word = std::uint64_t;

template <class Part = Word>
Word load_word(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  Part part = 0;
  std::memcpy(&part, text, sizeof(part));
  return part;
}

constexpr Word repeated(unsigned char byte) { return 0x0101010101010101 * Word{byte}; }

/// `limit` is at most 128.
constexpr Word bytes_below(Word word, unsigned char limit) {
  return (word - repeated(limit)) & ~word & repeated(0x80);
}
constexpr Word bytes_equal(Word word, char byte) { return bytes_below(word ^ repeated(byte), 1); }

/// The place of the first byte that passed a test, or 8.
constexpr int first_byte(Word passed) { return std::countr_zero(passed) / 8; }

constexpr int count_leading_digits(Word word) {
  const Word values = word ^ repeated('0');
  return first_byte(((values + repeated(0x80 - 10)) | values) & repeated(0x80));
}

/// The number that the first `count` bytes spell, for 1 to 8 digits.
constexpr Word value_of_digits(Word word, int count) {
  word = (word ^ repeated('0')) << (64 - 8 * count);
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

}  // namespace covey::io
