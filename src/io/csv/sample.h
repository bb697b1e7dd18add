// The first rows of a delimited file, and the separator that makes most sense of them.
#pragma once

#include <string>
#include <vector>

#include "covey/table.h"
#include "io/csv/cell.h"
#include "io/csv/records.h"

namespace covey::io {

struct SampleRow {
  Index offset = 0;
  Index end = 0;
  bool after_empty_row = false;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;

  Index size() const { return std::ssize(cells); }
  /// Without the empty cells at its end.
  Index used_size() const;
  Index count(CellKind kind) const { return std::ranges::count(kinds, kind); }
};

struct Sample {
  char separator = ',';
  std::vector<SampleRow> rows;  ///< at least one
  Index usual_size = 0;
  bool skipped_lines = false;  ///< whether there were comments above the rows
};

Sample read_sample(InputFile& file, const TableOptions& options);

}  // namespace covey::io
