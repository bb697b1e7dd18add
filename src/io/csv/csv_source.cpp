// A delimited file as a table: one pass for its numbers, and another whenever text is wanted.
#include <mutex>
#include <numeric>
#include <shared_mutex>
#include <unordered_map>

#include "core/require.h"
#include "io/column_type.h"
#include "io/csv/blocks.h"
#include "io/csv/numbers.h"
#include "io/table_source.h"

namespace covey::io {
namespace {

class CsvRows : public RowCursor {
 public:
  /// `runs` has, for each column, how many in a row from it on are full of numbers.
  CsvRows(TextBlock block, const Layout& layout, Range rows, std::span<const Index> runs)
      : RowCursor(rows.begin),
        reader_(block, layout.separator),
        separator_(layout.separator),
        runs_(runs),
        left_(rows.size()),
        cells_(layout.width) {}

  std::span<const std::string_view> next() override {
    const bool more = reader_.start_record();
    offset_ = reader_.offset();
    if (more != (left_-- > 0)) throw changed(offset_);
    if (!more) return {};
    for (Index j = 0; j < std::ssize(cells_);) j += read_cells(j);
    while (reader_.in_record()) reader_.read_field();
    return cells_;
  }
  void join_numbers(char separator) override { joins_ = separator == separator_; }
  Index offset() const { return offset_; }

  static TextFault changed(Index offset) {
    return {offset, "the file changed while it was in use"};
  }

 private:
  /// Returns the count of columns that it has read.
  Index read_cells(Index j) {
    const Index run = joins_ ? runs_[j] : 0;
    cells_[j] = run > 1 && reader_.in_record() ? reader_.read_bare_fields(run) : std::string_view();
    if (!cells_[j].empty()) {
      std::fill_n(&cells_[j + 1], run - 1, std::string_view());
      return run;
    }
    const Index count = std::max<Index>(run, 1);
    for (std::string_view& cell : std::span(cells_).subspan(j, count)) {
      if (!reader_.in_record()) throw changed(offset_);
      cell = reader_.read_field();
    }
    return count;
  }

  RecordReader reader_;
  char separator_;
  std::span<const Index> runs_;
  bool joins_ = false;
  Index left_;
  Index offset_ = 0;
  std::vector<std::string_view> cells_;
};

bool is_zero_padded(std::string_view cell) {
  return cell.size() > 2 && cell[0] == '0' && std::ranges::all_of(cell, is_digit);
}

/// Only a slip or a stray word, rather than a column that mixes numbers with text by design.
bool has_few_bad_cells(Index bad, Index numbers) {
  return 10 * bad <= numbers || (bad <= 2 && bad <= numbers);
}

/// The values to make room for, once `needed` have come from a share of the file. Pages that are
/// never written take no memory, so a generous guess spares a later copy.
Index room_for(Index needed, double share_read) {
  constexpr Index kFairSample = 1 << 19;
  constexpr Index kHarmless = 1 << 25;
  if (share_read >= 1) return needed;
  const auto expected = static_cast<Index>(1.5 * needed / std::max(share_read, 1e-4));
  return expected > kHarmless && needed < kFairSample ? kFairSample : expected;
}

class CsvSource : public TableSource {
 public:
  CsvSource(InputFile file, const TableOptions& options, const Layout* known,
            const Executor& executor)
      : file_(std::move(file)), missing_(options.missing), executor_(executor) {
    with_row_numbers([&] {
      layout_ = known != nullptr ? *known : find_layout(file_, options);
      plan_from_sample(options.decimal_mark);
      read_numbers();
      const std::vector<ColumnPlan> guess = plans_;
      settle_marks(plans_, evidence_, layout_.separator, true);
      if (!std::ranges::equal(guess, plans_, {}, &ColumnPlan::decimal_mark,
                              &ColumnPlan::decimal_mark)) {
        read_numbers();
      }
    });
    has_header = !layout_.names.empty();
    require<DataError>(rows > 0, "{} has a header but no rows", file_.name());
    for (const std::string& text : layout_.notes) note(text);
    if (footer_) {
      note(fmt::format("The totals or remarks below the table, from row {} on, were skipped.",
                       line_at(file_, *footer_)));
    }
    name_columns();
    executor_.for_blocks(layout_.width, divide_up(1 << 16, rows), [&](Range range) {
      for (Index j = range.begin; j < range.end; ++j) type_column(j);
    });
    for (Index j = 0; j < layout_.width; ++j) note_doubts(j);
    note_unnamed_totals();
  }

  NumberGrid take_numbers() override {
    if (grid_.data() == nullptr) {
      const Index expected = rows;
      with_row_numbers([&] {
        read_numbers();
        if (rows != expected) throw CsvRows::changed(0);
      });
    }
    return {std::move(grid_), grid_cols_};
  }

  Index grid_column(Index column) override {
    const ColumnEvidence& seen = evidence_[column];
    if (seen.first_bad) {
      const Index line = line_at(file_, seen.first_bad->offset);
      const bool may_be_header = seen.first_bad->offset - layout_.body_offset < 8 && seen.bad == 1;
      fail<DataError>("{}: {} is not a {}; correct it, or pass {}--missing {} or --exclude {}",
                      place_of(*seen.first_bad, column), seen.first_bad->excerpt,
                      wanted_number(column),
                      may_be_header ? fmt::format("--header-row {}, ", line) : "",
                      seen.first_bad->excerpt, excerpt(columns[column].name));
    }
    require<DataError>(plans_[column].numeric, "{}: column {} holds text, not numbers",
                       file_.name(), excerpt(columns[column].name));
    if (!plans_[column].settled) {
      fail<DataError>(
          "{}: the mark in {} may set off decimals or thousands; pass --decimal with "
          "the file's decimal mark, '.' or ','",
          place_of(*seen.first_ambiguous, column), seen.first_ambiguous->excerpt);
    }
    return grid_columns_[column];
  }

  bool has_only_numbers(Index column) const override {
    return plans_[column].numeric && evidence_[column].bad == 0 && missing_.empty();
  }

  bool may_have_gaps(Index column) const override { return evidence_[column].missing > 0; }

  void scan(RunOfRows work) override {
    scan_rows([&](CsvRows& cursor) { return work(cursor); });
  }

  Index row_number(Index row) override {
    Index offset = 0;
    scan_rows([&](CsvRows& cursor) {
      for (Index i = cursor.first_row(); i <= row && !cursor.next().empty(); ++i) {
        if (i == row) offset = cursor.offset();
      }
      return std::function<void()>([] {});
    });
    return line_at(file_, offset);
  }

 private:
  void with_row_numbers(FunctionRef<void()> work) {
    try {
      work();
    } catch (const TextFault& fault) {
      fail_at(file_, fault);
    }
  }

  std::string place_of(const FoundCell& cell, Index column) {
    return fmt::format("{}, row {}, column {}", file_.name(), line_at(file_, cell.offset),
                       excerpt(columns[column].name));
  }

  std::string wanted_number(Index column) const {
    const ColumnEvidence& seen = evidence_[column];
    const char mark = plans_[column].decimal_mark;
    const bool other_mark = (mark == '.' ? seen.only_with_comma : seen.only_with_point) > 0;
    return other_mark ? fmt::format("number with --decimal '{}'", mark) : "finite number";
  }

  /// A column that starts with text and next to no numbers is not parsed.
  void plan_from_sample(std::optional<char> decimal_mark) {
    evidence_.resize(layout_.width);
    for (Index j = 0; j < layout_.width; ++j) {
      ColumnEvidence& seen = evidence_[j];
      for (const std::string& cell : layout_.sample[j]) seen.observe(cell, 0, '.', missing_);
      const Index texts = seen.texts;
      const Index numbers = std::ssize(layout_.sample[j]) - seen.missing - texts;
      const bool numeric = texts <= 4 * numbers || (texts <= 2 && layout_.sample[j].size() > 20);
      plans_.push_back({numeric, decimal_mark.value_or('.'), decimal_mark.has_value()});
      grid_columns_.push_back(numeric ? grid_cols_++ : -1);
    }
    settle_marks(plans_, evidence_, layout_.separator, false);
  }

  void read_numbers() {
    rows = 0;
    grid_ = Buffer<double>(0);
    evidence_.assign(layout_.width, {});
    rows_after_blank_lines.clear();
    block_starts_ = {0};
    footer_ = scan_blocks(file_, layout_, executor_, [&](Lane& lane, NextBlock next) {
      ParsedBlock parsed;
      while (const FileBlock* block = next()) {
        parse_numbers(*block, layout_.separator, plans_, missing_, parsed);
        Index first_row = 0;
        lane.finish([&] { first_row = append(parsed, block->share_read); });
        executor_.report({"reading", static_cast<Index>(1000 * block->share_read), 1000});
        const std::shared_lock lock(grid_moves_);
        std::copy_n(parsed.values.data(), parsed.rows * grid_cols_,
                    grid_.data() + first_row * grid_cols_);
      }
    });
    std::erase_if(rows_after_blank_lines, [&](Index row) {
      return (row == 0 && layout_.opens) || (row == rows && layout_.closes);
    });
  }

  /// Makes room for the block's numbers, and returns its first row.
  Index append(const ParsedBlock& block, double share_read) {
    const Index first_row = rows;
    for (Index j = 0; j < layout_.width; ++j) evidence_[j] += block.evidence[j];
    for (const Index row : block.rows_after_empty_rows) {
      if (rows_after_blank_lines.empty() || rows_after_blank_lines.back() != rows + row) {
        rows_after_blank_lines.push_back(rows + row);
      }
    }
    block_starts_.push_back(rows += block.rows);
    if (const Index needed = rows * grid_cols_; needed > grid_.size()) {
      Buffer<double> larger(room_for(needed, share_read));
      const std::scoped_lock lock(grid_moves_);
      std::copy_n(grid_.data(), first_row * grid_cols_, larger.data());
      grid_ = std::move(larger);
    }
    return first_row;
  }

  void scan_rows(FunctionRef<std::function<void()>(CsvRows&)> work) {
    std::vector<Index> runs(layout_.width + 1);
    for (Index j = layout_.width - 1; j >= 0; --j) {
      if (has_only_numbers(j) && !may_have_gaps(j)) runs[j] = runs[j + 1] + 1;
    }
    Index blocks_seen = 0;
    const auto run = [&](Lane& lane, NextBlock next) {
      while (const FileBlock* block = next()) {
        const Index number = block->number;
        if (number + 1 >= std::ssize(block_starts_)) throw CsvRows::changed(block->offset);
        CsvRows cursor(*block, layout_, {block_starts_[number], block_starts_[number + 1]}, runs);
        lane.finish([&, finish = work(cursor)] {
          finish();
          ++blocks_seen;
        });
      }
    };
    with_row_numbers([&] {
      scan_blocks(file_, layout_, executor_, run);
      if (blocks_seen + 1 != std::ssize(block_starts_)) throw CsvRows::changed(0);
    });
  }

  void name_columns() {
    std::unordered_map<std::string, Index> uses;
    for (Index j = 0; j < layout_.width; ++j) {
      const bool named = has_header && !layout_.names[j].empty();
      const std::string written = named ? layout_.names[j] : unnamed_column(j);
      std::string name = written;
      for (Index& count = uses[written]; count++ > 0;) {
        name = fmt::format("{}_{}", written, count);
        if (uses.emplace(name, 1).second) break;
      }
      columns.push_back({std::move(name)});
    }
  }

  void type_column(Index j) {
    const std::string_view name = has_header ? layout_.names[j] : std::string_view();
    const ColumnEvidence& seen = evidence_[j];
    const Index numbers = plans_[j].numeric ? rows - seen.missing - seen.bad : 0;
    Column& column = columns[j];
    column.numeric = plans_[j].numeric && has_few_bad_cells(seen.bad, numbers);
    if (!column.numeric) {
      std::vector<std::string_view> cells;
      for (const std::string& cell : layout_.sample[j]) {
        if (!is_missing_text(cell, missing_)) cells.emplace_back(cell);
      }
      column.type = type_of_text(name, std::move(cells));
      if (numbers > seen.bad) column.type = ColumnType::mixed;
    } else if (numbers == 0) {
      column.type = ColumnType::empty;
    } else {
      column.type = type_of_numbers(name, {grid_.data(), rows, grid_cols_}, grid_columns_[j],
                                    std::ranges::any_of(layout_.sample[j], is_zero_padded));
      // pandas and R write their row numbers first, without a name.
      if (has_header && j == 0 && name.empty() && layout_.width > 1)
        column.type = ColumnType::row_number;
      if (column.type == ColumnType::number && 2 * seen.missing > rows) {
        column.type = ColumnType::mostly_empty;
      }
    }
  }

  void note(std::string text, Index column = -1) {
    notes.push_back(std::move(text));
    noted_columns.push_back(column);
  }

  void note_doubts(Index j) {
    constexpr std::size_t kMaxNotes = 10;  // finding a row's number takes a pass over the file
    const ColumnEvidence& seen = evidence_[j];
    if (notes.size() >= kMaxNotes) return;
    if (columns[j].type == ColumnType::mixed) {
      note(fmt::format("Column {} mixes numbers with text, first {} in row {}.",
                       excerpt(columns[j].name), seen.first_bad->excerpt,
                       line_at(file_, seen.first_bad->offset)),
           j);
    }
    const bool some_percent = seen.unit == '%' && seen.with_unit < rows - seen.missing - seen.bad;
    if (columns[j].type == ColumnType::number && (seen.several_units || some_percent)) {
      note(fmt::format("The cells of column {} differ in their currency or percent signs; "
                       "each number was taken as it is written.",
                       excerpt(columns[j].name)),
           j);
    }
  }

  void note_unnamed_totals() {
    std::vector<Index> measured;
    for (Index j = 0; j < layout_.width; ++j) {
      if (columns[j].type == ColumnType::number) measured.push_back(grid_columns_[j]);
    }
    if (ends_with_sums({grid_.data(), rows, grid_cols_}, measured)) {
      note(
          "The last row is the sum of the others, and was read as data. To skip it, start it with "
          "'Total'.");
    }
  }

  InputFile file_;
  std::vector<std::string> missing_;
  const Executor& executor_;
  Layout layout_;
  std::vector<ColumnPlan> plans_;
  std::vector<ColumnEvidence> evidence_;
  std::vector<Index> grid_columns_;
  Index grid_cols_ = 0;
  Buffer<double> grid_;
  std::shared_mutex grid_moves_;     // blocks are copied in side by side, but not while it grows
  std::vector<Index> block_starts_;  // each block's first row, and then the count of rows
  std::optional<Index> footer_;
};

}  // namespace

std::unique_ptr<TableSource> open_csv(InputFile file, const TableOptions& options,
                                      const Layout* known, const Executor& executor) {
  return std::make_unique<CsvSource>(std::move(file), options, known, executor);
}

}  // namespace covey::io
