// The characters of UTF-8 text that is not empty.
#pragma once

#include <string_view>

namespace covey::tagging {

constexpr bool continues_character(char c) { return (c & 0xC0) == 0x80; }

constexpr std::string_view first_character(std::string_view text) {
  std::size_t size = 1;
  while (size < text.size() && continues_character(text[size])) ++size;
  return text.substr(0, size);
}

constexpr std::string_view last_character(std::string_view text) {
  std::size_t begin = text.size() - 1;
  while (begin > 0 && continues_character(text[begin])) --begin;
  return text.substr(begin);
}

constexpr bool is_character(std::string_view text) {
  return first_character(text).size() == text.size();
}

}  // namespace covey::tagging
