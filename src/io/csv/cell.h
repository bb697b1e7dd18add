// Reads one cell as people write numbers.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>

namespace covey::io {

using Spellings = std::span<const std::string>;

/// Whether trimmed text stands for a missing value. Among numbers, "-", "?" and "none" do too.
bool is_missing_text(std::string_view text, Spellings extra);
bool is_missing_number(std::string_view text, Spellings extra);

/// A cell's finite value under each decimal mark, or NaN: "1,234" has two values and "1,5" has one.
struct Spelling {
  double with_point = NAN;
  double with_comma = NAN;
  char unit = 0;  ///< '%', another code for each currency, or 0

  bool is_number() const { return !std::isnan(with_point) || !std::isnan(with_comma); }
};

/// Takes signs, accountants' brackets, thousands separators, currency and percent signs.
Spelling read_spelling(std::string_view text);

enum class CellKind { missing, number, text };
CellKind kind_of(std::string_view cell, Spellings missing);

/// The message for text that fails `is_utf8`.
std::string not_utf8(std::string_view text);

}  // namespace covey::io
