// What `Table` needs from a file format.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "covey/table.h"

namespace covey::io {

struct Layout;

constexpr Index kMaxColumns = 1 << 20;

/// Every row of the columns that may hold numbers, with NaN for anything else.
struct NumberGrid {
  std::variant<Buffer<double>, Buffer<float>> values;
  Index cols = 0;
};

/// Consecutive rows as text.
class RowCursor {
 public:
  explicit RowCursor(Index first_row) : first_row_(first_row) {}
  virtual ~RowCursor() = default;

  Index first_row() const { return first_row_; }
  /// The next row's cells, valid until the next call. Empty at the end.
  virtual std::span<const std::string_view> next() = 0;
  /// From now on, neighbouring numbers that need no quotes may come as one cell, with `separator`
  /// between them. The cells that it stands for, after the first, then have null data.
  virtual void join_numbers(char /*separator*/) {}

 private:
  Index first_row_;
};

/// Works on one run of rows, on any thread. What it returns is then run in the order of the rows,
/// while later runs are worked on.
using RunOfRows = FunctionRef<std::function<void()>(RowCursor&)>;

class TableSource {
 public:
  virtual ~TableSource() = default;

  /// Hands over the numbers, reading them again if need be.
  virtual NumberGrid take_numbers() = 0;
  /// A column's place in the grid. Throws, naming the first bad cell, if it holds more than
  /// numbers.
  virtual Index grid_column(Index column) = 0;
  /// Whether every cell is a number, or one of the usual spellings of a missing value.
  virtual bool has_only_numbers(Index column) const = 0;
  /// False only if a column that `grid_column` accepts is known to be finite throughout.
  virtual bool may_have_gaps(Index /*column*/) const { return true; }
  virtual void scan(RunOfRows work) = 0;
  /// The number by which a user knows a row.
  virtual Index row_number(Index row) = 0;

  Index rows = 0;
  std::vector<Column> columns;
  bool has_header = false;
  std::vector<std::string> notes;
  std::vector<Index> noted_columns;  ///< for each note; -1 if it is on the whole table
  std::vector<Index> rows_after_blank_lines;
};

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// `executor` must outlive the source.
std::unique_ptr<TableSource> open_npy(InputFile file, const Executor& executor);
/// `known` is null, or the layout of the table that `file` is a piece of.
std::unique_ptr<TableSource> open_csv(InputFile file, const TableOptions& options,
                                      const Layout* known, const Executor& executor);

inline std::string unnamed_column(Index column) { return "column" + std::to_string(column + 1); }

}  // namespace covey::io
