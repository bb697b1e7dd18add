#pragma once

#include <span>
#include <string>

#include "covey/table.h"

namespace covey::io {

class CsvWriter {
 public:
  /// `only_numbers` marks the cells of `append_row` that are known to hold no formula.
  explicit CsvWriter(OutputFile& file, std::vector<std::uint8_t> only_numbers = {});

  char separator() const { return separator_; }
  void write_header(std::span<const std::string> names) const;
  /// Appends to `text` a line of `cells`, and then of the `extra` columns' cells in `row`.
  /// Numbers may be joined, as `RowCursor::join_numbers` describes.
  void append_row(std::string& text, std::span<const std::string_view> cells,
                  std::span<const OutputColumn> extra, Index row) const;

 private:
  /// Makes what follows `start` in `text` a safe field, and ends it.
  void end_field(std::string& text, std::size_t start) const;

  OutputFile& file_;
  std::vector<std::uint8_t> only_numbers_;
  char separator_;
};

}  // namespace covey::io
