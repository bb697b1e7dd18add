#include "io/csv/numbers.h"

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include "core/buffer.h"
#include "core/range.h"
#include "kernels/decimals.h"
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

[[gnu::flatten]] const char* read_any_decimal(const char* text, const char* limit,
                                              char decimal_mark, double& value) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto [end, error] = fast_float::from_chars_advanced(text, limit, value, options);
  return error == std::errc() && std::isfinite(value) ? end : nullptr;
}

/// Blocks differ a little in size. Pages that are never written take no memory.
template <class T>
void make_room(Buffer<T>& buffer, Index size) {
  if (buffer.size() < size) buffer = Buffer<T>(size + size / 8);
}

/// Reads most of a large file: numbers that fill their fields. The ends of the fields are found
/// first, and then a window of fields at a time is read with vectors.
class RunReader {
 public:
  RunReader(std::string_view text, char separator, std::span<const ColumnPlan> plans,
            Buffer<std::uint32_t>& ends)
      : text_(text.data()), separator_(separator), plans_(plans), usual_(plans.size() + 1) {
    make_room(ends, std::ssize(text) + kernels::kFindBytesSlack);
    ends_ = std::span(ends.data(), kernels::find_bytes(text, separator, ends.data()));
    Index balance = 0;
    for (const ColumnPlan& plan : plans)
      balance += plan.numeric * (plan.decimal_mark == ',' ? 1 : -1);
    mark_ = balance > 0 ? ',' : '.';
    for (Index j = std::ssize(plans) - 1; j >= 0; --j) {
      if (plans[j].numeric && plans[j].settled && plans[j].decimal_mark == mark_)
        usual_[j] = usual_[j + 1] + 1;
    }
  }

  /// Reads from `column`, whose field is at `start`, on. Returns the count of columns that it has
  /// read and the end of the last of them.
  [[gnu::noinline]] std::pair<Index, const char*> read(const char* start, Index column,
                                                       ColumnEvidence* evidence, double* values) {
    Index field = next_field_;
    while (text_ + ends_[field] < start) ++field;
    const Index first = field;
    bool more = field > 0 && ends_[field] >= kernels::Decimals::kReach;
    while (more && column < std::ssize(plans_) && plans_[column].numeric) {
      if (field >= window_.end) read_window(field);
      Index count = copy_usual(field, std::min(usual_[column], window_.end - field), values);
      if (count == 0) {
        const char* const from = field == first ? start : text_ + ends_[field - 1] + 1;
        if (!read_other(field, from, plans_[column], evidence[column], *values)) break;
        count = 1;
      }
      field += count;
      column += count;
      values += count;
      more = text_[ends_[field - 1]] == separator_;
    }
    next_field_ = field;
    return {field - first, field == first ? nullptr : text_ + ends_[field - 1]};
  }

 private:
  /// Copies up to `most` values, as far as the vectors have read them and the row goes.
  Index copy_usual(Index field, Index most, double* values) const {
    const double* const from = decimals_.values + (field - window_.begin);
    Index count = 0;
    while (count < most && !std::isnan(from[count])) {
      values[count] = from[count];
      if (text_[ends_[field + count++]] != separator_) break;
    }
    return count;
  }

  /// False leaves the field to the general path.
  bool read_other(Index field, const char* start, const ColumnPlan& plan, ColumnEvidence& seen,
                  double& value) const {
    const char* const end = text_ + ends_[field];
    value = decimals_.values[field - window_.begin];
    if (std::isnan(value)) {
      while (start < end && *start == ' ') ++start;
      return plan.settled && read_any_decimal(start, end, plan.decimal_mark, value) == end;
    }
    if (decimals_.marks[field - window_.begin] > 0) return false;
    if (!plan.settled) seen.observe_bare(value);
    return true;
  }

  void read_window(Index first) {
    window_ = {first, std::min(first + kernels::Decimals::kMostFields, std::ssize(ends_))};
    kernels::read_decimals(text_, ends_.subspan(first - 1, window_.size() + 1), mark_, decimals_);
  }

  const char* text_;
  char separator_;
  std::span<const ColumnPlan> plans_;
  char mark_ = '.';           ///< of most columns
  std::vector<Index> usual_;  ///< how many columns in a row, from each on, are settled on that mark
  std::span<const std::uint32_t> ends_;
  Index next_field_ = 0;
  Range window_;  ///< the fields in `decimals_`
  kernels::Decimals decimals_;
};

/// Reads a plain number straight from the text. False leaves the field to the general path.
bool read_plain_number(RecordReader& reader, const ColumnPlan& plan, ColumnEvidence& seen,
                       double& value) {
  const char* start = reader.field_start();
  const bool quoted = *start == '"';
  if (quoted) [[unlikely]]
    ++start;
  const char* end = read_any_decimal(start, reader.end(), plan.decimal_mark, value);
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
  if (!spelling.is_number()) {
    ++texts;
    return NAN;
  }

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
  texts += later.texts;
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
  if (plain_is_number && std::ranges::count(plans, separator, &ColumnPlan::decimal_mark) == 0) {
    runs.emplace(block.text, separator, plans, parsed.field_ends);
  }
  const Index grid_cols = std::ranges::count(plans, true, &ColumnPlan::numeric);
  make_room(parsed.values, std::ssize(block.text));  // each field ends with a byte of its own

  RecordReader reader(block, separator);
  for (;; ++parsed.rows) {
    const bool more = reader.start_record();
    if (reader.passed_empty_row()) parsed.rows_after_empty_rows.push_back(parsed.rows);
    if (!more) return;
    const Index offset = reader.offset();
    double* value = parsed.values.data() + parsed.rows * grid_cols;
    for (Index j = 0; j < width; ++j) {
      if (!reader.in_record()) reject_width(offset, j, width);
      if (runs && plans[j].numeric && *reader.field_start() != '"') {
        const auto [count, end] =
            runs->read(reader.field_start(), j, parsed.evidence.data(), value);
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
