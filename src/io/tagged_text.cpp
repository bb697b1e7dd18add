#include "io/tagged_text.h"

#include <utility>

#include "core/require.h"
#include "covey/tagger_file.h"
#include "io/lines.h"
#include "io/text.h"

namespace covey {
namespace {

struct Cells {
  std::string symbol;
  std::string tag;
};

std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old)) != text.npos;
       text.remove_prefix(at + old.size())) {
    result.append(text.substr(0, at)).append(with);
  }
  return result.append(text);
}

bool is_quoted(std::string_view cell) {
  return cell.size() > 2 && cell.front() == '"' && cell.back() == '"';
}

std::string unquoted(std::string_view cell) {
  return replaced(cell.substr(1, cell.size() - 2), "\"\"", "\"");
}

/// Narrower than the rule for tables, since "-", "@user" and "=)" are everyday symbols.
bool is_formula(std::string_view cell) {
  if (cell.find_first_of("=+-@") != 0) return false;
  const auto is_operand = [](char c) { return io::is_digit(c) || (c >= 'A' && c <= 'z'); };
  return std::ranges::any_of(cell, is_operand) && cell.find_first_of("=(|!") != cell.npos;
}

std::string unguarded(std::string_view cell) {
  return std::string(cell.starts_with('\'') && is_formula(cell.substr(1)) ? cell.substr(1) : cell);
}

Cells cells_of(std::string_view line, const io::LineReader& reader) {
  const auto reject = [&](std::string_view problem) {
    reader.reject(fmt::format("{} {}; expected symbol<TAB>tag",
                              io::excerpt(replaced(line, "\t", "<TAB>")), problem));
  };
  const std::size_t tab = line.find('\t');
  if (tab == line.npos) reject("has no tab");
  if (tab == 0) reject("has no symbol");
  const std::string_view symbol = line.substr(0, tab);
  const std::string_view tag = io::trim(line.substr(tab + 1));
  if (tag.empty()) reject("has no tag");
  if (tag.find('\t') != tag.npos) reject("has more than two columns");
  // A quote is an ordinary symbol, but a tag in quotes shows a program that quotes every cell.
  if (is_quoted(symbol) && is_quoted(tag)) return {unquoted(symbol), unquoted(tag)};
  // A space may be a symbol, where the symbols are characters.
  return {unguarded(io::trim(symbol).empty() ? symbol : io::trim(symbol)), unguarded(tag)};
}

bool is_header(const Cells& cells) {
  return io::is_one_of(io::lower_case(cells.symbol), {"observation", "symbol", "token", "word"}) &&
         io::is_one_of(io::lower_case(cells.tag), {"state", "tag", "label", "pos"});
}

}  // namespace

void io::append_tagged_cell(std::string_view cell, std::string& text) {
  text.append(is_formula(cell) ? "'" : "").append(cell);
}

TaggedCorpus read_tagged(InputFile& file) {
  TaggedCorpus corpus;
  std::vector<std::string> symbols, tags;
  const auto end_sequence = [&] {
    corpus.add(std::vector<std::string_view>(symbols.begin(), symbols.end()),
               std::vector<std::string_view>(tags.begin(), tags.end()));
    symbols.clear();
    tags.clear();
  };
  io::LineReader reader(file);
  bool first = true;
  while (const auto line = reader.next()) {
    if (io::trim(*line).empty()) {
      end_sequence();
      continue;
    }
    Cells cells = cells_of(*line, reader);
    if (std::exchange(first, false) && is_header(cells)) continue;
    symbols.push_back(std::move(cells.symbol));
    tags.push_back(std::move(cells.tag));
  }
  end_sequence();
  require<DataError>(corpus.size() > 0, "{} holds no tagged symbols", file.name());
  return corpus;
}

}  // namespace covey
