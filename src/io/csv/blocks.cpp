#include "io/csv/blocks.h"

#include <array>

#include "core/buffer.h"
#include "core/require.h"

namespace covey::io {
namespace {

constexpr Index kBlockSize = 96 << 10;
/// The last block holds at least this much, so that any rows below the table are all in it.
constexpr Index kTailSize = 4 << 10;

struct Batch {
  Buffer<char> buffer;
  std::vector<TextBlock> blocks;
  TextBlock rest;  ///< what the next batch starts with
  bool last = false;
  double share_read = 0;
};

class BatchReader {
 public:
  BatchReader(InputFile& file, const Layout& layout) : file_(file), layout_(layout) {
    file_.rewind();
    std::string skipped(layout.body_offset, '\0');
    file_.read(skipped);
  }

  std::optional<Index> footer() const { return footer_; }

  void read(TextBlock rest, Batch& batch) {
    batch.blocks.clear();
    batch.rest = rest;
    for (Index size = std::min(kBlockSize * kBlocksInBatch, file_.max_size() + 1);
         batch.blocks.empty() && !batch.last; size = 0) {
      if (std::ssize(batch.rest.text) > kMaxRecord + kBlockSize + kTailSize) {
        throw TextFault{rest.offset,
                        "this row or a later one is over 32 MB long, or has an open quote"};
      }
      fill(batch, std::max(size, std::min(2 * std::ssize(batch.rest.text) + 1,
                                          kMaxRecord + size + 4 * kBlockSize)));
      cut(batch);
    }
    batch.share_read = file_.share_read();
  }

 private:
  void fill(Batch& batch, Index size) {
    const std::string_view kept = batch.rest.text;
    Buffer<char> outgrown;
    if (batch.buffer.size() <= size) outgrown = std::exchange(batch.buffer, Buffer<char>(size + 1));
    char* const text = batch.buffer.data();
    if (kept.data() != text) std::ranges::copy(kept, text);
    Index used = std::ssize(kept);
    used += file_.read({text + used, text + size});
    at_end_ = used < size;
    if (at_end_ && used > 0 && text[used - 1] != '\n') text[used++] = '\n';
    batch.rest.text = {text, text + used};
  }

  void cut(Batch& batch) {
    TextBlock& rest = batch.rest;
    while (std::ssize(batch.blocks) < kBlocksInBatch) {
      const std::size_t end = find_record_end(rest.text, kBlockSize, layout_.separator);
      if (end == std::string_view::npos || end + kTailSize > rest.text.size()) {
        if (at_end_) take_last(batch);
        return;
      }
      batch.blocks.push_back({rest.text.substr(0, end), rest.offset});
      rest = {rest.text.substr(end), rest.offset + static_cast<Index>(end)};
    }
  }

  void take_last(Batch& batch) {
    TextBlock block = batch.rest;
    if (layout_.closes) footer_ = find_footer(block, layout_);
    if (footer_) block.text = block.text.substr(0, *footer_ - block.offset);
    batch.blocks.push_back(block);
    batch.last = true;
  }

  InputFile& file_;
  const Layout& layout_;
  bool at_end_ = false;
  std::optional<Index> footer_;
};

}  // namespace

std::optional<Index> scan_blocks(InputFile& file, const Layout& layout, const Executor& executor,
                                 const BlockWork& work) {
  BatchReader reader(file, layout);
  Batch current, next;
  reader.read({{}, layout.body_offset}, current);
  for (Index first = 0;; std::swap(current, next)) {
    const Index count = std::ssize(current.blocks);
    const Index reads = current.last ? 0 : 1;
    // Kept in the file's order, so that the message does not depend on which thread was first.
    std::array<std::optional<TextFault>, kBlocksInBatch + 1> faults;
    executor.for_each(reads + count, [&](Index task) {
      const Index slot = task < reads ? count : task - reads;
      try {
        if (slot == count) return reader.read(current.rest, next);
        work.parse(current.blocks[slot], first + slot, slot);
      } catch (TextFault& fault) {
        faults[slot] = std::move(fault);
      }
    });
    for (const auto& fault : faults) {
      if (fault) throw TextFault(*fault);
    }
    work.end_batch(count, current.share_read);
    if (current.last) return reader.footer();
    first += count;
  }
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
