// The DATA argument: which columns and rows a command uses, and how they are scaled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/file_parts.h"
#include "covey/model_file.h"
#include "covey/table.h"
#include "options.h"

namespace covey::cli {

struct DataArguments {
  std::string path;
  std::vector<std::string> more_paths;  ///< with further rows
  bool out_of_core = false;
  Index part_values = kPartValues;
  std::string encoding;
  TableOptions table;
  std::vector<std::string> columns;  ///< each may be a list with commas
  std::vector<std::string> exclude;
  std::optional<ScalingKind> scale;  ///< unset for auto

  /// Declares DATA and the options for reading it.
  void declare(const Options& options);
  std::vector<std::string> paths() const;
};

struct NumberRules {
  MissingValues missing = MissingValues::drop_rows;
  /// Whether `--scale auto` may standardise. It should for a method that is based on distances.
  bool auto_scale = true;
  /// False for counts, which --scale would spoil.
  bool scalable = true;
};

/// A method calls `set_aside` for any columns with a role of their own, and then one of `numbers`,
/// `symbols` or, for data that is no table, `file`. For a fit, columns are chosen by their content
/// and the options. For a saved model, its own columns and scaling are used.
class Dataset {
 public:
  Dataset(DataArguments arguments, const Execution& execution, const ModelFile* model = nullptr);

  InputFile& file() { return file_; }
  /// Read on first use.
  Table& table();

  /// A column that is no feature, such as the sequence's name, with a code for every table row.
  Categories set_aside(const std::string& column);
  /// The same for numbers, such as weights. A missing value is NaN.
  std::vector<double> set_aside_numbers(const std::string& column);

  /// For a fit from a saved model: chooses the columns by these names, as `predict` would.
  void expect_columns(std::vector<std::string> names) { start_columns_ = std::move(names); }

  /// The scaled rows, valid while the dataset lives. `count` is a saved model's number of columns.
  DenseView numbers(const NumberRules& rules = {}, std::optional<Index> count = {});
  /// Whether `numbers` would find a column to use.
  bool has_numbers();
  /// Every row of the chosen columns as text. Unless named, they are the text and number columns.
  const std::vector<Categories>& symbols(std::optional<Index> count = {});

  /// The names of the columns that `numbers` or `symbols` gave.
  std::vector<std::string> column_names() const;
  const Scaling& scaling() const { return scaling_; }
  /// Of `values`, which has one for every table row, those of the rows that `numbers` gave.
  template <class T>
  std::vector<T> kept(std::vector<T> values) const {
    Index size = 0;
    auto dropped = dropped_rows().begin();
    for (Index row = 0; row < std::ssize(values); ++row) {
      if (dropped != dropped_rows().end() && *dropped == row) {
        ++dropped;
      } else {
        values[size++] = values[row];
      }
    }
    values.resize(size);
    return values;
  }
  /// What to add to a row's log-density under the scaled model to have it in the original units.
  double log_jacobian(Index row) const { return scaling_.log_jacobian(numbers_.view(), row); }
  /// Where one of the rows that were given is in the file, for a message.
  std::string locate(Index row);

  /// A method that can do without all rows in memory calls this first, with the name of whatever
  /// keeps it from that now. Returns whether the data is read in parts: where the arguments ask for
  /// it, or it is too large. The calls above then see one piece of it, at first the first.
  bool read_in_parts(std::string_view obstacle = {});
  /// All rows, in the columns that `numbers` or `symbols` chose, and scaled as `numbers` would.
  FileParts& parts(FileOptions options = {});

  // The rest is for the commands.
  bool in_parts() const { return pieces_ != nullptr; }
  /// Moves on, if the data is read in parts and there is more.
  bool next_piece();
  /// Goes back to the first piece, to apply the model that was fitted.
  void restart(const ModelFile& model);
  /// For a missing value: in all the parts, or in the pieces so far.
  Index rows_left_out() const;
  /// Those that have been shown.
  const std::vector<std::string>& notes() const { return notes_shown_; }
  bool is_table() const { return table_ != nullptr; }
  const std::vector<Index>& used_columns() const { return used_; }
  const std::vector<Index>& columns_set_aside() const { return set_aside_; }
  const std::vector<Index>& dropped_rows() const { return numbers_.dropped_rows; }
  /// What `numbers` gave, if it was called.
  std::optional<DenseView> given_numbers() const;
  /// The same data for another fit, with `count` of the rows that `numbers` gave.
  Dataset sample(Index count) const;
  /// Why `--scale auto` standardised, if it did.
  const std::string& scaling_reason() const { return scaling_reason_; }
  /// `columns`, with a cell for every table row: empty for a row that was left out.
  std::vector<OutputColumn> on_table_rows(std::vector<OutputColumn> columns) const;

 private:
  std::vector<Index> find_all(const std::vector<std::string>& lists);
  std::vector<Index> unnamed_choice(bool (*suits)(const Column&));
  std::vector<Index> choose_columns(bool (*suits)(const Column&), std::optional<Index> count);
  std::vector<Index> columns_named(const std::vector<std::string>& names);
  bool goes_by_name(const std::vector<std::string>& names, bool (*suits)(const Column&));
  Scaling choose_scaling(const Batches& rows);
  /// Shows the notes that have not been shown.
  void mention(const std::vector<std::string>& notes);
  void refuse_parts(std::string_view obstacle) const;
  void open_pieces();

  DataArguments arguments_;
  Execution execution_;
  const ModelFile* model_;
  std::vector<std::string> start_columns_;
  InputFile file_;
  std::shared_ptr<Table> table_;
  std::vector<Index> set_aside_;
  std::vector<Index> used_;
  TableNumbers numbers_;
  std::vector<Categories> symbols_;
  Scaling scaling_;
  std::string scaling_reason_;
  NumberRules rules_;
  std::vector<std::string> notes_shown_;

  std::shared_ptr<TablePieces> pieces_;
  std::size_t files_read_ = 0;                ///< before the present one
  Index rows_left_out_ = 0;                   ///< of the pieces before the present one
  std::vector<std::string> settled_columns_;  ///< by the first piece
  std::shared_ptr<FileParts> parts_;
};

}  // namespace covey::cli
