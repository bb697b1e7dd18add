#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/range.h"
#include "kernels/cluster_sums.h"

namespace covey::kmeans {

using kernels::Move;

/// The rows that change cluster in one pass. Blocks write side by side, and are read back in order.
class MoveLog {
 public:
  /// Blocks start at multiples of this.
  static constexpr Index kAlignment = 32;

  explicit MoveLog(Index rows) : moves_(rows), counts_(divide_up(rows, kAlignment)) {}

  /// Space for one move for each row of the block that starts at `first_row`.
  Move* space(Index first_row) { return moves_.data() + first_row; }
  void close(Index first_row, Index count) { counts_[first_row / kAlignment] = count; }

  /// Every move since the last `clear`. Call it only once all blocks are closed.
  std::span<const Move> moves() {
    for (; gathered_blocks_ < std::ssize(counts_); ++gathered_blocks_) {
      const Move* first = space(gathered_blocks_ * kAlignment);
      const Index count = std::exchange(counts_[gathered_blocks_], 0);
      for (Index m = 0; m < count; ++m) moves_[total_++] = first[m];
    }
    return {moves_.data(), static_cast<std::size_t>(total_)};
  }
  /// Adds a move of a row that no block has logged. Call it only once all blocks are closed.
  void add(Move move) {
    moves();
    moves_[total_++] = move;
  }
  /// Call it only after `moves`.
  void clear() { gathered_blocks_ = total_ = 0; }

 private:
  Buffer<Move> moves_;
  std::vector<std::int32_t> counts_;
  Index gathered_blocks_ = 0;
  Index total_ = 0;
};

}  // namespace covey::kmeans
