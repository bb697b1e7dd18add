#include "io/column_type.h"

#include <array>
#include <cmath>

#include "io/text.h"

namespace covey {

std::string_view name(ColumnType type) {
  constexpr std::array<std::string_view, 9> kNames = {
      "number",     "text",        "numbers and text", "date", "row number",
      "identifier", "class label", "mostly empty",     "empty"};
  return kNames.at(static_cast<std::size_t>(type));
}

namespace io {
namespace {

/// Fewer values may look like row numbers or dates by chance.
constexpr Index kFewestToJudge = 10;

/// What a column of whole numbers looks like.
struct WholeNumbers {
  Index count = 0;
  Index unit_steps = 0;
  Index rises = 0;
  Index days = 0;  ///< that can be a date such as 20240131
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  bool within(double low, double high) const { return min >= low && max <= high; }
  bool increasing() const { return rises == count - 1; }
  bool consecutive() const { return unit_steps == count - 1; }
};

bool is_compact_date(double value) {
  if (value < 19000101 || value > 21001231) return false;
  const auto month_and_day = static_cast<int>(value) % 10000;
  return month_and_day > 100 && month_and_day < 1232 && month_and_day % 100 >= 1 &&
         month_and_day % 100 <= 31;
}

std::optional<WholeNumbers> as_whole_numbers(MatrixView<double> values, Index column) {
  WholeNumbers whole;
  double previous = NAN;
  for (Index i = 0; i < values.rows(); ++i) {
    const double value = values(i, column);
    if (std::isnan(value)) continue;
    if (std::abs(value) < 0x1p53 && value != static_cast<double>(static_cast<Index>(value))) {
      return std::nullopt;
    }
    ++whole.count;
    whole.unit_steps += value == previous + 1;
    whole.rises += value > previous;
    whole.days += is_compact_date(value);
    whole.min = std::min(whole.min, value);
    whole.max = std::max(whole.max, value);
    previous = value;
  }
  return whole;
}

class Name {
 public:
  explicit Name(std::string_view text) : words_(words_of(text)) {}

  bool empty() const { return words_.empty(); }
  bool is(std::initializer_list<std::string_view> choices) const {
    return words_.size() == 1 && ends_with(choices);
  }
  bool starts_with(std::initializer_list<std::string_view> choices) const {
    return !empty() && is_one_of(words_.front(), choices);
  }
  bool ends_with(std::initializer_list<std::string_view> choices) const {
    return !empty() && is_one_of(words_.back(), choices);
  }
  bool has(std::initializer_list<std::string_view> choices) const {
    return std::ranges::any_of(words_, [&](auto& word) { return is_one_of(word, choices); });
  }

  bool says_date() const { return is_dated({"date", "datetime", "timestamp", "datum", "dob"}); }
  bool says_identifier() const {
    return starts_with({"id"}) ||
           ends_with({"id", "uuid", "guid", "zip", "zipcode", "postcode", "phone", "isbn", "sku"});
  }
  /// Such as "customerid", and not such as "acid" or "paid".
  bool may_say_identifier() const {
    return ends_with({"no", "nr", "num", "number", "code", "key", "index", "idx", "#"}) ||
           (words_.size() == 1 && words_[0].size() > 5 && words_[0].ends_with("id"));
  }
  /// "order date" is a date, but "sales to date" and "days since date" are not.
  bool is_dated(std::initializer_list<std::string_view> choices) const {
    return (starts_with(choices) || ends_with(choices)) && !has({"to", "since", "per"});
  }

 private:
  std::vector<std::string> words_;
};

bool is_calendar_part(const Name& name, const WholeNumbers& whole) {
  return (name.is_dated({"year", "yr", "jahr", "année", "año", "年"}) &&
          whole.within(1000, 2200)) ||
         (name.is({"year", "yr"}) && whole.within(0, 99)) ||
         (name.is({"quarter", "qtr"}) && whole.within(1, 4)) ||
         (name.is({"month"}) && (whole.within(1, 12) || whole.within(190001, 220012))) ||
         (name.is({"day"}) && whole.within(1, 31)) || (name.is({"week"}) && whole.within(1, 53)) ||
         (name.ends_with({"time", "at", "ts", "epoch"}) && whole.min > 5e8);
}

/// Such as 2024-01-31, 31 Jan 2024, 10:30 or 1954Q3.
bool looks_like_date(std::string_view cell) {
  if (cell.size() < 4 || cell.size() > 40 || std::ranges::count_if(cell, is_digit) < 3)
    return false;
  for (const std::string& word : words_of(cell)) {
    const bool month = is_one_of(word.substr(0, 3), {"jan", "feb", "mar", "apr", "may", "jun",
                                                     "jul", "aug", "sep", "oct", "nov", "dec"});
    if (!month && word.find_first_not_of("0123456789/,+qtzapmuc") != word.npos) return false;
  }
  return is_digit(cell[0]) || cell.find(' ') != cell.npos;
}

}  // namespace

ColumnType type_of_numbers(std::string_view text, MatrixView<double> values, Index column,
                           bool zero_padded) {
  const Name name(text);
  if (name.says_date()) return ColumnType::date;
  const std::optional<WholeNumbers> whole = as_whole_numbers(values, column);
  if (!whole) return ColumnType::number;
  const bool reads_as_dates =
      whole->days == whole->count || (name.empty() && whole->within(1900, 2100));
  if (is_calendar_part(name, *whole) || (reads_as_dates && whole->count >= kFewestToJudge))
    return ColumnType::date;
  if (name.says_identifier() || zero_padded) return ColumnType::identifier;

  const bool named_as_rows = name.is({"row", "rownames", "index", "idx", "obs", "no", "nr", "#"}) ||
                             name.starts_with({"unnamed"});
  const bool counts_rows = whole->consecutive() && whole->min >= 0 && whole->min <= 1;
  if (counts_rows && whole->count >= kFewestToJudge) return ColumnType::row_number;
  if (named_as_rows && whole->increasing()) return ColumnType::row_number;
  const bool numbered = 2 * whole->unit_steps >= whole->count || whole->increasing();
  if (name.may_say_identifier() && (numbered || whole->min >= 10000)) return ColumnType::identifier;
  if (name.is({"label", "labels", "cluster", "class", "state", "target"}) &&
      whole->within(-1, 9999)) {
    return ColumnType::label;
  }
  return ColumnType::number;
}

bool ends_with_sums(MatrixView<double> values, std::span<const Index> columns) {
  const Index last = values.rows() - 1;
  if (last < kFewestToJudge || columns.empty()) return false;
  return std::ranges::all_of(columns, [&](Index j) {
    double sum = 0;
    for (Index i = 0; i < last; ++i) sum += std::isnan(values(i, j)) ? 0 : values(i, j);
    return std::abs(sum - values(last, j)) < 1e-6 * std::abs(sum);
  });
}

ColumnType type_of_text(std::string_view text, std::vector<std::string_view> cells) {
  const Name name(text);
  if (name.says_date() ||
      10 * std::ranges::count_if(cells, looks_like_date) > 9 * std::ssize(cells)) {
    return ColumnType::date;
  }
  std::ranges::sort(cells);
  const bool distinct = cells.size() >= 20 && std::ranges::adjacent_find(cells) == cells.end();
  return name.says_identifier() || distinct ? ColumnType::identifier : ColumnType::text;
}

}  // namespace io
}  // namespace covey
