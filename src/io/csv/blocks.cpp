#include "io/csv/blocks.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/require.h"

namespace covey::io {
namespace {

constexpr Index kBlockSize = 96 << 10;
/// The last block holds at least this much, so that any rows below the table are all in it.
constexpr Index kTailSize = 4 << 10;
constexpr Index kMostRead = kMaxRecord + kBlockSize + kTailSize;

class BlockReader {
 public:
  BlockReader(InputFile& file, const Layout& layout)
      : file_(file), layout_(layout), offset_(layout.body_offset) {
    file_.rewind();
    std::string skipped(layout.body_offset, '\0');
    file_.read(skipped);
  }

  std::optional<Index> footer() const { return footer_; }

  /// Reads the next block into `buffer`, unless the last one has been read.
  bool read(Buffer<char>& buffer, FileBlock& block) {
    if (ended_) return false;
    block.offset = offset_;
    block.text = {};
    for (Index size = kBlockSize + 2 * kTailSize;; size = std::min(2 * size, kMostRead)) {
      const bool at_end = !extend(block, buffer, size);
      const std::size_t end = find_record_end(block.text, kBlockSize, layout_.separator);
      if (end != std::string_view::npos && end + kTailSize <= block.text.size()) {
        put_back(block.text.substr(end));
        block.text = block.text.substr(0, end);
        break;
      }
      if (at_end) {
        end_with(block);
        break;
      }
      if (size == kMostRead) {
        throw TextFault{offset_,
                        "this row or a later one is over 32 MB long, or has an open quote"};
      }
    }
    offset_ += std::ssize(block.text);
    block.share_read = ended_ ? 1 : file_.share_read();
    return true;
  }

 private:
  /// Brings the block to `size` bytes. False if the file ends first.
  bool extend(TextBlock& block, Buffer<char>& buffer, Index size) {
    if (buffer.size() <= size) {
      Buffer<char> larger(size + 1);
      std::ranges::copy(block.text, larger.data());
      buffer = std::move(larger);
    }
    char* const text = buffer.data();
    Index used = std::ssize(block.text);
    const std::size_t copied = ahead_.copy(text + used, size - used, ahead_used_);
    ahead_used_ += copied;
    used += static_cast<Index>(copied);
    used += file_.read({text + used, text + size});
    const bool full = used == size;
    if (!full && used > 0 && text[used - 1] != '\n') text[used++] = '\n';
    block.text = {text, text + used};
    return full;
  }

  void put_back(std::string_view rest) {
    if (ahead_used_ < ahead_.size()) {
      ahead_used_ -= rest.size();  // all of the block came from there
    } else {
      ahead_ = rest;
      ahead_used_ = 0;
    }
  }

  void end_with(TextBlock& block) {
    ended_ = true;
    if (layout_.closes) footer_ = find_footer(block, layout_);
    if (footer_) block.text = block.text.substr(0, *footer_ - block.offset);
  }

  InputFile& file_;
  const Layout& layout_;
  Index offset_;
  std::string ahead_;  ///< read from the file, beyond the end of a block
  std::size_t ahead_used_ = 0;
  bool ended_ = false;
  std::optional<Index> footer_;
};

}  // namespace

std::optional<Index> scan_blocks(InputFile& file, const Layout& layout, const Executor& executor,
                                 FunctionRef<void(Lane&, NextBlock)> run) {
  BlockReader reader(file, layout);
  run_pipeline(divide_up(file.max_size(), kBlockSize), executor, [&](Lane& lane) {
    Buffer<char> buffer;
    FileBlock block;
    const auto read = [&](Index number) {
      block.number = number;
      return reader.read(buffer, block);
    };
    run(lane, [&] { return lane.take(read) ? &block : nullptr; });
  });
  return reader.footer();
}

Index line_at(InputFile& file, Index offset) {
  file.rewind();
  std::string chunk(1 << 16, '\0');
  Index line = file.lines_before() + 1;
  char previous = 0;
  while (const Index count =
             file.read(std::span(chunk).first(std::min(offset, std::ssize(chunk))))) {
    for (const char c : std::span(chunk).first(count)) {
      line += c == '\r' || (c == '\n' && previous != '\r');
      previous = c;
    }
    offset -= count;
  }
  return line;
}

void fail_at(InputFile& file, const TextFault& fault) {
  fail<DataError>("{}, row {}: {}", file.name(), line_at(file, fault.offset), fault.problem);
}

}  // namespace covey::io
