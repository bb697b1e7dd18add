#pragma once

#include <vector>

#include "kernels/coded_panels.h"
#include "kmeans/dense_source.h"
#include "kmeans/search_method.h"

namespace covey::kmeans {

/// Finds nearest centres by comparing every row with every centre on a grid of int16 values. The
/// few rows that the grid leaves open go on to float32 panels.
template <class T>
class GridSearch {
 public:
  /// If `repeated`, it keeps the codes of the rows.
  GridSearch(const DenseSource<T>& source, bool repeated, const Executor& executor);

  SearchOutcome assign(const Centers& centers, Label* labels, MoveLog* log);

 private:
  struct Scratch {
    Buffer<float> panels;
    Buffer<std::int32_t> codes;
    std::vector<Move> open;
  };

  kernels::GridCenters code_centers(const Centers& centers);
  /// Codes the block unless that has been done.
  const std::int32_t* block_codes(Range block, Scratch& scratch);
  /// The memory that the block after this one will read.
  std::span<const std::byte> upcoming(Range block) const;
  /// Labels the rows in `open`, which holds their old labels, and returns the work.
  double settle(std::vector<Move> open, const Centers& centers, Label* labels, MoveLog* log) const;

  const DenseSource<T>& source_;
  const Executor& executor_;
  Index words_;
  float gain_;  ///< steps of the grid in one unit of the frame
  Buffer<std::int32_t> codes_;
  bool rows_coded_ = false;
  std::vector<std::int32_t> center_words_;
  std::vector<Label> center_labels_;
  PerWorker<Scratch> scratch_;
};

}  // namespace covey::kmeans
