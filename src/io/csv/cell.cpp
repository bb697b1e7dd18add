#include "io/csv/cell.h"

#include <fast_float/fast_float.h>

#include <array>
#include <optional>

#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::size_t kLongestCell = 400;

/// Longer signs come before those that they end with.
constexpr std::array<std::string_view, 31> kUnits = {
    "%",   "US$", "R$",  "A$",  "C$",  "$",   "€",   "£",   "¥",  "￥", "₹",
    "₩",   "₽",   "₺",   "₪",   "฿",   "元",  "円",  "zł",  "Kč", "kr", "USD",
    "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "INR", "BRL"};
constexpr std::array<std::string_view, 6> kGroupMarks = {" ",      "'",      "\u00A0",
                                                         "\u202F", "\u2009", "’"};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trim(text.substr(prefix.size()));
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text = trim(text.substr(0, text.size() - suffix.size()));
  return true;
}

/// -1 or 1, or 0 if there is no sign.
int take_sign(std::string_view& text) {
  if (text.empty() || (is_digit(text.front()) && is_digit(text.back()))) return 0;
  if (take_prefix(text, "-") || take_prefix(text, "−") || take_prefix(text, "–")) return -1;
  if (take_prefix(text, "+")) return 1;
  if (text.front() == '(' && take_suffix(text, ")")) return -take_prefix(text, "(");
  return -take_suffix(text, "-");
}

char take_unit(std::string_view& text) {
  if (text.empty() || (is_digit(text.front()) && is_digit(text.back()))) return 0;
  for (std::size_t i = 0; i < kUnits.size(); ++i) {
    if (take_suffix(text, kUnits[i]) || take_prefix(text, kUnits[i])) {
      return i == 0 ? '%' : static_cast<char>(i);
    }
  }
  return 0;
}

std::size_t count_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

/// An unsigned number, perhaps with its digits in groups: 1,234,567 or the Indian 12,34,567.
double read_digits(std::string_view text, char decimal_mark) {
  char plain[kLongestCell];
  const std::size_t first = count_digits(text);
  char* end = std::ranges::copy(text.substr(0, first), plain).out;
  const bool may_group = first >= 1 && first <= 3 && text[0] != '0';
  text.remove_prefix(first);

  std::string_view group_mark = decimal_mark == '.' ? "," : ".";
  for (const std::string_view mark : kGroupMarks) {
    if (!text.empty() && text[0] != decimal_mark && text.starts_with(mark)) group_mark = mark;
  }
  std::size_t group = 3;
  for (bool seen_three = false; may_group && text.starts_with(group_mark);) {
    text.remove_prefix(group_mark.size());
    group = count_digits(text);
    seen_three |= group == 3;
    if (group != 3 && (group != 2 || group_mark != "," || first == 3 || seen_three)) return NAN;
    end = std::ranges::copy(text.substr(0, group), end).out;
    text.remove_prefix(group);
  }
  end = std::ranges::copy(text, end).out;
  if (group != 3 || end == plain || plain[0] == '-') return NAN;

  double value = NAN;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto result = fast_float::from_chars_advanced(plain, end, value, options);
  return result.ptr == end && std::isfinite(value) ? value : NAN;
}

/// Most cells: a number as a program writes it, whose point cannot be setting off thousands.
std::optional<Spelling> read_plain(std::string_view text) {
  double value = NAN;
  const char* const start = text.data();
  const char* const end = start + text.size();
  if (fast_float::from_chars(start, end, value).ptr != end || !std::isfinite(value)) return {};
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return Spelling{value, value};
  if (count_digits(text.substr(point + 1)) == 3) return {};
  return Spelling{value, NAN};
}

}  // namespace

bool is_missing_text(std::string_view text, Spellings extra) {
  return is_one_of(text, {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>"}) ||
         std::ranges::find(extra, text) != extra.end();
}

bool is_missing_number(std::string_view text, Spellings extra) {
  if (text.empty()) return true;
  for (const std::string& spelling : extra) {
    if (text == spelling || read_spelling(text).with_point == read_spelling(spelling).with_point) {
      return true;
    }
  }
  if (text.size() > 8 || is_digit(text.back())) return false;
  take_unit(text);  // the accounting format writes "$ -"
  return is_one_of(lower_case(text),
                   {"na",   "n/a", "n.a.",    "n.a",  "n.d.", "nan",  "-nan", "null",
                    "none", "nil", "missing", "#n/a", "#na",  "<na>", "\\n",  "-",
                    "--",   "---", "–",       "—",    "?",    ".",    "..",   "..."});
}

Spelling read_spelling(std::string_view text) {
  if (text.size() > kLongestCell || std::ranges::none_of(text, is_digit)) return {};
  if (const std::optional<Spelling> plain = read_plain(text)) return *plain;
  Spelling spelling;
  int sign = take_sign(text);
  spelling.unit = take_unit(text);
  if (sign == 0) sign = take_sign(text);
  const double factor = sign < 0 ? -1 : 1;
  spelling.with_point = factor * read_digits(text, '.');
  spelling.with_comma = factor * read_digits(text, ',');
  return spelling;
}

CellKind kind_of(std::string_view cell, Spellings missing) {
  cell = trim(cell);
  if (is_missing_number(cell, missing)) return CellKind::missing;
  return read_spelling(cell).is_number() ? CellKind::number : CellKind::text;
}

std::string not_utf8(std::string_view text) {
  return excerpt(text) + " is not UTF-8; pass the file's encoding, as in --encoding WINDOWS-1252";
}

}  // namespace covey::io
