#include "covey/table.h"

#include <atomic>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_map>

#include "core/require.h"
#include "io/csv/cell.h"
#include "io/csv/writer.h"
#include "io/cutter.h"
#include "io/moments.h"
#include "io/table_source.h"
#include "io/text.h"

namespace covey {
namespace {

/// Room for most runs of rows as text.
constexpr std::size_t kRunBytes = 120'000;

/// Formats that are taken for tables, by their first bytes.
constexpr std::pair<std::string_view, std::string_view> kOtherFormats[] = {
    {"PK\x03\x04", "a zip archive, as .xlsx and .npz files are; save it as CSV or .npy"},
    {"\xD0\xCF\x11\xE0", "an old Excel workbook; save it as CSV"},
    {"PAR1\x15", "a Parquet file; save it as CSV or .npy"},
    {"\xFF\xFE", "UTF-16 text; pass --encoding UTF-16"},
    {"\xFE\xFF", "UTF-16 text; pass --encoding UTF-16"},
};

/// Refuses bad options, and a file that is known to be no table.
InputFile checked(InputFile file, const TableOptions& options) {
  require<ParameterError>(
      !options.decimal_mark || options.decimal_mark == '.' || options.decimal_mark == ',',
      "the decimal mark must be '.' or ','");
  require<ParameterError>(options.header_row.value_or(0) >= 0,
                          "the header row must not be negative");
  require<ParameterError>(
      !options.separator || io::is_separator(*options.separator),
      "the separator must be a space, a tab or punctuation that no number holds");
  const std::string head = file.head(8);
  for (const auto& [magic, what] : kOtherFormats) {
    require<DataError>(!head.starts_with(magic), "{} is {}", file.name(), what);
  }
  return file;
}

std::unique_ptr<io::TableSource> open_source(io::Piece piece, const TableOptions& options,
                                             const Executor& executor) {
  if (!piece.layout && io::is_npy(piece.file)) return io::open_npy(std::move(piece.file), executor);
  return io::open_csv(std::move(piece.file), options, piece.layout ? &*piece.layout : nullptr,
                      executor);
}

std::string name_key(std::string_view name) {
  std::string key;
  for (const std::string& word : io::words_of(name)) {
    // "x_1" and "x1" are one name, but "1.5" and "15" are not.
    if (!key.empty() && io::is_digit(key.back()) && io::is_digit(word.front())) key += ' ';
    key += word;
  }
  return key;
}

/// Numbers each distinct text in order of first appearance.
class Dictionary {
 public:
  Label code(std::string_view text) {
    if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
    const auto code = static_cast<Label>(names_.size());
    codes_.emplace(names_.emplace_back(text), code);
    return code;
  }
  const std::deque<std::string>& names() const { return names_; }

 private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, Label> codes_;
};

/// The rows that lack a finite value in one of `columns`.
template <class T>
std::vector<Index> incomplete_rows(MatrixView<T> grid, std::span<const Index> columns,
                                   const Executor& executor) {
  if (columns.empty()) return {};
  const Index block = io::block_rows(grid.cols());
  std::vector<std::vector<Index>> found(divide_up(grid.rows(), block));
  executor.for_blocks(grid.rows(), block, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      bool complete = true;
      for (const Index j : columns) complete &= std::isfinite(grid(i, j));
      if (!complete) found[rows.begin / block].push_back(i);
    }
  });
  std::vector<Index> rows;
  for (const auto& part : found) rows.insert(rows.end(), part.begin(), part.end());
  return rows;
}

/// Moves the chosen cells to the front of the grid's own memory.
template <class T>
MatrixSpan<T> compact(MatrixSpan<T> grid, std::span<const Index> columns,
                      std::span<const Index> dropped) {
  const MatrixSpan<T> kept(grid.data(), grid.rows() - std::ssize(dropped), std::ssize(columns));
  if (kept.size() == grid.size() && std::ranges::is_sorted(columns)) return kept;
  std::vector<T> row(columns.size());
  auto next_dropped = dropped.begin();
  for (Index from = 0, to = 0; from < grid.rows(); ++from) {
    if (next_dropped != dropped.end() && *next_dropped == from) {
      ++next_dropped;
      continue;
    }
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = grid(from, columns[j]);
    std::ranges::copy(row, kept.row(to++));
  }
  return kept;
}

}  // namespace

std::optional<Index> match_column(std::span<const std::string> names, std::string_view wanted) {
  const auto exact = std::ranges::find(names, wanted);
  if (exact != names.end()) return exact - names.begin();
  const std::string key = name_key(wanted);
  std::optional<Index> match;
  for (Index j = 0; j < std::ssize(names); ++j) {
    if (name_key(names[j]) != key) continue;
    if (match) {
      fail<DataError>("the name {} fits both {} and {}", io::excerpt(wanted),
                      io::excerpt(names[*match]), io::excerpt(names[j]));
    }
    match = j;
  }
  return match;
}

struct Table::State {
  State(io::Piece piece, const TableOptions& options, const Execution& execution)
      : name(piece.file.name()),
        missing(options.missing),
        present(options.present),
        executor(execution),
        source(open_source(std::move(piece), options, executor)) {
    for (const Column& column : source->columns) names.push_back(column.name);
  }

  std::string name;
  std::vector<std::string> missing, present;
  Executor executor;
  std::unique_ptr<io::TableSource> source;
  std::vector<std::string> names;
};

Table::Table(InputFile file, const TableOptions& options, const Execution& execution)
    : Table(std::make_unique<State>(io::Piece{checked(std::move(file), options), {}}, options,
                                    execution)) {}
Table::Table(std::unique_ptr<State> state) : state_(std::move(state)) {}
Table::Table(Table&&) noexcept = default;
Table::~Table() = default;

struct TablePieces::State {
  io::Cutter cutter;
  TableOptions options;
  Execution execution;
};

TablePieces::TablePieces(InputFile file, const TableOptions& options, Index bytes,
                         const Execution& execution)
    : state_(new State{{checked(std::move(file), options), options, bytes}, options, execution}) {}
TablePieces::~TablePieces() = default;

std::optional<Table> TablePieces::next() {
  std::optional<io::Piece> piece = state_->cutter.next();
  if (!piece) return {};
  return Table(
      std::make_unique<Table::State>(std::move(*piece), state_->options, state_->execution));
}

Index Table::rows() const { return state_->source->rows; }
const std::vector<Column>& Table::columns() const { return state_->source->columns; }
bool Table::has_header() const { return state_->source->has_header; }
const std::vector<std::string>& Table::notes() const { return state_->source->notes; }

std::vector<std::string> Table::notes_on(std::span<const Index> columns) const {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < notes().size(); ++i) {
    const Index column = state_->source->noted_columns[i];
    if (column < 0 || std::ranges::count(columns, column) > 0) kept.push_back(notes()[i]);
  }
  return kept;
}
const std::vector<Index>& Table::rows_after_blank_lines() const {
  return state_->source->rows_after_blank_lines;
}

Index Table::find(std::string_view name) const {
  const std::vector<std::string>& names = state_->names;
  if (const auto match = match_column(names, name)) return *match;
  for (Index j = 0; j < std::ssize(names); ++j) {
    if (name == std::to_string(j + 1)) return j;
  }
  fail<DataError>("{} has no column {}; it has {}", state_->name, io::excerpt(name),
                  io::shorten(io::join(names), 400));
}

std::string Table::locate(Index row) {
  return fmt::format("{}, row {}", state_->name, state_->source->row_number(row));
}

TableNumbers Table::numbers(std::span<const Index> columns, MissingValues missing) {
  std::vector<Index> places, doubtful;
  for (const Index column : columns) {
    places.push_back(state_->source->grid_column(column));
    if (state_->source->may_have_gaps(column)) doubtful.push_back(places.back());
  }
  std::vector<Index> sorted = places;
  std::ranges::sort(sorted);
  require<ParameterError>(std::ranges::adjacent_find(sorted) == sorted.end(),
                          "a column is named twice");
  const auto grid = std::make_shared<io::NumberGrid>(state_->source->take_numbers());
  const auto select = [&]<class T>(Buffer<T>& values) -> TableNumbers {
    const MatrixSpan<T> all(values.data(), rows(), grid->cols);
    std::vector<Index> dropped = incomplete_rows<T>(all, doubtful, state_->executor);
    for (const Index row : dropped) {
      for (std::size_t j = 0; j < places.size(); ++j) {
        if (!std::isinf(all(row, places[j]))) continue;
        fail<DataError>("{}, column {}: {} is not a finite number", locate(row),
                        io::excerpt(state_->names[columns[j]]), all(row, places[j]));
      }
    }
    if (missing == MissingValues::keep) dropped = {};
    return {compact<T>(all, places, dropped), std::move(dropped), grid};
  };
  return std::visit(select, grid->values);
}

std::vector<Categories> Table::categories(std::span<const Index> columns, Index max_names) {
  std::vector<Categories> results(columns.size(), {{}, std::vector<Label>(rows())});
  std::vector<Dictionary> dictionaries(columns.size());
  std::vector<std::atomic<bool>> too_many(columns.size());
  state_->source->scan([&](io::RowCursor& cursor) -> std::function<void()> {
    // Each run numbers its own texts, and is renumbered when its turn comes.
    const auto local = std::make_shared<std::vector<Dictionary>>(columns.size());
    Range run{cursor.first_row(), cursor.first_row()};
    for (auto cells = cursor.next(); !cells.empty(); cells = cursor.next(), ++run.end) {
      for (std::size_t j = 0; j < columns.size(); ++j) {
        if (too_many[j]) continue;
        const std::string_view cell = io::trim(cells[columns[j]]);
        const bool absent = this->columns()[columns[j]].numeric
                                ? io::is_missing_number(cell, state_->missing)
                                : io::is_missing_text(cell, state_->missing);
        const bool kept = !absent || std::ranges::count(state_->present, cell) > 0;
        results[j].codes[run.end] = kept ? (*local)[j].code(cell) : -1;
      }
    }
    return [&, local, run] {
      for (std::size_t j = 0; j < columns.size(); ++j) {
        if (too_many[j]) continue;
        std::vector<Label> codes;
        for (const auto& text : (*local)[j].names()) codes.push_back(dictionaries[j].code(text));
        for (Label& code : std::span(results[j].codes).subspan(run.begin, run.size())) {
          if (code >= 0) code = codes[code];
        }
        too_many[j] = std::ssize(dictionaries[j].names()) > max_names;
      }
    };
  });
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (too_many[j]) {
      results[j] = {};
      continue;
    }
    results[j].names.assign(dictionaries[j].names().begin(), dictionaries[j].names().end());
    const auto bad = std::ranges::find_if_not(results[j].names, io::is_utf8);
    if (bad == results[j].names.end()) continue;
    const auto row = std::ranges::find(results[j].codes, bad - results[j].names.begin());
    fail<DataError>("{}, column {}: {}", locate(row - results[j].codes.begin()),
                    io::excerpt(state_->names[columns[j]]), io::not_utf8(*bad));
  }
  return results;
}

void Table::write(OutputFile& file, std::span<const OutputColumn> extra, bool with_header) {
  std::vector<std::string> names = state_->names;
  for (const OutputColumn& column : extra) {
    // The new column keeps the name that scripts look for.
    const auto taken = std::ranges::find(names, column.name);
    while (taken != names.end() &&
           (*taken == column.name || std::ranges::count(names, *taken) > 1)) {
      *taken += "_input";
    }
    names.push_back(column.name);
  }
  std::vector<std::uint8_t> only_numbers;
  only_numbers.reserve(columns().size());
  for (Index j = 0; j < std::ssize(columns()); ++j)
    only_numbers.push_back(state_->source->has_only_numbers(j));
  const io::CsvWriter writer(file, std::move(only_numbers));
  if (with_header) writer.write_header(names);
  state_->source->scan([&](io::RowCursor& cursor) -> std::function<void()> {
    std::string text;
    text.reserve(kRunBytes);
    cursor.join_numbers(writer.separator());
    Index row = cursor.first_row();
    for (auto cells = cursor.next(); !cells.empty(); cells = cursor.next()) {
      writer.append_row(text, cells, extra, row++);
    }
    return [&file, text = std::move(text)] { file.write(text); };
  });
}

}  // namespace covey
