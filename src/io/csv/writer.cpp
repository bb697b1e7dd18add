#include "io/csv/writer.h"

#include "io/csv/cell.h"
#include "io/table_source.h"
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

}  // namespace

CsvWriter::CsvWriter(OutputFile& file) : file_(file) {
  const std::string path = lower_case(file.path());
  separator_ = path.ends_with(".tsv") || path.ends_with(".tsv.gz") ? '\t' : ',';
}

void CsvWriter::write_header(std::span<const std::string> names) const {
  std::string text;
  append_row(text, std::vector<std::string_view>(names.begin(), names.end()), {}, 0);
  file_.write(text);
}

void CsvWriter::append_row(std::string& text, std::span<const std::string_view> cells,
                           std::span<const OutputColumn> extra, Index row) const {
  const std::size_t line_start = text.size();
  for (const std::string_view cell : cells) {
    text += cell;
    end_field(text, text.size() - cell.size());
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
    for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
    text += '"';
  }
  text += separator_;
}

}  // namespace io

void write_csv(OutputFile& file, std::span<const OutputColumn> columns, Index rows,
               const Execution& execution) {
  std::vector<std::string> names;
  for (const OutputColumn& column : columns) names.push_back(column.name);
  const io::CsvWriter writer(file);
  writer.write_header(names);
  io::in_ordered_runs(rows, std::ssize(columns), Executor(execution), [&](Range run) {
    std::string text;
    for (Index row = run.begin; row < run.end; ++row) writer.append_row(text, {}, columns, row);
    return std::function<void()>([&file, text = std::move(text)] { file.write(text); });
  });
}

}  // namespace covey
