#include "io/text.h"

#include <fmt/core.h>

#include <clocale>
#include <cmath>
#include <cwchar>
#include <cwctype>

namespace covey::io {
namespace {

bool starts_character(char c) { return (c & 0xC0) != 0x80; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

/// While it lives, the C library reads this thread's text as UTF-8, whatever the user's locale.
class Utf8Scope {
 public:
  Utf8Scope() {
    static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    outer_ = uselocale(utf8);
  }
  ~Utf8Scope() { uselocale(outer_); }

 private:
  locale_t outer_;
};

/// The length of the first character, or 0 if it is not UTF-8. Needs a `Utf8Scope`.
std::size_t decode(std::string_view text, wchar_t& character) {
  std::mbstate_t state{};
  const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
  return length > 4 || character > 0x10FFFF ? 0 : std::max<std::size_t>(length, 1);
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
  std::string lower;
  if (is_ascii(text)) {
    for (const char c : text) lower += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
  }
  const Utf8Scope scope;
  wchar_t character = 0;
  while (const std::size_t length = text.empty() ? 0 : decode(text, character)) {
    char bytes[8];
    std::mbstate_t state{};
    lower.append(bytes, std::wcrtomb(bytes, std::towlower(character), &state));
    text.remove_prefix(length);
  }
  return lower.append(text);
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
  if (is_ascii(text)) return true;
  const Utf8Scope scope;
  wchar_t character = 0;
  while (const std::size_t length = text.empty() ? 0 : decode(text, character)) {
    text.remove_prefix(length);
  }
  return text.empty();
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
