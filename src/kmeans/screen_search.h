#pragma once

#include <optional>

#include "kernels/screen.h"
#include "kmeans/coded_centers.h"
#include "kmeans/dense_source.h"
#include "kmeans/search_method.h"

namespace covey::kmeans {

/// Finds nearest centres from integer codes of the rows, and settles in float64 what those leave
/// open. Between passes it keeps, for each row, an upper bound on the distance to its centre and a
/// lower bound for each group of centres, so that most rows and groups are skipped. With one group
/// those are Hamerly's bounds. Where rows are wide, there is a bound for each centre instead.
template <class T>
class ScreenSearch {
 public:
  /// Unless `repeated`, there is one pass, and nothing is kept.
  ScreenSearch(const DenseSource<T>& source, kernels::CodeType type, Index k, bool repeated,
               const Executor& executor);

  SearchOutcome assign(const Centers& centers, Label* labels, MoveLog* log);

 private:
  /// Codes and bounds for some blocks.
  struct Storage {
    Buffer<std::int32_t> codes;
    Buffer<float> numbers;
  };
  struct Scratch {
    Index n_slots = 0;  ///< what it is sized for
    Storage storage;
    Buffer<float> floats;
    Buffer<std::int32_t> integers;
    Buffer<kernels::PairBounds::Bound> drifts;
    std::vector<Index> contested;
    kernels::ScreenScratch screen;
    kernels::Shortlist shortlist;
    float* framed_row;
    std::int32_t* survivors;  ///< by row
    Label* winners;           ///< by row
  };

  Storage allocate(Index n_blocks) const;
  kernels::ScreenBlock block_in(Storage& storage, Index block, Index rows) const;
  void size_scratch(Scratch& scratch) const;
  void size_pair_bounds(Index k, Index n_slots);
  /// Sets the winner and the bounds of each shortlisted row. Returns the float64 distances taken.
  Index settle(const kernels::ScreenBlock& block, Index first_row, const Centers& centers,
               Scratch& scratch) const;

  const DenseSource<T>& source_;
  const Executor& executor_;
  kernels::CodeType type_;
  bool repeated_;
  bool by_pairs_;
  Index n_groups_;
  Index block_rows_;
  CodedCenters centers_;
  Storage storage_;
  Buffer<kernels::PairBounds::Bound> pair_bounds_;
  std::vector<float> pair_units_;  ///< by block
  bool rows_coded_ = false;
  PerWorker<Scratch> scratch_;
};

}  // namespace covey::kmeans
