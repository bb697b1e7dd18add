// Turns a block's cells into numbers, and works out each column's decimal mark.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/buffer.h"
#include "io/csv/cell.h"
#include "io/csv/records.h"

namespace covey::io {

/// How one column is read.
struct ColumnPlan {
  bool numeric = false;  ///< whether it has a place in the grid
  char decimal_mark = '.';
  bool settled = false;  ///< if not, each cell that has a mark is examined as evidence

  void settle(char mark) {
    decimal_mark = mark;
    settled = true;
  }
};

struct FoundCell {
  Index offset = 0;
  std::string excerpt;
};

/// What was seen in a column. Plain numbers in a settled column leave no trace.
struct ColumnEvidence {
  Index missing = 0;
  Index texts = 0;
  Index bad = 0;  ///< text, or numbers under the other decimal mark
  Index only_with_point = 0;
  Index only_with_comma = 0;
  Index ambiguous = 0;  ///< such as 1,234
  Index with_unit = 0;
  std::optional<FoundCell> first_bad;
  std::optional<FoundCell> first_ambiguous;
  char ambiguous_mark = 0;
  char unit = 0;
  bool several_units = false;
  bool ambiguous_ends_in_zero = false;
  bool bare_below_1000 = false;
  bool bare_from_1000 = false;

  /// Records a cell and returns its value, or NaN.
  double observe(std::string_view cell, Index offset, char decimal_mark, Spellings missing_values);
  void observe_bare(double value) {
    (std::abs(value) < 1000 ? bare_below_1000 : bare_from_1000) = true;
  }
  /// `later` comes later in the file.
  ColumnEvidence& operator+=(const ColumnEvidence& later);
};

/// Gives each unsettled column the decimal mark that the evidence shows, and settles it if there is
/// no doubt left. Where the evidence is `complete`, what is still unsettled cannot be read.
void settle_marks(std::span<ColumnPlan> plans, std::span<const ColumnEvidence> evidence,
                  char separator, bool complete);

/// Keeps its memory from one block to the next.
struct ParsedBlock {
  Index rows = 0;
  Buffer<double> values;                 ///< of the numeric columns, row after row, and spare room
  std::vector<ColumnEvidence> evidence;  ///< for every column
  std::vector<Index> rows_after_empty_rows;  ///< may end with `rows`
  Buffer<std::uint32_t> field_ends;          ///< scratch
};

void parse_numbers(TextBlock block, char separator, std::span<const ColumnPlan> plans,
                   Spellings missing, ParsedBlock& parsed);

}  // namespace covey::io
