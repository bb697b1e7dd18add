#include "io/cutter.h"

#include <algorithm>

#include "core/memory.h"
#include "core/require.h"
#include "io/csv/blocks.h"

namespace covey::io {
namespace {

/// The last piece has at least this much, and so all of any rows below the table.
constexpr Index kLeastTail = 8 << 10;

Index count_lines(std::string_view text) {
  return std::ranges::count(text, text.ends_with('\n') ? '\n' : '\r');
}

}  // namespace

Cutter::Cutter(InputFile file, const TableOptions& options, Index bytes)
    : file_(std::move(file)), bytes_(bytes) {
  require<ParameterError>(bytes >= 1, "a piece is to have {} bytes; expected at least 1", bytes);
  if (is_npy(file_)) {
    array_ = read_npy_header(file_);
    fill(array_->size);
  } else {
    try {
      layout_ = find_layout(file_, options);
    } catch (const TextFault& fault) {
      fail_at(file_, fault);
    }
    file_.rewind();
    fill(layout_.body_offset);
    lines_ = count_lines(text_);
    layout_.body_offset = 0;
    layout_.closes = layout_.sample[0].empty();
  }
  text_.clear();
}

bool Cutter::fill(Index size) {
  const Index before = std::ssize(text_);
  if (before >= size) return true;
  text_.resize(std::min(size, before + file_.max_size()));
  text_.resize(before + file_.read(std::span(text_).subspan(before)));
  return std::ssize(text_) == size;
}

std::optional<Piece> Cutter::next() { return array_ ? next_of_array() : next_of_text(); }

std::optional<Piece> Cutter::next_of_array() {
  if (array_->rows == 0) return {};
  const Index row_bytes = array_->cols * array_->item_size();
  NpyHeader header = *array_;
  if (header.by_column || row_bytes == 0) {
    check_memory(8.0 * header.rows * header.cols, file_.name() + ", which is in Fortran order,",
                 "save it in C order");
    array_->rows = 0;
    return Piece{file_, {}};
  }
  // As numbers, a value takes 8 bytes whatever its type.
  header.rows = std::clamp<Index>(bytes_ / 8 / header.cols, 1, header.rows);
  text_ = format_npy_header(header);
  require<DataError>(fill(std::ssize(text_) + header.rows * row_bytes),
                     "{} is truncated: it is too short for its values", file_.name());
  array_->rows -= header.rows;
  return Piece{file_.piece(text_, std::exchange(lines_, lines_ + header.rows)), {}};
}

std::optional<Piece> Cutter::next_of_text() {
  if (layout_.closes) return {};
  std::size_t end = 0;
  for (Index size = bytes_ + 2 * kLeastTail;; size *= 2) {
    layout_.closes = !fill(size);
    end = layout_.closes ? text_.size() : find_record_end(text_, bytes_, layout_.separator);
    // A record that never ends is left for the parser to name.
    if (size > bytes_ + 2 * kMaxRecord) end = std::min(end, text_.size() - kLeastTail);
    if (layout_.closes || end <= text_.size() - kLeastTail) break;
  }
  const std::string_view records(text_.data(), end);
  Piece piece{file_.piece(records, lines_), layout_};
  lines_ += count_lines(records);
  text_.erase(0, end);
  layout_.opens = false;
  layout_.notes.clear();
  return piece;
}

}  // namespace covey::io
