// Small operations on UTF-8 text.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "covey/matrix.h"

namespace covey::io {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::size_t kLongestNumber = 32;
/// Writes the shortest text that reads back as `value`, and returns its end.
char* write_shortest(double value, char* out);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

/// Without the spaces around it, no-break spaces included.
std::string_view trim(std::string_view text);
/// Also composed (NFC), so that an accent compares equal however it is stored. Text that is not
/// UTF-8 stays as it is.
std::string lower_case(std::string_view text);
/// The words of a name in lower case: "Sample No." and "sampleNo" both give "sample", "no".
std::vector<std::string> words_of(std::string_view name);

bool is_utf8(std::string_view text);
Index count_characters(std::string_view text);
/// The cells that it takes on a terminal: two for a Chinese character, none for an accent.
Index display_width(std::string_view text);
/// At most `limit` characters, the last of them an ellipsis if any were cut.
std::string shorten(std::string_view text, Index limit);
/// Shortened and in quotes, for a message.
std::string excerpt(std::string_view text);

template <class Texts>
std::string join(const Texts& texts, std::string_view separator = ", ") {
  std::string list;
  for (const auto& text : texts) list.append(text).append(separator);
  return list.substr(0, list.size() - std::min(list.size(), separator.size()));
}

/// About `digits` significant digits, with an exponent only where the number is extreme.
std::string readable(double value, int digits = 4);
/// With commas between the thousands.
std::string with_commas(Index count);
/// "1 row" or "2,000 rows".
std::string count_of(Index count, std::string_view noun);

}  // namespace covey::io
