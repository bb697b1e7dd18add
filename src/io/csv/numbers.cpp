#include "io/csv/numbers.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include "core/buffer.h"
#include "io/csv/words.h"
#include "kernels/find_bytes.h"

namespace covey::io {
namespace {

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// 3,750 beside 214: a decimal format would have either dropped the zero or written 214,000.
bool looks_grouped(const ColumnEvidence& seen) {
  return seen.ambiguous_ends_in_zero && seen.bare_below_1000 && !seen.bare_from_1000;
}

/// The decimal mark that the table as a whole shows, or 0.
char mark_of_table(std::span<const ColumnPlan> plans, std::span<const ColumnEvidence> evidence,
                   char separator) {
  bool point = false, comma = false;
  for (std::size_t j = 0; j < plans.size(); ++j) {
    const ColumnEvidence& seen = evidence[j];
    if (!plans[j].numeric) continue;
    if (plans[j].settled) {
      (plans[j].decimal_mark == '.' ? point : comma) = true;
    } else if (seen.only_with_point + seen.only_with_comma > 0) {
      (seen.only_with_point >= seen.only_with_comma ? point : comma) = true;
    } else if (looks_grouped(seen) && (seen.ambiguous_mark == ',' || separator == ';')) {
      (seen.ambiguous_mark == ',' ? point : comma) = true;
    }
  }
  return point == comma ? '\0' : point ? '.' : ',';
}

/// The bytes that `read_short_decimal` may look at.
constexpr Index kShortDecimalReach = 24;

/// Reads a sign, 1 to 7 digits and perhaps a mark and 1 to 7 more, with no branch on their lengths.
/// Returns their end, or null. Both sides of the one division are exact, so it rounds correctly.
[[gnu::always_inline]] inline const char* read_short_decimal(const char* text, char decimal_mark,
                                                             double& value) {
  static constexpr Word kPowers[] = {1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
  static constexpr double kDivisors[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                             {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
  // Not a bool, which GCC spills as a byte and reloads as a word, stalling every number.
  const Word negative = bytes_equal(load_word(text), '-') >> 7 & 1;
  text += negative;
  const Word whole = load_word(text);
  const int whole_digits = count_leading_digits(whole);
  if (whole_digits % 8 == 0) return nullptr;
  text += whole_digits;
  Word digits = value_of_digits(whole, whole_digits);
  int decimals = 0;
  if (*text == decimal_mark) {
    const Word fraction = load_word(++text);
    decimals = count_leading_digits(fraction);
    if (decimals % 8 == 0) return nullptr;
    text += decimals;
    digits = digits * kPowers[decimals] + value_of_digits(fraction, decimals);
  }
  value = static_cast<double>(static_cast<Index>(digits)) / kDivisors[negative][decimals];
  return (*text | 0x20) == 'e' ? nullptr : text;
}

[[gnu::flatten]] const char* read_any_decimal(const char* text, const char* limit,
                                              char decimal_mark, double& value) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto [end, error] = fast_float::from_chars_advanced(text, limit, value, options);
  return error == std::errc() && std::isfinite(value) ? end : nullptr;
}

/// Reads most of a large file: numbers that fill their fields. The ends of the fields are found
/// first, so no number has to wait for the one before it.
class RunReader {
 public:
  RunReader(std::string_view text, char separator)
      : text_(text), separator_(separator), ends_(std::ssize(text) + kernels::kFindBytesSlack) {
    kernels::find_bytes(text, separator, ends_.data());
  }

  /// Reads from the field at `start` on, and returns the count of `plans` that it has read and the
  /// end of the last of them.
  [[gnu::noinline]] std::pair<Index, const char*> read(const char* start,
                                                       std::span<const ColumnPlan> plans,
                                                       ColumnEvidence* evidence, double* values) {
    const char* const text = text_.data();
    const char* const limit = text + text_.size();
    const std::uint32_t* next = next_end_;
    while (text + *next < start) ++next;
    Index j = 0;
    while (j < std::ssize(plans) && plans[j].numeric && limit - start >= kShortDecimalReach) {
      const ColumnPlan plan = plans[j];
      const char* const end = text + *next;
      // No digit can follow the digits, so '0' as the mark lets only whole numbers through.
      const bool read =
          plan.short_numbers
              ? read_short_decimal(start, plan.settled ? plan.decimal_mark : '0', values[j]) == end
              : plan.settled && read_any_decimal(start, end, plan.decimal_mark, values[j]) == end;
      if (!read) break;
      if (!plan.settled) evidence[j].observe_bare(values[j]);
      ++j, ++next;
      if (*end != separator_) break;
      start = end + 1;
    }
    next_end_ = next;
    return {j, j == 0 ? nullptr : text + next[-1]};
  }

 private:
  std::string_view text_;
  char separator_;
  Buffer<std::uint32_t> ends_;
  const std::uint32_t* next_end_ = ends_.data();
};

/// Reads a plain number straight from the text. False leaves the field to the general path.
bool read_plain_number(RecordReader& reader, const ColumnPlan& plan, ColumnEvidence& seen,
                       double& value) {
  const char* start = reader.field_start();
  const bool quoted = *start == '"';
  if (quoted) [[unlikely]]
    ++start;
  const char* end = plan.short_numbers && reader.end() - start >= kShortDecimalReach
                        ? read_short_decimal(start, plan.decimal_mark, value)
                        : nullptr;
  if (end == nullptr) end = read_any_decimal(start, reader.end(), plan.decimal_mark, value);
  if (end == nullptr) return false;
  if (!plan.settled && std::find(start, end, plan.decimal_mark) != end) return false;
  if (quoted) [[unlikely]] {
    if (*end++ != '"') return false;
  }
  if (!reader.end_field_at(end)) return false;
  if (!plan.settled) seen.observe_bare(value);
  return true;
}

[[noreturn]] void reject_width(Index offset, Index fields, Index width) {
  throw TextFault{offset,
                  fmt::format("there {} {}; expected {}, one for each column",
                              fields == 1 ? "is" : "are", count_of(fields, "field"), width)};
}

/// Separators may follow the last column, but no values.
void finish_record(RecordReader& reader, Index offset, Index width) {
  Index fields = width;
  bool empty = true;
  for (; reader.in_record(); ++fields) empty &= reader.read_field().empty();
  if (!empty) reject_width(offset, fields, width);
}

}  // namespace

double ColumnEvidence::observe(std::string_view cell, Index offset, char decimal_mark,
                               Spellings missing_values) {
  cell = trim(cell);
  if (is_missing_number(cell, missing_values)) {
    ++missing;
    return NAN;
  }
  const Spelling spelling = read_spelling(cell);
  const double value = decimal_mark == '.' ? spelling.with_point : spelling.with_comma;
  if (std::isnan(value) && ++bad == 1) first_bad = {offset, excerpt(cell)};
  if (!spelling.is_number()) return NAN;

  if (std::isnan(spelling.with_comma)) {
    ++only_with_point;
  } else if (std::isnan(spelling.with_point)) {
    ++only_with_comma;
  } else if (spelling.with_point != spelling.with_comma) {
    if (++ambiguous == 1) first_ambiguous = {offset, excerpt(cell)};
    ambiguous_mark = std::abs(spelling.with_point) < std::abs(spelling.with_comma) ? '.' : ',';
    ambiguous_ends_in_zero |= cell[cell.find_last_of("0123456789")] == '0';
  } else {
    observe_bare(value);
  }
  if (spelling.unit != 0) {
    several_units |= with_unit++ > 0 && unit != spelling.unit;
    unit = spelling.unit;
  }
  return value;
}

ColumnEvidence& ColumnEvidence::operator+=(const ColumnEvidence& later) {
  missing += later.missing;
  bad += later.bad;
  only_with_point += later.only_with_point;
  only_with_comma += later.only_with_comma;
  ambiguous += later.ambiguous;
  with_unit += later.with_unit;
  if (!first_bad) first_bad = later.first_bad;
  if (!first_ambiguous) first_ambiguous = later.first_ambiguous;
  if (ambiguous_mark == 0) ambiguous_mark = later.ambiguous_mark;
  several_units |= later.several_units || (unit != 0 && later.unit != 0 && unit != later.unit);
  if (unit == 0) unit = later.unit;
  ambiguous_ends_in_zero |= later.ambiguous_ends_in_zero;
  bare_below_1000 |= later.bare_below_1000;
  bare_from_1000 |= later.bare_from_1000;
  return *this;
}

void settle_marks(std::span<ColumnPlan> plans, std::span<const ColumnEvidence> evidence,
                  char separator, bool complete) {
  constexpr Index kTooManyForChance = 20;
  const char table_mark = mark_of_table(plans, evidence, separator);
  for (std::size_t j = 0; j < plans.size(); ++j) {
    const ColumnEvidence& seen = evidence[j];
    ColumnPlan& plan = plans[j];
    if (!plan.numeric || plan.settled) continue;
    if (seen.only_with_point + seen.only_with_comma > 0) {
      plan.settle(seen.only_with_point >= seen.only_with_comma ? '.' : ',');
    } else if (seen.ambiguous == 0) {
      plan.settled = complete;
      if (!complete && table_mark != 0) plan.decimal_mark = table_mark;
    } else if (table_mark != 0) {
      plan.settle(table_mark);
    } else if (seen.ambiguous_mark == '.' && separator != ';') {
      // A point is the usual decimal mark here, unless the column is much more like 12.669 and 214.
      plan.settled = !looks_grouped(seen) || (complete && seen.ambiguous < kTooManyForChance);
      plan.decimal_mark = '.';
    } else if (looks_grouped(seen)) {
      plan.settle(other_mark(seen.ambiguous_mark));
    }
  }
}

void parse_numbers(TextBlock block, char separator, std::span<const ColumnPlan> plans,
                   Spellings missing, ParsedBlock& parsed) {
  const Index width = std::ssize(plans);
  parsed.rows = 0;
  parsed.evidence.assign(width, {});
  parsed.rows_after_empty_rows.clear();
  // A missing value that is spelled like -999 must be seen as text.
  const bool plain_is_number = std::ranges::none_of(
      missing, [](const std::string& spelling) { return read_spelling(spelling).is_number(); });
  std::optional<RunReader> runs;
  if (plain_is_number && separator != ' ' &&
      std::ranges::count(plans, separator, &ColumnPlan::decimal_mark) == 0) {
    runs.emplace(block.text, separator);
  }
  const Index grid_cols = std::ranges::count(plans, true, &ColumnPlan::numeric);

  RecordReader reader(block, separator);
  for (;; ++parsed.rows) {
    const bool more = reader.start_record();
    if (reader.passed_empty_row()) parsed.rows_after_empty_rows.push_back(parsed.rows);
    if (!more) return;
    const Index offset = reader.offset();
    if (std::ssize(parsed.values) < (parsed.rows + 1) * grid_cols)
      parsed.values.resize(2 * (parsed.rows + 1) * grid_cols);
    double* value = parsed.values.data() + parsed.rows * grid_cols;
    for (Index j = 0; j < width; ++j) {
      if (!reader.in_record()) reject_width(offset, j, width);
      if (runs && plans[j].numeric) {
        const auto [count, end] =
            runs->read(reader.field_start(), plans.subspan(j), &parsed.evidence[j], value);
        if (count > 0) {
          reader.end_field_at(end);
          j += count - 1;
          value += count;
          continue;
        }
      }
      const ColumnPlan& plan = plans[j];
      if (!plan.numeric) {
        reader.read_field();
        continue;
      }
      if (!plain_is_number || plan.decimal_mark == separator ||
          !read_plain_number(reader, plan, parsed.evidence[j], *value)) {
        *value =
            parsed.evidence[j].observe(reader.read_field(), offset, plan.decimal_mark, missing);
      }
      ++value;
    }
    if (reader.in_record()) finish_record(reader, offset, width);
  }
}

}  // namespace covey::io
