#pragma once

#include <optional>
#include <string>

#include "io/csv/layout.h"
#include "io/npy.h"

namespace covey::io {

/// Some rows of a table as a file of their own: a .npy array, or bare records of a known layout.
struct Piece {
  InputFile file;
  std::optional<Layout> layout;
};

/// Reads a file once, from start to end, and cuts it into pieces of about `bytes` bytes.
class Cutter {
 public:
  Cutter(InputFile file, const TableOptions& options, Index bytes);

  std::optional<Piece> next();

 private:
  std::optional<Piece> next_of_array();
  std::optional<Piece> next_of_text();
  /// Reads until `text_` has that size. Returns false if the file ends first.
  bool fill(Index size);

  InputFile file_;
  Index bytes_;
  std::optional<NpyHeader> array_;  ///< with the rows that are left
  Layout layout_;
  std::string text_;
  Index lines_ = 0;  ///< before `text_`
};

}  // namespace covey::io
