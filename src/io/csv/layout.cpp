#include "io/csv/layout.h"

#include <set>

#include "core/require.h"
#include "io/csv/sample.h"

namespace covey::io {
namespace {

constexpr Index kMaxRowsAboveHeader = 50;

bool is_unit(std::string_view cell) {
  if (cell.starts_with('#') || (!cell.empty() && is_digit(cell[0])))
    return false;  // as #DIV/0! and 1/2
  const bool bracketed = cell.starts_with('(') || cell.starts_with('[');
  return cell.empty() || bracketed || cell.find_first_of("/%") != cell.npos ||
         cell.starts_with("°") ||
         is_one_of(
             lower_case(cell),
             {"-",     "mm", "cm",  "m",   "km",   "µm",    "nm",    "in",  "ft",  "mg",  "g",
              "kg",    "t",  "lb",  "ml",  "l",    "ms",    "s",     "sec", "min", "h",   "days",
              "years", "hz", "pa",  "kpa", "bar",  "v",     "w",     "kw",  "kwh", "ppm", "$",
              "€",     "£",  "usd", "eur", "unit", "units", "count", "pcs"});
}

/// Tells the rows above a table's body from its data, by what each column usually holds.
class HeaderFinder {
 public:
  explicit HeaderFinder(const Sample& sample) : rows_(sample.rows), width_(sample.usual_size) {
    std::vector<Index> balance(width_);
    for (const SampleRow& row : std::span(rows_).subspan(rows_.size() / 2)) {
      for (Index j = 0; row.size() == width_ && j < width_; ++j) {
        balance[j] += (row.kinds[j] == CellKind::number) - (row.kinds[j] == CellKind::text);
      }
    }
    for (Index j = 0; j < width_; ++j) {
      if (balance[j] > 0) numeric_.push_back(j);
    }
  }

  /// The header's place among the rows, if there is one, and the place of the first row of data.
  std::pair<std::optional<Index>, Index> find() const {
    const Index last = std::min(kMaxRowsAboveHeader, std::ssize(rows_) - 1);
    Index top = 0;
    for (Index i = 1; i < last; ++i) {
      // Details of an export, then a gap. With two columns, the details can pass for data.
      if (rows_[i].after_empty_row && heads_numbers(i) && !heads_same(top, i) &&
          (top == 0 || !heads_numbers(top)) && (width_ <= 2 || !any_data(i))) {
        top = i;
      }
    }
    std::optional<Index> header;
    Index row = top;
    for (; row <= last && !is_data(row); ++row) {
      if (!is_wide_enough(rows_[row])) continue;
      if (!header || replaces(row, *header)) header = row;
      if (numeric_.empty()) break;
    }
    if (header && numeric_.empty() && recurs_below(*header)) return {std::nullopt, *header};
    if (!header && row < last && is_numbered_header(row)) header = row;
    if (!header && row > last) return {top, top + 1};
    return {header, header ? *header + 1 : row};
  }

  bool is_units(Index i) const {
    const SampleRow& row = rows_[i];
    if (numeric_.empty() || row.size() != width_) return false;
    const bool only_dashes =
        std::ranges::all_of(row.cells, [](auto& cell) { return cell.empty() || cell == "-"; });
    if (is_data(i) && !only_dashes) return false;
    return std::ranges::all_of(numeric_, [&](Index j) { return is_unit(row.cells[j]); });
  }

 private:
  /// Numbers and gaps, rather than names, fill most of the numeric columns.
  bool is_data(Index i) const {
    const SampleRow& row = rows_[i];
    if (numeric_.empty()) return false;
    if (row.size() != width_) return row.count(CellKind::number) > row.count(CellKind::text);
    Index numbers = 0, texts = 0, marked_missing = 0;
    for (const Index j : numeric_) {
      numbers += row.kinds[j] == CellKind::number;
      texts += row.kinds[j] == CellKind::text;
      marked_missing += row.kinds[j] == CellKind::missing && !row.cells[j].empty();
    }
    // "Exported by,Ann,,," above the header has no more numbers than a row of gaps has.
    if (numbers + texts + marked_missing == 0 || 2 * row.used_size() <= width_) {
      return row.count(CellKind::text) == 0 || (i > 0 && heads_numbers(i - 1));
    }
    return texts == 0 || numbers > texts;
  }

  bool any_data(Index end) const {
    for (Index i = 0; i < end; ++i) {
      if (rows_[i].size() == width_ && is_data(i)) return true;
    }
    return false;
  }

  bool heads_numbers(Index i) const {
    return !numeric_.empty() && rows_[i].size() == width_ &&
           std::ranges::all_of(numeric_,
                               [&](Index j) { return rows_[i].kinds[j] == CellKind::text; });
  }

  /// Whether a later row is the header rather than an earlier one. With one numeric column, a row
  /// of as many names may instead be data with a bad cell, unless it follows a comment.
  bool replaces(Index later, Index earlier) const {
    if (is_units(later)) return false;
    if (distinct_names(later) != distinct_names(earlier))
      return distinct_names(later) > distinct_names(earlier);
    return heads_numbers(later) &&
           (numeric_.size() > 1 || rows_[earlier].cells[0].starts_with("# "));
  }

  bool heads_same(Index a, Index b) const { return rows_[a].cells == rows_[b].cells; }

  /// A title has one cell. R leaves out the name of its column of row names.
  bool is_wide_enough(const SampleRow& row) const {
    const Index filled = row.size() - std::ranges::count(row.cells, std::string());
    if (filled == 1 && width_ > 1) {
      return row.size() == width_ && numeric_.size() <= 2 && !numeric_.empty() &&
             !row.cells[numeric_.back()].empty();
    }
    return row.size() >= width_ - 1 || 2 * filled > width_;
  }

  Index distinct_names(Index i) const {
    std::set<std::string_view> names(rows_[i].cells.begin(), rows_[i].cells.end());
    names.erase("");
    const Index count = std::min(std::ssize(names), width_);
    return 2 * count + (rows_[i].size() == width_);
  }

  /// In a table of text alone, a first row whose cells come again is data.
  bool recurs_below(Index i) const {
    Index recurring = 0;
    for (Index j = 0; j < rows_[i].size(); ++j) {
      recurring += std::any_of(rows_.begin() + i + 1, rows_.end(), [&](const SampleRow& row) {
        return j < row.size() && row.cells[j] == rows_[i].cells[j];
      });
    }
    return 2 * recurring >= rows_[i].size();
  }

  /// Names such as 0, 1, 2 or 2021, 2022, above numbers that are nothing like them.
  bool is_numbered_header(Index i) const {
    if (rows_[i].size() != width_) return false;
    std::vector<double> names;
    bool unlike = false;
    for (const Index j : numeric_) {
      if (j == 0 && rows_[i].kinds[j] != CellKind::number) continue;
      if (!std::ranges::all_of(rows_[i].cells[j], is_digit)) return false;
      names.push_back(read_spelling(rows_[i].cells[j]).with_point);
      if (names.size() > 1 && names.back() != names[names.size() - 2] + 1) return false;
      const bool year = names.back() >= 1800 && names.back() <= 2200;
      unlike |= std::all_of(rows_.begin() + i + 1, rows_.end(), [&](const SampleRow& row) {
        if (j >= row.size() || row.kinds[j] != CellKind::number) return true;
        if (year) return !(std::abs(read_spelling(row.cells[j]).with_point - names.back()) < 100);
        return names[0] == 0 && row.cells[j].find_first_of(".,") != std::string::npos;
      });
    }
    return names.size() >= 2 && unlike && std::ssize(rows_) - i > 3;
  }

  const std::vector<SampleRow>& rows_;
  Index width_;
  std::vector<Index> numeric_;
};

/// Whether the first column can be R's row names, which have no name in the header.
bool starts_with_row_names(std::span<const SampleRow> body) {
  std::set<std::string_view> names;
  for (const SampleRow& row : body) {
    const bool in_order = row.cells[0] == std::to_string(names.size() + 1);
    if (!(in_order || row.kinds[0] == CellKind::text) || !names.insert(row.cells[0]).second) {
      return false;
    }
  }
  return body.size() > 1;
}

std::vector<std::string> read_names(const SampleRow& header, char separator) {
  std::vector<std::string> names(header.cells.begin(), header.cells.begin() + header.used_size());
  for (const std::string& name : names) {
    if (!is_utf8(name)) throw TextFault{header.offset, not_utf8(name)};
  }
  if (!names.empty() && names[0] == "#" && separator == ' ') names.erase(names.begin());
  if (!names.empty() && names[0].starts_with("# ") && !names[0].starts_with("# of ")) {
    names[0].erase(0, 2);
  }
  return names;
}

bool is_total(std::string_view cell) {
  cell = cell.substr(0, 20);
  if (std::ranges::any_of(cell, is_digit)) return false;  // most cells, and far quicker than words
  std::string text;
  for (const std::string& word : words_of(cell)) text += word;
  return is_one_of(text, {"total", "totals", "grandtotal", "sum", "average", "mean", "summe",
                          "gesamt", "合计", "总计", "合計"});
}

}  // namespace

Layout find_layout(InputFile& file, const TableOptions& options) {
  Sample sample = read_sample(file, options);
  const HeaderFinder finder(sample);
  auto [header, first] =
      options.header_row ? std::pair<std::optional<Index>, Index>() : finder.find();
  if (options.header_row > 0) header = first++;

  Layout layout;
  layout.separator = sample.separator;
  if (const Index top = header.value_or(first); top > 0 || sample.skipped_lines) {
    layout.notes.push_back(top == 0 ? "The comments above the table were skipped."
                                    : fmt::format("{} above the table {} skipped, from {} on.",
                                                  count_of(top, "row"), top == 1 ? "was" : "were",
                                                  excerpt(sample.rows[0].cells[0])));
  }
  if (header && first + 1 < std::ssize(sample.rows) && finder.is_units(first)) {
    layout.notes.emplace_back("The row of units below the header was skipped.");
    ++first;
  }
  const auto body = std::span(sample.rows).subspan(first);
  layout.body_offset = body.empty() ? sample.rows.back().end : body[0].offset;

  // Separators at the end of each row make no column, unless it has a name.
  for (const SampleRow& row : body) {
    if (row.size() == sample.usual_size) layout.width = std::max(layout.width, row.used_size());
  }
  if (header) {
    layout.names = read_names(sample.rows[*header], sample.separator);
    const Index named = sample.rows[*header].size();
    if (named == layout.width - 1 && starts_with_row_names(body)) {
      layout.names.emplace(layout.names.begin());
    } else if (named < layout.width) {
      layout.width = named;  // the rows are then reported as too long
    }
    layout.width = std::max(layout.width, std::ssize(layout.names));
  }
  layout.width = std::max<Index>(layout.width, 1);
  if (header) layout.names.resize(layout.width);

  layout.sample.resize(layout.width);
  for (SampleRow& row : body) {
    for (Index j = 0; j < std::min(layout.width, row.size()); ++j) {
      layout.sample[j].push_back(std::move(row.cells[j]));
    }
  }
  return layout;
}

std::optional<Index> find_footer(TextBlock block, const Layout& layout) {
  RecordReader reader(block, layout.separator);
  std::vector<std::string_view> fields;
  std::optional<Index> footer;
  bool totals_are_data = false;
  for (bool first = true; reader.start_record(); first = false) {
    const Index offset = reader.offset();
    const bool apart = reader.passed_empty_row() || footer;
    reader.read_fields(fields);
    std::erase(fields, "");
    if (fields.empty()) continue;
    const bool remark =
        layout.width > 1 && fields.size() == 1 && apart && kind_of(fields[0], {}) == CellKind::text;
    const bool total = !totals_are_data && fields.size() > 1 && is_total(fields[0]) &&
                       std::ranges::any_of(
                           fields, [](auto cell) { return kind_of(cell, {}) == CellKind::number; });
    if (!first && (remark || total || fields[0].starts_with("```"))) {
      if (!footer) footer = offset;
    } else {
      totals_are_data |= is_total(fields[0]) || footer;
      footer.reset();
    }
  }
  return footer;
}

}  // namespace covey::io
