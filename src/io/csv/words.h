// Eight bytes of text at a time. Cells are so short, and their lengths so hard to predict, that
// this beats both a loop over the bytes and a call into a vector kernel.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace covey::io {

/// The first byte of the text is the lowest. Tests on bytes set their top bits.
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
  return ~(((word & repeated(0x7F)) + repeated(0x80 - limit)) | word) & repeated(0x80);
}
constexpr Word bytes_equal(Word word, char byte) { return bytes_below(word ^ repeated(byte), 1); }

constexpr int count_bytes(Word passed) {
  return static_cast<int>((passed >> 7) * repeated(1) >> 56);
}

/// The place of the first byte that passed a test, or 8.
constexpr int first_byte(Word passed) { return std::countr_zero(passed) / 8; }

}  // namespace covey::io
