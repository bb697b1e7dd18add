#include "dataset.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "covey/random.h"
#include "io/text.h"
#include "text.h"

namespace covey::cli {
namespace {

/// `--scale auto` standardises once one column holds more of the variance than this.
constexpr double kDominantShare = 0.9;

bool is_measurement(const Column& column) { return column.type == ColumnType::number; }
bool holds_numbers(const Column& column) {
  return column.numeric && column.type != ColumnType::empty;
}
bool is_symbol(const Column& column) {
  return is_measurement(column) || column.type == ColumnType::text ||
         column.type == ColumnType::mixed;
}

bool contains(const std::vector<Index>& list, Index value) {
  return std::ranges::find(list, value) != list.end();
}

std::vector<std::string> names_of_columns(const Table& table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns()) names.push_back(column.name);
  return names;
}

char parse_separator(const std::string& text) {
  const std::pair<std::string_view, char> names[] = {
      {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}, {"comma", ','}, {"semicolon", ';'}};
  for (const auto& [name, character] : names) {
    if (text == name) return character;
  }
  require<ParameterError>(text.size() == 1, "{} is not one character, tab or space",
                          io::excerpt(text));
  return text[0];
}

}  // namespace

void DataArguments::declare(const Options& options) {
  options.add("DATA", "", path, "A table (CSV, TSV or .npy, perhaps gzipped); - is standard input");
  options.add_list("[MORE]", "", more_paths, "Files with further rows, which are read in parts");
  const Options reading = options.group("Reading the table");
  reading.add_list("--columns", "A,B", columns, "The columns to use, by name or by number from 1");
  reading.add_list("--exclude", "A,B", exclude, "Columns to leave out");
  reading.add_list("--missing", "TEXT", table.missing, "A further spelling of a missing value");
  reading.add_setter(
      "--separator", "CHAR", [this](auto& text) { table.separator = parse_separator(text); },
      "Such as ';', tab or space. Default: found from the file");
  reading.add_setter(
      "--decimal", ".|,",
      [this](const std::string& text) {
        require<ParameterError>(text == "." || text == ",", "{} is neither '.' nor ','",
                                io::excerpt(text));
        table.decimal_mark = text[0];
      },
      "The decimal mark. Default: found from the file");
  reading.add("--header-row", "N", table.header_row,
              "The line of the column names, or 0 for none. Default: found from the file");
  reading.add("--encoding", "NAME", encoding, "Such as UTF-16 or WINDOWS-1252. Default: UTF-8");
  reading.add_flag("--out-of-core", out_of_core,
                   "Read the data in parts, as is done unasked where it is too large for memory");
  reading.add("--part-values", "N", part_values, "The values in a part. Default: 4194304");
}

Dataset::Dataset(DataArguments arguments, const Execution& execution, const ModelFile* model)
    : arguments_(std::move(arguments)),
      execution_(execution),
      model_(model),
      file_(arguments_.path, arguments_.encoding) {}

Table& Dataset::table() {
  if (!table_) {
    refuse_parts("this method");
    table_ = std::make_shared<Table>(file_, arguments_.table, execution_);
    mention(table_->notes_on({}));
  }
  return *table_;
}

void Dataset::mention(const std::vector<std::string>& notes) {
  constexpr std::size_t kMostNotes = 30;
  for (const std::string& note : notes) {
    if (notes_shown_.size() < kMostNotes && std::ranges::count(notes_shown_, note) == 0) {
      complain("note", notes_shown_.emplace_back(note));
    }
  }
}

Categories Dataset::set_aside(const std::string& column) {
  const Index place = set_aside_.emplace_back(table().find(column));
  return std::move(table().categories({&place, 1})[0]);
}

std::vector<double> Dataset::set_aside_numbers(const std::string& column) {
  const Index place = set_aside_.emplace_back(table().find(column));
  const TableNumbers numbers = table().numbers({&place, 1}, MissingValues::keep);
  return numbers.view().visit([](auto values) {
    return std::vector<double>(values.data(), values.data() + values.size());
  });
}

std::vector<Index> Dataset::find_all(const std::vector<std::string>& lists) {
  std::vector<Index> found;
  for (const std::string& list : lists) {
    const bool one_name = std::ranges::count(table().columns(), list, &Column::name) > 0;
    for (std::size_t start = 0; start <= list.size();) {
      const std::size_t end = one_name ? list.size() : std::min(list.find(',', start), list.size());
      found.push_back(table().find(io::trim(std::string_view(list).substr(start, end - start))));
      start = end + 1;
    }
  }
  return found;
}

std::vector<Index> Dataset::unnamed_choice(bool (*suits)(const Column&)) {
  const std::vector<Index> excluded = find_all(arguments_.exclude);
  std::vector<Index> chosen = find_all(arguments_.columns);
  for (Index j = 0; arguments_.columns.empty() && j < std::ssize(table().columns()); ++j) {
    if (suits(table().columns()[j]) && !contains(set_aside_, j)) chosen.push_back(j);
  }
  std::erase_if(chosen, [&](Index j) { return contains(excluded, j); });
  return chosen;
}

std::vector<Index> Dataset::columns_named(const std::vector<std::string>& names) {
  const std::vector<std::string> own = names_of_columns(table());
  std::vector<Index> places;
  for (const std::string& wanted : names) {
    const std::size_t j = places.size();
    const auto place = j < own.size() && own[j] == wanted ? j : match_column(own, wanted);
    if (!place) {
      fail<DataError>("{} lacks the model's column {}; it has {}{}", file_.name(),
                      io::excerpt(wanted), format_list(own),
                      model_ != nullptr ? ". --columns names those to use instead" : "");
    }
    places.push_back(*place);
  }
  return places;
}

bool Dataset::goes_by_name(const std::vector<std::string>& names, bool (*suits)(const Column&)) {
  if (names.empty() || !table().has_header()) return false;
  if (arguments_.columns.empty()) {
    // A start with one column also suits one of another name.
    return model_ != nullptr || names.size() > 1 ||
           match_column(names_of_columns(table()), names[0]);
  }
  // The model's own names, given in another order, still go by name.
  const std::vector<Index> named = unnamed_choice(suits);
  return named.size() == names.size() && std::ranges::all_of(named, [&](Index j) {
           return match_column(names, table().columns()[j].name).has_value();
         });
}

std::vector<Index> Dataset::choose_columns(bool (*suits)(const Column&),
                                           std::optional<Index> count) {
  const auto noted = [&](std::vector<Index> columns) {
    mention(table().notes_on(columns));
    if (std::ranges::any_of(
            columns, [&](Index j) { return table().columns()[j].type == ColumnType::mixed; })) {
      mention({"If such text stands for a missing value, pass it to --missing."});
    }
    return columns;
  };
  if (!settled_columns_.empty()) return noted(find_all(settled_columns_));
  const std::vector<std::string>& names = model_ != nullptr ? model_->columns : start_columns_;
  if (goes_by_name(names, suits)) return noted(columns_named(names));
  std::vector<Index> chosen = unnamed_choice(suits);
  // A lone column is the data, even if it is 1, 2, 3; and so are just as many as a model needs.
  const std::vector<Index> all = noted(unnamed_choice([](const Column&) { return true; }));
  const bool all_suit = std::ranges::all_of(
      all, [&](Index j) { return suits == is_symbol || holds_numbers(table().columns()[j]); });
  if (std::ssize(all) == count.value_or(1) && all_suit) chosen = all;

  if (chosen.empty()) {
    std::vector<std::string> kinds;
    for (const Column& column : table().columns()) {
      kinds.push_back(fmt::format("{} ({})", column.name, name(column.type)));
    }
    fail<DataError>("{} has no column of measurements: {}. --columns names those to use",
                    file_.name(), format_list(kinds));
  }
  for (const Index j : chosen) {
    const Column& column = table().columns()[j];
    require<DataError>(count || column.type != ColumnType::empty, "column {} of {} has no values",
                       io::excerpt(column.name), file_.name());
  }
  require<DataError>(!count || std::ssize(chosen) == count,
                     "{} has {} to use; the model expects {}", file_.name(),
                     io::count_of(std::ssize(chosen), "column"), count.value_or(0));
  return chosen;
}

bool Dataset::has_numbers() {
  const auto numeric = [&](Index j) { return holds_numbers(table().columns()[j]); };
  const std::vector<Index> all = unnamed_choice([](const Column&) { return true; });
  return std::ranges::any_of(all.size() == 1 ? all : unnamed_choice(is_measurement), numeric);
}

DenseView Dataset::numbers(const NumberRules& rules, std::optional<Index> count) {
  if (numbers_.storage) return numbers_.view();
  used_ = choose_columns(is_measurement, count);
  numbers_ = table().numbers(used_, rules.missing);
  require<DataError>(numbers_.view().rows() > 0,
                     "every row of {} lacks a value in one of the columns {}", file_.name(),
                     format_list(column_names()));
  rules_ = rules;
  scaling_ = model_ != nullptr ? model_->scaling
                               : choose_scaling([&](const auto& visit) { visit(numbers_.view()); });
  std::visit([&](auto values) { apply_scaling(scaling_, values, column_names(), execution_); },
             numbers_.values);
  return numbers_.view();
}

Scaling Dataset::choose_scaling(const Batches& rows) {
  ScalingKind kind = arguments_.scale.value_or(ScalingKind::none);
  require<ParameterError>(rules_.scalable || kind == ScalingKind::none,
                          "--scale {} does not suit this model, which takes counts", name(kind));
  if (!arguments_.scale && rules_.auto_scale && rules_.scalable && table().has_header() &&
      used_.size() > 1) {
    const std::vector<double> shares = variance_shares(rows, execution_);
    const auto largest = std::ranges::max_element(shares);
    if (*largest > kDominantShare) {
      kind = ScalingKind::standard;
      scaling_reason_ =
          fmt::format("{} would hold {:.1f}% of the variance",
                      column_names()[largest - shares.begin()], std::floor(1000 * *largest) / 10);
    }
  }
  return fit_scaling(rows, kind, column_names(), execution_);
}

const std::vector<Categories>& Dataset::symbols(std::optional<Index> count) {
  require<ParameterError>(arguments_.scale.value_or(ScalingKind::none) == ScalingKind::none,
                          "--scale does not suit this model, which takes symbols");
  used_ = choose_columns(is_symbol, count);
  symbols_ = table().categories(used_, table().rows());
  return symbols_;
}

std::vector<std::string> Dataset::column_names() const {
  std::vector<std::string> names;
  names.reserve(used_.size());
  for (const Index j : used_) names.push_back(table_->columns()[j].name);
  return names;
}

std::string Dataset::locate(Index row) {
  for (const Index dropped : dropped_rows()) row += dropped <= row;
  return table().locate(row);
}

std::optional<DenseView> Dataset::given_numbers() const {
  return numbers_.storage ? std::optional(numbers_.view()) : std::nullopt;
}

Dataset Dataset::sample(Index count) const {
  Dataset sample = *this;
  const DenseView rows = numbers_.view();
  if (count >= rows.rows()) return sample;
  const auto values = std::make_shared<Matrix<double>>(count, rows.cols());
  sample.numbers_ = {values->span(), {}, values};
  Random random(0);
  auto dropped = dropped_rows().begin();
  for (Index row = 0, given = 0, taken = 0; row < table_->rows(); ++row) {
    const bool complete = dropped == dropped_rows().end() || *dropped != row;
    if (complete && random.below(rows.rows() - given) < count - taken) {
      rows.visit(
          [&](auto view) { std::copy_n(view.row(given), view.cols(), values->row(taken++)); });
    } else {
      sample.numbers_.dropped_rows.push_back(row);
    }
    given += complete;
    dropped += !complete;
  }
  return sample;
}

std::vector<OutputColumn> Dataset::on_table_rows(std::vector<OutputColumn> columns) const {
  if (dropped_rows().empty()) return columns;
  for (OutputColumn& column : columns) {
    column.cell = [&dropped = dropped_rows(), cell = std::move(column.cell)](Index row,
                                                                             std::string& text) {
      const auto next = std::ranges::lower_bound(dropped, row);
      if (next == dropped.end() || *next != row) cell(row - (next - dropped.begin()), text);
    };
  }
  return columns;
}

}  // namespace covey::cli
