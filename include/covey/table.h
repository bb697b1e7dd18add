#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "covey/execution.h"
#include "covey/files.h"
#include "covey/matrix.h"

namespace covey {

/// Whatever is left unset is found from the file.
struct TableOptions {
  std::optional<char> separator{};     ///< ' ' means any run of spaces and tabs
  std::optional<char> decimal_mark{};  ///< '.' or ','
  std::optional<Index> header_row{};   ///< the line of the column names, from 1; 0 if there is none
  std::vector<std::string> missing{};  ///< further spellings of a missing value
  std::vector<std::string> present{};  ///< spellings that `categories` keeps, such as "null"
};

/// What a column holds. Only `number` is a measurement, to be used unasked.
enum class ColumnType {
  number,
  text,
  mixed,  ///< numbers, and too much text for it to be a slip
  date,
  row_number,
  identifier,
  label,         ///< whole numbers named `label`, `cluster` or the like
  mostly_empty,  ///< numbers in fewer than half of the rows
  empty,
};

std::string_view name(ColumnType type);

struct Column {
  std::string name;  ///< unique; "column3" for a third column that has none
  ColumnType type = ColumnType::number;
  bool numeric = true;  ///< whether it holds numbers, as a year or an identifier may
};

enum class MissingValues {
  drop_rows,  ///< leave out each row that lacks a value
  keep,       ///< as NaN
};

/// Columns of a table as a matrix: float32 from a float32 .npy, and otherwise float64.
struct TableNumbers {
  std::variant<MatrixSpan<double>, MatrixSpan<float>> values;
  std::vector<Index> dropped_rows;  ///< increasing
  std::shared_ptr<void> storage;

  DenseView view() const {
    return std::visit([]<class T>(MatrixSpan<T> rows) { return DenseView(MatrixView<T>(rows)); },
                      values);
  }
};

/// A column's cells as text.
struct Categories {
  std::vector<std::string> names;  ///< in order of first appearance
  std::vector<Label> codes;        ///< each row's place in `names`; -1 if the cell is missing
};

/// A column to write. `cell(row, text)` appends a value to `text`, and may be called from several
/// threads at once. Quoting is the writer's job.
struct OutputColumn {
  std::string name;
  std::function<void(Index row, std::string& text)> cell;
};

/// A delimited text file or a .npy array, told apart by content. Only its numbers are held in
/// memory: text is read from the file again when it is asked for. Messages count rows as the lines
/// of the file, from 1.
class Table {
 public:
  explicit Table(InputFile file, const TableOptions& options = {}, const Execution& execution = {});
  Table(Table&&) noexcept;
  ~Table();

  Index rows() const;
  const std::vector<Column>& columns() const;
  bool has_header() const;
  /// One sentence for each thing that was skipped or is in doubt.
  const std::vector<std::string>& notes() const;
  /// The same, without those on other columns than these.
  std::vector<std::string> notes_on(std::span<const Index> columns) const;
  /// The rows that follow a blank line, which some files put between sequences.
  const std::vector<Index>& rows_after_blank_lines() const;

  /// The column of that name, as `match_column` finds it, or of that number from 1. Throws if there
  /// is none.
  Index find(std::string_view name) const;
  /// Where a row is, for a message: "FILE, row 12".
  std::string locate(Index row);

  /// Throws if a cell is neither a finite number nor missing. The table hands over its memory, so
  /// a second call reads the file again.
  TableNumbers numbers(std::span<const Index> columns, MissingValues missing);
  /// A column with more than `max_names` distinct cells comes back empty.
  std::vector<Categories> categories(std::span<const Index> columns, Index max_names = 1 << 24);

  /// Writes the table's rows as `write_csv` would, each followed by the `extra` columns.
  void write(OutputFile& file, std::span<const OutputColumn> extra, bool with_header = true);

 private:
  friend class TablePieces;
  struct State;
  explicit Table(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A table of any size, read once as a series of tables of about `bytes` each. They share the
/// separator and the names of the file, and their messages count its rows. A blank line between two
/// shows in one of them, as a row after it that is 0 or `rows()`.
class TablePieces {
 public:
  explicit TablePieces(InputFile file, const TableOptions& options = {}, Index bytes = 16 << 20,
                       const Execution& execution = {});
  ~TablePieces();

  /// Empty at the end, which for a table without rows is at once.
  std::optional<Table> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The place of `wanted` among `names`: an exact match, or else the only one that differs just in
/// case, spaces and punctuation between words.
std::optional<Index> match_column(std::span<const std::string> names, std::string_view wanted);

/// Writes a header and `rows` rows, separated by commas, or by tabs for a .tsv file. Text that a
/// spreadsheet would run as a formula gets a leading apostrophe.
void write_csv(OutputFile& file, std::span<const OutputColumn> columns, Index rows,
               const Execution& execution = {}, bool with_header = true);

}  // namespace covey
