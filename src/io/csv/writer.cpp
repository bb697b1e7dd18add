#include "io/csv/writer.h"

#include "io/csv/cell.h"
#include "io/csv/words.h"
#include "io/pipeline.h"
#include "io/text.h"

namespace covey {
namespace io {
namespace {

/// Whether a spreadsheet would evaluate it. A signed number and a bare sign are harmless.
bool is_formula(std::string_view cell) {
  cell = trim(cell);
  if (cell.size() < 2) return false;
  if (cell[0] == '=' || cell[0] == '@') return true;
  if (cell[0] != '-' && cell[0] != '+') return false;
  const bool plain =
      std::all_of(cell.begin() + 1, cell.end(), [](char c) { return is_digit(c) || c == '.'; });
  return !plain && cell != "-inf" && !read_spelling(cell).is_number();
}

/// Commas, quotes and control characters all come before '-'. Cells of under 4 bytes get false.
bool is_bare_number(std::string_view cell) {
  const char* const end = cell.data() + cell.size();
  if (cell.size() < 4) return false;
  if (cell.size() <= 8) {
    return bytes_below(load_word<std::uint32_t>(&cell[0]) | load_word<std::uint32_t>(end - 4) << 32,
                       '-') == 0;
  }
  Word special = bytes_below(load_word(end - 8), '-');
  for (const char* part = cell.data(); end - part > 8; part += 8)
    special |= bytes_below(load_word(part), '-');
  return special == 0;
}

}  // namespace

CsvWriter::CsvWriter(OutputFile& file, std::vector<std::uint8_t> only_numbers)
    : file_(file), only_numbers_(std::move(only_numbers)) {
  const std::string path = lower_case(file.path());
  separator_ = path.ends_with(".tsv") || path.ends_with(".tsv.gz") ? '\t' : ',';
}

void CsvWriter::write_header(std::span<const std::string> names) const {
  std::string text;
  CsvWriter(file_).append_row(text, std::vector<std::string_view>(names.begin(), names.end()), {},
                              0);
  file_.write(text);
}

void CsvWriter::append_row(std::string& text, std::span<const std::string_view> cells,
                           std::span<const OutputColumn> extra, Index row) const {
  const std::size_t line_start = text.size();
  for (std::size_t j = 0; j < cells.size(); ++j) {
    const std::size_t start = text.size();
    text += cells[j];
    const bool bare = j < only_numbers_.size() && only_numbers_[j] != 0;
    const std::size_t first = j;
    while (bare && j + 1 < cells.size() && cells[j + 1].data() == nullptr) ++j;
    if (bare && (j > first || is_bare_number(cells[j]))) {
      text += separator_;
    } else {
      end_field(text, start);
    }
  }
  for (const OutputColumn& column : extra) {
    const std::size_t start = text.size();
    column.cell(row, text);
    end_field(text, start);
  }
  if (text.size() > line_start) text.pop_back();
  text += text.size() == line_start ? "\"\"\n" : "\n";  // readers skip a blank line
}

void CsvWriter::end_field(std::string& text, std::size_t start) const {
  if (is_formula(std::string_view(text).substr(start))) text.insert(start, 1, '\'');
  // Semicolons and tabs too: a spreadsheet that splits there must not find a formula behind one.
  bool special = false;
  for (const char c : std::string_view(text).substr(start)) {
    special |= (c == ',') | (c == ';') | (c == '"') | (static_cast<unsigned char>(c) < ' ');
  }
  if (special) {
    const std::string cell = text.substr(start);
    text.resize(start);
    text += '"';
    for (const char c : cell) {
      if (c == '"') text += c;
      text += c;
    }
    text += '"';
  }
  text += separator_;
}

}  // namespace io

void write_csv(OutputFile& file, std::span<const OutputColumn> columns, Index rows,
               const Execution& execution, bool with_header) {
  std::vector<std::string> names;
  for (const OutputColumn& column : columns) names.push_back(column.name);
  const io::CsvWriter writer(file);
  if (with_header) writer.write_header(names);
  io::in_ordered_runs(rows, std::ssize(columns), Executor(execution), [&](Range run) {
    std::string text;
    for (Index row = run.begin; row < run.end; ++row) writer.append_row(text, {}, columns, row);
    return std::function<void()>([&file, text = std::move(text)] { file.write(text); });
  });
}

}  // namespace covey
