#include "hmm/plan.h"

#include <algorithm>
#include <cmath>

#include "hmm/observations.h"

namespace covey::hmm {
namespace {

// Sizes of one of a batch's three tables, in values.
constexpr Index kCachedTable = 24 << 10;  // all three stay in the second-level cache
constexpr Index kLargestTable = 4 << 20;

/// Blocks cost a second forward and backward pass, so they start where tables get large.
constexpr Index kLongSequence = 4096;
/// Less work than this, in multiplications, is not worth a thread.
constexpr Index kLeastBatchWork = 400'000;

Index row_values(Index states) { return round_up(states, 8); }

}  // namespace

// The square root keeps the checkpoints of the longest sequences small. An odd length keeps the
// blocks of a batch out of each other's cache sets.
Index block_length(Index sequence_length) {
  return std::max<Index>(396, static_cast<Index>(std::sqrt(sequence_length)) / 32 * 8 + 4);
}

Plan::Plan(const Sequences& data, Index states, bool weighted) {
  const Index longest_whole = std::min(kLongSequence, kLargestTable / row_values(states));
  std::vector<Piece> blocks;
  for_each_sequence(data, [&](Index sequence, Range rows) {
    if (weighted && weight_of(data, sequence) == 0) return;
    if (rows.size() <= std::max(longest_whole, 2 * block_length(rows.size()))) {
      pieces_.push_back({sequence, rows});
    } else {
      add_blocks(sequence, rows, blocks);
    }
  });
  // Sequences of like length run in step to the end.
  const auto longer = [](const Piece& a, const Piece& b) { return a.rows.size() > b.rows.size(); };
  if (!std::ranges::is_sorted(pieces_, longer)) std::ranges::stable_sort(pieces_, longer);
  n_whole_ = std::ssize(pieces_);
  pieces_.insert(pieces_.end(), blocks.begin(), blocks.end());
  add_batches({0, n_whole_}, states);
  n_whole_batches_ = n_batches();
  add_batches({n_whole_, std::ssize(pieces_)}, states);
}

void Plan::add_blocks(Index sequence, Range rows, std::vector<Piece>& blocks) {
  const Index first = std::ssize(blocks);
  const Index length = block_length(rows.size());
  for (Index begin = rows.begin; begin + 1 < rows.end; begin += length) {
    const Index end = std::min(begin + length + 1, rows.end);
    blocks.push_back(
        {sequence, {begin, end}, std::ssize(blocks), begin == rows.begin, end == rows.end});
  }
  long_sequences_.push_back({first, std::ssize(blocks)});
}

void Plan::add_batches(Range pieces, Index states) {
  Index total = 0;
  for (Index i = pieces.begin; i < pieces.end; ++i) total += pieces_[i].rows.size();
  const Index width = row_values(states);
  const Index least_rows = kLeastBatchWork / (width * (width + 32));
  const Index enough_rows = std::min(kCachedTable / width, std::max(total / 8, least_rows));
  // Four strands fill a register tile, and small chains need two tiles to hide their latency.
  const Index enough_strands = std::clamp<Index>(pieces.size() / 2, 1, states <= 16 ? 8 : 4);
  Index rows = 0;
  for (Index begin = pieces.begin, i = begin; i < pieces.end; ++i) {
    rows += pieces_[i].rows.size();
    const Index count = i + 1 - begin;
    if (i + 1 == pieces.end || rows * width >= kLargestTable ||
        (rows >= enough_rows && count % enough_strands == 0)) {
      batches_.push_back({begin, i + 1});
      begin = i + 1;
      rows = 0;
    }
  }
}

}  // namespace covey::hmm
