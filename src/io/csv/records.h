// Splits delimited text into records and fields.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "covey/matrix.h"
#include "io/text.h"

namespace covey::io {

constexpr Index kMaxField = 1 << 20;
constexpr Index kMaxRecord = 32 << 20;

/// Thrown with a place in the file, which is turned into a row number only then.
struct TextFault : std::exception {
  TextFault(Index place, std::string text) : offset(place), problem(std::move(text)) {}

  Index offset;
  std::string problem;
};

/// Whole records, ending in a line end.
struct TextBlock {
  std::string_view text;
  Index offset = 0;  ///< in the file
};

inline bool is_separator(char c) {
  return std::string_view(",;\t |:~^!&*/\\#@").find(c) != std::string_view::npos;
}

/// The end of the first record that ends at or after `least`, or npos if `text` ends too soon to
/// tell. `text` starts with a record.
std::size_t find_record_end(std::string_view text, std::size_t least, char separator);

class RecordReader {
 public:
  RecordReader(TextBlock block, char separator)
      : block_(block),
        place_(block.text.data()),
        end_(place_ + block.text.size()),
        separator_(separator) {}

  /// Moves past empty rows to the next record, if there is one. A row of bare separators is empty,
  /// but a lone "" is a missing value.
  bool start_record();
  /// Whether `start_record` last passed an empty row.
  bool passed_empty_row() const { return passed_empty_row_; }
  bool in_record() const { return in_record_; }

  /// The next field, without its quotes and the spaces outside them.
  std::string_view read_field();
  /// The next `count` fields as they stand, if none of their bytes comes before '-', as quotes and
  /// spaces do. Otherwise nothing is read. The separator must be a comma or a tab.
  std::string_view read_bare_fields(Index count);
  /// The rest of the record. Fields are valid while the reader lives.
  void read_fields(std::vector<std::string_view>& fields);

  /// For a caller that reads a field itself: where it starts, past any spaces.
  const char* field_start() {
    while (is_padding(*place_)) ++place_;
    return place_;
  }
  /// Moves on, if the field does end at `end`.
  bool end_field_at(const char* end) {
    if (*end == separator_ && separator_ != ' ') [[likely]] {
      place_ = end + 1;
      return true;
    }
    return end_field_after_padding(end);
  }

  const char* end() const { return end_; }
  Index offset() const { return offset_of(place_); }
  Index offset_of(const char* place) const { return block_.offset + (place - block_.text.data()); }

 private:
  bool is_padding(char c) const { return c == ' ' || (c == '\t' && separator_ != '\t'); }
  bool ends_field(char c) const {
    return c == separator_ || is_line_end(c) || (c == '\t' && separator_ == ' ');
  }
  bool end_field_after_padding(const char* end);
  void pass_line_end(const char* line_end);
  std::string_view unescape(std::string_view text);

  TextBlock block_;
  const char* place_;
  const char* end_;
  char separator_;
  bool in_record_ = false;
  bool passed_empty_row_ = false;
  std::deque<std::string> unescaped_;
};

}  // namespace covey::io
