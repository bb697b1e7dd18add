// Finds how a delimited file is laid out, from its first rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/table.h"
#include "io/csv/records.h"

namespace covey::io {

struct Layout {
  char separator = ',';
  Index width = 0;
  std::vector<std::string> names;  ///< `width` of them, as written; none without a header
  Index body_offset = 0;
  std::vector<std::string> notes;
  /// The cells of the first rows, column by column.
  std::vector<std::vector<std::string>> sample;
  /// For a piece of a table: whether it is the first, and the last.
  bool opens = true;
  bool closes = true;
};

/// Throws `TextFault` or `DataError`.
Layout find_layout(InputFile& file, const TableOptions& options);

/// Where the rows of totals and the remarks below a table start, given its last block.
std::optional<Index> find_footer(TextBlock block, const Layout& layout);

}  // namespace covey::io
