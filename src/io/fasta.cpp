#include "covey/fasta.h"

#include <array>

#include "core/require.h"
#include "io/text.h"

namespace covey {
namespace {

constexpr Index kMaxTitle = 1 << 20;

/// The letter that each byte stands for, or 0.
constexpr std::array<std::uint8_t, 256> kLetters = [] {
  std::array<std::uint8_t, 256> letters{};
  for (char c = 'A'; c <= 'Z'; ++c) letters[c] = letters[c - 'A' + 'a'] = c;
  letters['*'] = '*';
  letters['-'] = '-';
  return letters;
}();

/// Takes the file in pieces of any size.
class FastaParser {
 public:
  explicit FastaParser(std::string name) : name_(std::move(name)) {}

  void read(std::string_view text) {
    while (!text.empty()) {
      if (place_ == Place::letters) text.remove_prefix(read_letters(text));
      if (text.empty()) return;
      read_other(text.front());
      text.remove_prefix(1);
    }
  }

  Fasta finish() {
    read("\n");
    require<DataError>(!fasta_.names.empty(), "{} holds no FASTA record", name_);
    end_record();
    return std::move(fasta_);
  }

 private:
  enum class Place { line_start, title, comment, letters };

  std::size_t read_letters(std::string_view text) {
    const auto letter = [](char c) { return kLetters[static_cast<std::uint8_t>(c)]; };
    const std::size_t count = std::ranges::find(text, 0, letter) - text.begin();
    fasta_.letters.resize(fasta_.letters.size() + count);
    std::ranges::transform(text.substr(0, count), fasta_.letters.end() - count, letter);
    return count;
  }

  void read_other(char c) {
    const bool follows_return = std::exchange(after_return_, c == '\r');
    if (io::is_line_end(c)) {
      if (place_ == Place::title) start_record();
      if (!(c == '\n' && follows_return && place_ == Place::line_start)) ++line_;
      place_ = Place::line_start;
    } else if (place_ == Place::title) {
      require<DataError>(std::ssize(title_) < kMaxTitle, "{}, line {}: the title is over 1 MB long",
                         name_, line_);
      title_ += c;
    } else if (place_ == Place::comment || c == ' ' || c == '\t') {
      return;
    } else if (place_ == Place::line_start && (c == '>' || c == ';')) {
      place_ = c == '>' ? Place::title : Place::comment;
    } else {
      require<DataError>(!fasta_.names.empty(),
                         "{}, line {}: expected a title that starts with '>'", name_, line_);
      const std::uint8_t letter = kLetters[static_cast<std::uint8_t>(c)];
      if (letter == 0) {
        fail<DataError>("{}, line {}: {} is not a letter of a sequence", name_, line_,
                        io::excerpt({&c, 1}));
      }
      fasta_.letters.push_back(letter);
      place_ = Place::letters;
    }
  }

  void start_record() {
    if (!fasta_.names.empty()) end_record();
    const std::string_view title = io::trim(title_);
    const std::string_view name = title.substr(0, title.find_first_of(" \t"));
    require<DataError>(io::is_utf8(name), "{}, line {}: the title is not UTF-8; pass --encoding",
                       name_, line_);
    fasta_.names.emplace_back(name);
    title_.clear();
  }

  void end_record() {
    const Index length = std::ssize(fasta_.letters) - record_start_;
    if (length == 0) {
      fail<DataError>("{}: the record {} has no letters", name_, io::excerpt(fasta_.names.back()));
    }
    fasta_.lengths.push_back(length);
    record_start_ += length;
  }

  std::string name_;
  Fasta fasta_;
  std::string title_;
  Place place_ = Place::line_start;
  bool after_return_ = false;
  Index line_ = 1;
  Index record_start_ = 0;
};

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(io::kByteOrderMark) ? io::kByteOrderMark.size() : 0);
}

}  // namespace

bool is_fasta(InputFile& file) {
  const std::string head = file.head(1 << 12);
  std::string_view text = io::trim(without_mark(head));
  while (text.starts_with(';')) {
    text = io::trim(text.substr(std::min(text.find_first_of("\r\n"), text.size())));
  }
  return text.starts_with('>');
}

Fasta read_fasta(InputFile& file) {
  FastaParser parser(file.name());
  std::string chunk(1 << 18, '\0');
  file.rewind();
  for (bool first = true;; first = false) {
    const std::string_view text(chunk.data(), file.read(chunk));
    if (text.empty()) break;
    parser.read(first ? without_mark(text) : text);
  }
  return parser.finish();
}

}  // namespace covey
