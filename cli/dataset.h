// The DATA argument: which columns and rows a command uses, and how they are scaled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/model_file.h"
#include "covey/table.h"
#include "options.h"

namespace covey::cli {

struct DataArguments {
  std::string path;
  std::string encoding;
  TableOptions table;
  std::vector<std::string> columns;  ///< each may be a list with commas
  std::vector<std::string> exclude;
  std::optional<ScalingKind> scale;  ///< unset for auto

  /// Declares DATA and the options for reading it.
  void declare(const Options& options);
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

  // The rest is for the commands.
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
  std::vector<Index> model_columns();
  Scaling choose_scaling(const NumberRules& rules);

  DataArguments arguments_;
  Execution execution_;
  const ModelFile* model_;
  InputFile file_;
  std::shared_ptr<Table> table_;
  std::vector<Index> set_aside_;
  std::vector<Index> used_;
  TableNumbers numbers_;
  std::vector<Categories> symbols_;
  Scaling scaling_;
  std::string scaling_reason_;
};

}  // namespace covey::cli
