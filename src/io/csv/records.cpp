#include "io/csv/records.h"

#include <fmt/core.h>

#include "io/csv/words.h"
#include "io/table_source.h"

namespace covey::io {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// The quote that closes the one at `opening`. A doubled quote stands for itself.
std::size_t find_closing_quote(std::string_view text, std::size_t opening) {
  std::size_t quote = text.find('"', opening + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"') {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

/// Elsewhere a quote is an ordinary character, as in 5" nail.
bool starts_field(std::string_view text, std::size_t place, char separator) {
  const auto separates = [&](char c) { return c == separator || (c == '\t' && separator == ' '); };
  for (; place > 0 && !separates(text[place - 1]) && !is_line_end(text[place - 1]); --place) {
    if (text[place - 1] != ' ' && text[place - 1] != '\t') return false;
  }
  return true;
}

}  // namespace

std::size_t find_record_end(std::string_view text, std::size_t least, char separator) {
  std::size_t place = 0;
  std::size_t line_end = text.find_first_of("\r\n", least);
  while (line_end != kNone) {
    const std::size_t quote = text.substr(0, line_end).find('"', place);
    if (quote == kNone) {
      if (text[line_end] == '\n') return line_end + 1;
      if (line_end + 1 == text.size()) return kNone;
      return line_end + (text[line_end + 1] == '\n' ? 2 : 1);
    }
    place = starts_field(text, quote, separator) ? find_closing_quote(text, quote) : quote;
    if (place == kNone) return kNone;
    if (++place > line_end) line_end = text.find_first_of("\r\n", place);
  }
  return kNone;
}

bool RecordReader::start_record() {
  passed_empty_row_ = false;
  while (place_ != end_) {
    const char* place = place_;
    bool separated = false, quoted = false;
    for (;; ++place) {
      if (*place == '"' && place[1] == '"' && ends_field(place[2])) {
        quoted = true;
        ++place;
      } else if (*place == separator_) {
        separated = true;
      } else if (!is_padding(*place)) {
        break;
      }
    }
    if (!is_line_end(*place) || (quoted && !separated)) return in_record_ = true;
    pass_line_end(place);
    passed_empty_row_ = true;
  }
  return false;
}

std::string_view RecordReader::read_field() {
  const char* const start = field_start();
  const char* end = start;
  if (*start == '"') {
    const std::size_t closing = find_closing_quote({start, end_}, 0);
    if (closing == kNone) throw TextFault{offset(), "a quote opens here and is never closed"};
    if (closing > kMaxField) throw TextFault{offset(), "a field in quotes is over 1 MB long"};
    const std::string_view inside(start + 1, closing - 1);
    end = start + closing + 1;
    if (end_field_at(end)) return unescape(inside);
    // Text after the closing quote makes both ordinary characters, unless rows were swallowed.
    if (inside.find_first_of("\r\n") != kNone) {
      throw TextFault{offset(), "a quote opens here and is not closed at the end of a field"};
    }
  }
  // Tabs and line ends are among the control characters.
  for (int plain = 8; plain == 8 && end_ - end >= 8; end += plain) {
    const Word word = load_word(end);
    plain = first_byte(bytes_equal(word, separator_) | bytes_below(word, ' '));
  }
  while (!ends_field(*end)) ++end;
  if (end - start > kMaxField) throw TextFault{offset(), "a field is over 1 MB long"};
  end_field_at(end);
  while (end != start && is_padding(end[-1])) --end;
  return {start, end};
}

std::string_view RecordReader::read_bare_fields(Index count) {
  const char* const start = place_;
  for (const char* place = start; end_ - place >= 8; place += 8) {
    const Word word = load_word(place);
    Word ends = bytes_below(word, '-');
    const Word others = ends & ~bytes_equal(word, separator_);
    ends &= others ^ (others - 1);  // none beyond the first of those
    if (count_bytes(ends) >= count) {
      for (; count > 1; --count) ends &= ends - 1;
      const char* const end = place + first_byte(ends);
      if (ends_field(*end) && end_field_at(end)) return {start, end};
      break;
    }
    if (others != 0) break;
    count -= count_bytes(ends);
  }
  return {};
}

void RecordReader::read_fields(std::vector<std::string_view>& fields) {
  fields.clear();
  while (in_record_) {
    if (std::ssize(fields) > kMaxColumns) {
      throw TextFault{offset(), fmt::format("there are over {} columns", with_commas(kMaxColumns))};
    }
    fields.push_back(read_field());
  }
}

bool RecordReader::end_field_after_padding(const char* end) {
  const char* next = end;
  while (is_padding(*next)) ++next;
  if (is_line_end(*next)) {
    pass_line_end(next);
  } else if (separator_ == ' ' ? next != end : *next == separator_) {
    place_ = separator_ == ' ' ? next : next + 1;
  } else {
    return false;
  }
  return true;
}

void RecordReader::pass_line_end(const char* line_end) {
  place_ = line_end + 1;
  if (*line_end == '\r' && place_ != end_ && *place_ == '\n') ++place_;
  in_record_ = false;
}

std::string_view RecordReader::unescape(std::string_view text) {
  if (text.find('"') == kNone) return text;
  std::string& plain = unescaped_.emplace_back();
  for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
  return plain;
}

}  // namespace covey::io
