#include "io/lines.h"

#include <utility>

#include "core/require.h"
#include "io/text.h"

namespace covey::io {
namespace {

constexpr std::size_t kChunk = 1 << 16;
constexpr std::size_t kLongestLine = 1 << 28;

}  // namespace

LineReader::LineReader(InputFile file) : file_(std::move(file)) {
  file_.rewind();
  fill();
  if (buffer_.starts_with(kByteOrderMark)) begin_ = kByteOrderMark.size();
}

bool LineReader::fill() {
  buffer_.erase(0, std::exchange(begin_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kChunk);
  buffer_.resize(kept + file_.read(std::span(buffer_).subspan(kept)));
  return buffer_.size() > kept;
}

std::optional<std::string_view> LineReader::next() {
  const auto has = [&](std::size_t offset) { return begin_ + offset < buffer_.size() || fill(); };
  if (after_return_ && has(0) && buffer_[begin_] == '\n') ++begin_;
  after_return_ = false;
  if (!has(0)) return {};
  ++number_;
  std::size_t size = 0;
  while (has(size) && !is_line_end(buffer_[begin_ + size])) {
    if (++size > kLongestLine) reject("it is over 256 MB long");
  }
  const std::string_view line(buffer_.data() + begin_, size);
  begin_ += size;
  if (begin_ < buffer_.size()) after_return_ = buffer_[begin_++] == '\r';
  if (!is_utf8(line) || line.find('\0') != line.npos) {
    reject("this is not UTF-8 text; give its encoding, such as UTF-16, GB18030 or WINDOWS-1252");
  }
  return line;
}

void LineReader::reject(std::string_view problem) const {
  fail<DataError>("{}, line {}: {}", file_.name(), number_, problem);
}

}  // namespace covey::io
