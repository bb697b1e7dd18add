#include "text.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>

#include "covey/files.h"
#include "io/text.h"
#include "terminal.h"

namespace covey::cli {
namespace {

constexpr Index kLineWidth = 100;
constexpr Index kFactNameWidth = 16;
constexpr Index kMaxRows = 100;
constexpr Index kMaxColumns = 40;

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(
      shown, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 127; }, ' ');
  return shown;
}

/// The same count of decimals for a whole column, enough for four digits of its largest value.
std::vector<std::string> format_column(MatrixView<double> values, Index column, Index rows) {
  double largest = 0;
  bool whole = true;
  for (Index i = 0; i < rows; ++i) {
    if (std::isfinite(values(i, column))) largest = std::max(largest, std::abs(values(i, column)));
    whole &= values(i, column) == std::round(values(i, column));
  }
  const bool extreme = largest >= 1e9 || (largest < 1e-4 && !whole);
  const int decimals =
      whole || extreme ? 0 : std::max(0, 3 - static_cast<int>(std::floor(std::log10(largest))));
  std::vector<std::string> cells;
  cells.reserve(rows);
  for (Index i = 0; i < rows; ++i) {
    cells.push_back(extreme ? io::readable(values(i, column))
                            : fmt::format("{:.{}f}", values(i, column), decimals));
  }
  return cells;
}

std::string readable_value(const Json& json) {
  const Json::Value& value = json.value();
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "yes" : "no";
  if (const auto* number = std::get_if<double>(&value)) return io::readable(*number, 8);
  std::vector<std::string> parts;
  if (const auto* numbers = std::get_if<Json::Numbers>(&value)) {
    for (const double number : *numbers) parts.push_back(io::readable(number, 6));
  } else if (const auto* items = std::get_if<Json::Array>(&value)) {
    for (const Json& item : *items) parts.push_back(readable_value(item));
  } else if (const auto* members = std::get_if<Json::Object>(&value)) {
    for (const auto& [key, item] : *members) parts.push_back(key + " " + readable_value(item));
  }
  return format_list(parts);
}

std::string readable_key(std::string key) {
  if (io::is_one_of(key, {"sse", "bic", "aic"})) {
    for (char& c : key) c = static_cast<char>(std::toupper(c));
  }
  if (key == "log_likelihood") return "Log-likelihood";
  std::ranges::replace(key, '_', ' ');
  if (key.size() > 1) key[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(key[0])));
  return key;
}

}  // namespace

std::string format_grid(const std::vector<std::vector<std::string>>& rows) {
  std::vector<Index> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t j = 0; j < row.size(); ++j) {
      widths[j] = std::max(widths[j], io::display_width(row[j]));
    }
  }
  // Columns that do not fit go on to a further grid, which repeats the first.
  std::string text;
  for (std::size_t first = 1, end = 1; first == 1 || first < widths.size();
       first = std::max(end, first + 1)) {
    for (Index width = widths.empty() ? 0 : widths[0]; end < widths.size(); ++end) {
      width += widths[end] + 2;
      if (width > kLineWidth && end > first) break;
    }
    if (first > 1) text += '\n';
    for (const auto& row : rows) {
      std::string line;
      for (std::size_t j = 0; j < std::min(end, row.size()); j = std::max(j + 1, first)) {
        const std::string gap(widths[j] - io::display_width(row[j]), ' ');
        line += j == 0 ? row[j] + gap : "  " + gap + row[j];
      }
      std::ranges::replace(line, '\n', ' ');
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return text;
}

std::string format_matrix(std::string_view title, const std::vector<std::string>& row_names,
                          const std::vector<std::string>& column_names, MatrixView<double> values) {
  const Index rows = std::min(values.rows(), kMaxRows);
  const Index cols = std::min(values.cols(), kMaxColumns);
  std::vector<std::vector<std::string>> grid(rows + 1, {""});
  for (Index i = 0; i < rows; ++i) grid[i + 1][0] = io::shorten(row_names.at(i), 40);
  for (Index j = 0; j < cols; ++j) {
    grid[0].push_back(io::shorten(column_names.at(j), 40));
    std::vector<std::string> cells = format_column(values, j, rows);
    for (Index i = 0; i < rows; ++i) grid[i + 1].push_back(std::move(cells[i]));
  }
  std::string text = fmt::format("\n{}\n{}", title, format_grid(grid));
  if (rows * cols < values.size()) {
    text += fmt::format("(the first {} x {} of {} x {}; the model file has all)\n", rows, cols,
                        values.rows(), values.cols());
  }
  return text;
}

std::string format_fact(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{:<{}}", name, kFactNameWidth - 1);
  Index width = io::display_width(text);
  while (!value.empty()) {
    const std::string_view word = value.substr(0, value.find(' '));
    value.remove_prefix(std::min(value.size(), word.size() + 1));
    if (width > kFactNameWidth && width + 1 + io::display_width(word) > kLineWidth) {
      width = kFactNameWidth - 1;
      text.append("\n").append(width, ' ');
    }
    text.append(" ").append(word);
    width += 1 + io::display_width(word);
  }
  return text + '\n';
}

std::vector<std::pair<std::string, std::string>> facts_of(const Json& object) {
  std::vector<std::pair<std::string, std::string>> facts;
  if (const auto* members = std::get_if<Json::Object>(&object.value())) {
    for (const auto& [key, value] : *members)
      facts.emplace_back(readable_key(key), readable_value(value));
  }
  return facts;
}

std::string format_facts(const std::vector<std::pair<std::string, std::string>>& facts) {
  std::string text;
  for (const auto& [name, value] : facts) text += format_fact(name, value);
  return text;
}

std::string format_list(const std::vector<std::string>& names) {
  const Index shown = std::min(std::ssize(names), kMaxColumns);
  std::string list;
  for (Index i = 0; i < shown; ++i) list += (i > 0 ? ", " : "") + io::shorten(names[i], 80);
  if (shown < std::ssize(names)) list += fmt::format(" and {} more", std::ssize(names) - shown);
  return list;
}

void print(std::string_view text) {
  erase_progress();
  OutputFile("-").write(printable(text));
}

void print_aside(std::string_view text) {
  erase_progress();
  std::fputs(printable(text).c_str(), stderr);
}

void complain(std::string_view level, std::string_view message) {
  print_aside(fmt::format("covey: {}: {}\n", level, message));
}

}  // namespace covey::cli
