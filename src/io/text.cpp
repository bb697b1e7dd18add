#include "io/text.h"

#include <fmt/compile.h>
#include <utf8proc.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace covey::io {
namespace {

bool starts_character(char c) { return (c & 0xC0) != 0x80; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_ascii(char c) { return (c & 0x80) == 0; }

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Takes the first character from `text`. A byte that starts none gives -1.
utf8proc_int32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = -1;
  const Index size = utf8proc_iterate(bytes_of(text), std::ssize(text), &character);
  text.remove_prefix(std::max<Index>(size, 1));
  return character;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  for (std::size_t size = 0; size != text.size() && !text.empty();) {
    if (is_plain(text.front()) && is_plain(text.back())) break;
    size = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00A0", "\u202F", "\u3000"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  // Each "NA" of a table comes this way, and utf8proc would allocate for it.
  if (std::ranges::all_of(text, is_ascii)) {
    std::string lower(text);
    for (char& c : lower) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
  }
  utf8proc_uint8_t* lower = nullptr;
  const Index size = utf8proc_map_custom(
      bytes_of(text), std::ssize(text), &lower, UTF8PROC_COMPOSE,
      [](utf8proc_int32_t character, void*) { return utf8proc_tolower(character); }, nullptr);
  const std::unique_ptr<void, void (*)(void*)> owner(lower, std::free);
  return size < 0 ? std::string(text) : std::string(lower, lower + size);
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  std::size_t begin = 0;
  for (std::size_t i = 0; i <= name.size(); ++i) {
    const bool gap =
        i == name.size() || std::string_view(" \t\r\n_-.:()[]").find(name[i]) != name.npos;
    if (!gap && !(i > 0 && is_upper(name[i]) && is_lower(name[i - 1]))) continue;
    if (i > begin) words.push_back(lower_case(name.substr(begin, i - begin)));
    begin = gap ? i + 1 : i;
  }
  return words;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text) < 0) return false;
  }
  return true;
}

Index display_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) {
    const utf8proc_int32_t character = take_character(text);
    width += character < ' ' ? 1 : utf8proc_charwidth(character);
  }
  return width;
}

Index count_characters(std::string_view text) {
  return std::ranges::count_if(text, starts_character);
}

std::string shorten(std::string_view text, Index limit) {
  if (count_characters(text) <= limit) return std::string(text);
  std::size_t end = 0;
  for (Index count = 0; !starts_character(text[end]) || ++count < limit;) ++end;
  return std::string(text.substr(0, end)) + "…";
}

std::string excerpt(std::string_view text) {
  std::string shown = shorten(text.substr(0, 400), 60);
  const bool valid = is_utf8(shown);
  std::ranges::replace_if(
      shown, [&](unsigned char c) { return c < ' ' || (c > '~' && !valid); }, '?');
  return "'" + shown + "'";
}

char* write_shortest(double value, char* out) {
  // Labels and counts, in a fifth of the time.
  if (std::abs(value) < 1e15 && value != 0) {
    const auto whole = static_cast<Index>(value);
    if (static_cast<double>(whole) == value)
      return std::to_chars(out, out + kLongestNumber, whole).ptr;
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

std::string readable(double value, int digits) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size >= std::pow(10.0, digits - 1) && size < 1e9) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", value, digits);
}

std::string with_commas(Index count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string count_of(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

}  // namespace covey::io
