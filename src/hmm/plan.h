// How sequences are cut and grouped. It depends on sizes alone, never on the thread count.
#pragma once

#include <span>
#include <vector>

#include "core/range.h"
#include "covey/hmm.h"

namespace covey::hmm {

/// A short sequence, or one block of a long one. A block shares its last row with the next, which
/// owns it, so every transition lies within a block.
struct Piece {
  Index sequence = 0;
  Range rows;
  Index block = -1;    ///< its place among all blocks
  bool opens = true;   ///< has the sequence's first row
  bool closes = true;  ///< has the sequence's last row

  bool whole() const { return opens && closes; }
  Range own_rows() const { return {rows.begin, rows.end - (closes ? 0 : 1)}; }
};

/// The rows of a block, for a sequence of this length.
Index block_length(Index sequence_length);

class Plan {
 public:
  /// With `weighted`, sequences of weight 0 are left out.
  Plan(const Sequences& data, Index states, bool weighted = false);

  std::span<const Piece> blocks() const { return std::span(pieces_).subspan(n_whole_); }
  /// The blocks of each long sequence.
  std::span<const Range> long_sequences() const { return long_sequences_; }
  /// Pieces that run together. Those of whole sequences come first.
  std::span<const Piece> batch(Index i) const {
    return std::span(pieces_).subspan(batches_[i].begin, batches_[i].size());
  }
  Index n_batches() const { return std::ssize(batches_); }
  Index n_whole_batches() const { return n_whole_batches_; }

 private:
  void add_blocks(Index sequence, Range rows, std::vector<Piece>& blocks);
  void add_batches(Range pieces, Index states);

  std::vector<Piece> pieces_;
  Index n_whole_ = 0;
  std::vector<Range> long_sequences_;
  std::vector<Range> batches_;
  Index n_whole_batches_ = 0;
};

}  // namespace covey::hmm
