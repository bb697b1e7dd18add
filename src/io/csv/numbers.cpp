#include "io/csv/numbers.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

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

/// Reads a plain number straight from the text. False leaves the field to the general path.
bool read_plain_number(RecordReader& reader, const ColumnPlan& plan, ColumnEvidence& seen,
                       double& value) {
  const char* const start = reader.field_start();
  const bool quoted = *start == '"';
  const fast_float::parse_options options(fast_float::chars_format::general, plan.decimal_mark);
  const auto [end, error] =
      fast_float::from_chars_advanced(start + quoted, reader.end(), value, options);
  if (error != std::errc() || !std::isfinite(value) || (quoted && *end != '"')) return false;
  if (!plan.settled && std::find(start, end, plan.decimal_mark) != end) return false;
  if (!reader.end_field_at(end + quoted)) return false;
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
      plan = {true, seen.only_with_point >= seen.only_with_comma ? '.' : ',', true};
    } else if (seen.ambiguous == 0) {
      plan.settled = complete;
      if (!complete && table_mark != 0) plan.decimal_mark = table_mark;
    } else if (table_mark != 0) {
      plan = {true, table_mark, true};
    } else if (seen.ambiguous_mark == '.' && separator != ';') {
      // A point is the usual decimal mark here, unless the column is much more like 12.669 and 214.
      plan.settled = !looks_grouped(seen) || (complete && seen.ambiguous < kTooManyForChance);
      plan.decimal_mark = '.';
    } else if (looks_grouped(seen)) {
      plan = {true, other_mark(seen.ambiguous_mark), true};
    }
  }
}

void parse_numbers(TextBlock block, char separator, std::span<const ColumnPlan> plans,
                   Spellings missing, ParsedBlock& parsed) {
  const Index width = std::ssize(plans);
  parsed.rows = 0;
  parsed.values.clear();
  parsed.evidence.assign(width, {});
  parsed.rows_after_empty_rows.clear();
  // A missing value that is spelled like -999 must be seen as text.
  const bool plain_is_number = std::ranges::none_of(
      missing, [](const std::string& spelling) { return read_spelling(spelling).is_number(); });

  RecordReader reader(block, separator);
  for (;; ++parsed.rows) {
    const bool more = reader.start_record();
    if (reader.passed_empty_row()) parsed.rows_after_empty_rows.push_back(parsed.rows);
    if (!more) return;
    const Index offset = reader.offset();
    for (Index j = 0; j < width; ++j) {
      if (!reader.in_record()) reject_width(offset, j, width);
      const ColumnPlan& plan = plans[j];
      if (!plan.numeric) {
        reader.read_field();
        continue;
      }
      double value = 0;
      if (!plain_is_number || plan.decimal_mark == separator ||
          !read_plain_number(reader, plan, parsed.evidence[j], value)) {
        value = parsed.evidence[j].observe(reader.read_field(), offset, plan.decimal_mark, missing);
      }
      parsed.values.push_back(value);
    }
    if (reader.in_record()) finish_record(reader, offset, width);
  }
}

}  // namespace covey::io
