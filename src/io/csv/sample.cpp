#include "io/csv/sample.h"

#include <map>

#include "core/require.h"

namespace covey::io {
namespace {

constexpr Index kHeadSize = 128 << 10;
constexpr Index kMinLines = 8;
constexpr Index kMaxRows = 200;
constexpr Index kRowsToJudgeSeparator = 60;
constexpr Index kMaxCells = 1 << 18;
/// For a file of one column. It is in no text, so nothing is split.
constexpr char kNoSeparator = '\x1F';

/// The start of the file, in whole lines, with enough of them to judge by.
std::string read_head(InputFile& file, Index first_line, bool& whole_file) {
  for (Index size = kHeadSize;; size *= 4) {
    std::string head = file.head(size);
    whole_file = std::ssize(head) < size;
    if (whole_file) return head + '\n';
    const Index lines = std::max(std::ranges::count(head, '\n'), std::ranges::count(head, '\r'));
    if (lines < first_line + kMinLines && size < kMaxRecord) continue;
    if (lines == 0) throw TextFault{0, "the row is over 32 MB long"};
    head.resize(head.find_last_of("\r\n") + 1);
    return head;
  }
}

std::string_view first_line(TextBlock block) {
  return block.text.substr(0, block.text.find_first_of("\r\n"));
}

void skip(TextBlock& block, std::size_t count) {
  count = std::min(count, block.text.size());
  block = {block.text.substr(count), block.offset + static_cast<Index>(count)};
}

void skip_line(TextBlock& block) {
  const std::size_t size = first_line(block).size();
  skip(block, size + (block.text.substr(size).starts_with("\r\n") ? 2 : 1));
}

/// The separator that a first line such as `sep=;` tells Excel.
std::optional<char> declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || lower_case(line.substr(0, 4)) != "sep=" || !is_separator(line[4]))
    return {};
  return line.substr(4).starts_with("\\t") ? '\t' : line[4];
}

/// Keeps the rows before a fault. Unless there are none, the full read will report it.
Sample split(TextBlock block, char separator, Index max_rows, Spellings missing, bool strict) {
  Sample sample;
  sample.separator = separator;
  RecordReader reader(block, separator);
  std::vector<std::string_view> fields;
  std::map<Index, Index> sizes;
  for (Index cells = 0; std::ssize(sample.rows) < max_rows &&
                        (cells < kMaxCells || sample.rows.size() < 3) && reader.start_record();) {
    SampleRow row;
    row.offset = reader.offset();
    row.after_empty_row = reader.passed_empty_row();
    try {
      reader.read_fields(fields);
    } catch (const TextFault&) {
      if (strict) throw;
      break;
    }
    row.end = reader.offset();
    row.cells.reserve(fields.size());
    row.kinds.reserve(fields.size());
    for (const std::string_view field : fields) {
      row.cells.emplace_back(trim(field));
      row.kinds.push_back(kind_of(field, missing));
    }
    cells += row.size();
    const Index count = ++sizes[row.size()];
    const Index most = sizes[sample.usual_size];
    if (count > most || (count == most && sample.usual_size == 1)) sample.usual_size = row.size();
    sample.rows.push_back(std::move(row));
  }
  return sample;
}

/// Rewards rows of one length, and cells that are numbers.
double score(const Sample& sample) {
  if (sample.usual_size < 2) return 0;
  double even = 0, numbers = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.size() != sample.usual_size) continue;
    ++even;
    numbers += static_cast<double>(row.count(CellKind::number)) / row.size();
  }
  const auto rows = static_cast<double>(sample.rows.size());
  if (sample.separator == ' ' && even < (numbers > 0 ? 0.5 : 0.9) * rows) return 0;
  return (even + numbers) / rows;
}

/// One name above lines such as 1,5 or 1 234.
bool is_one_column(TextBlock block, const Sample& best, Spellings missing) {
  const SampleRow& first = best.rows.front();
  if (first.size() != 1 || first.kinds[0] != CellKind::text) return false;
  const Sample lines = split(block, kNoSeparator, kMaxRows, missing, false);
  return lines.rows.size() > 1 && !lines.rows[1].after_empty_row &&
         std::all_of(lines.rows.begin() + 1, lines.rows.end(),
                     [](const SampleRow& row) { return row.count(CellKind::text) == 0; });
}

bool has_text_with(const Sample& sample, char c) {
  return std::ranges::any_of(sample.rows, [&](const SampleRow& row) {
    for (Index j = 0; row.size() == sample.usual_size && j < row.size(); ++j) {
      if (row.kinds[j] == CellKind::text && row.cells[j].find(c) != std::string::npos) return true;
    }
    return false;
  });
}

/// Cells have spaces of their own, as in `red,box 3`. So spaces lose to a separator that they would
/// leave inside text, unless that one cuts through quotes.
bool spaces_beat(const Sample& by_spaces, const Sample& other) {
  return !has_text_with(by_spaces, other.separator) || has_text_with(other, '"');
}

char choose_separator(TextBlock block, Spellings missing) {
  Sample best;
  double best_score = 0;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (block.text.find(separator) == std::string_view::npos) continue;
    Sample sample = split(block, separator, kRowsToJudgeSeparator, missing, false);
    if (score(sample) <= best_score) continue;
    if (separator == ' ' && best_score > 0 && !spaces_beat(sample, best)) continue;
    best_score = score(sample);
    best = std::move(sample);
  }
  // With commas, a row that has more than the one field is an error rather than a longer text.
  if (best_score == 0) {
    const Sample lines = split(block, kNoSeparator, kMaxRows, missing, false);
    const bool decimal_commas = std::ranges::any_of(lines.rows, [](const SampleRow& row) {
      return row.kinds[0] == CellKind::number && row.cells[0].find(',') != std::string::npos;
    });
    return decimal_commas && lines.rows[0].kinds[0] == CellKind::text &&
                   lines.rows[0].cells[0].find(',') == std::string::npos
               ? kNoSeparator
               : ',';
  }
  return is_one_column(block, best, missing) ? kNoSeparator : best.separator;
}

}  // namespace

Index SampleRow::used_size() const {
  Index used = size();
  while (used > 0 && cells[used - 1].empty()) --used;
  return used;
}

Sample read_sample(InputFile& file, const TableOptions& options) {
  const Index header_row = options.header_row.value_or(0);
  bool whole_file = false;
  const std::string head = read_head(file, header_row, whole_file);
  TextBlock block{head, 0};
  if (head.starts_with(kByteOrderMark)) skip(block, kByteOrderMark.size());
  require<DataError>(first_line(block).find('\0') == std::string_view::npos,
                     "{} is not UTF-8 text; if it is UTF-16, pass --encoding UTF-16LE",
                     file.name());

  const std::optional<char> declared = declared_separator(first_line(block));
  for (Index line = 1; line < header_row && !block.text.empty(); ++line) skip_line(block);
  if (header_row == 0 && declared) skip_line(block);
  // Of comments, only the last can be the header, as NumPy writes it.
  bool skipped_lines = false;
  while (header_row == 0 && (block.text.starts_with('#') || block.text.starts_with("```"))) {
    TextBlock rest = block;
    skip_line(rest);
    if (block.text.starts_with('#') && !rest.text.starts_with('#')) break;
    block = rest;
    skipped_lines = true;
  }

  const char separator = options.separator ? *options.separator
                         : declared        ? *declared
                                           : choose_separator(block, options.missing);
  Sample sample = split(block, separator, kMaxRows, options.missing, whole_file);
  if (sample.rows.empty()) sample = split(block, separator, 1, options.missing, true);
  require<DataError>(!sample.rows.empty(), "{} is empty{}", file.name(),
                     header_row > 1 ? " from its header row on" : "");
  sample.skipped_lines = skipped_lines;
  return sample;
}

}  // namespace covey::io
