#pragma once

#include "kernels/panels.h"
#include "kmeans/dense_source.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

/// Finds nearest centres by comparing every row with every centre in float32, and settles near ties
/// in float64. With few columns, centres far from a block's bounding box are left out first.
template <class T>
class PanelSearch {
 public:
  PanelSearch(const DenseSource<T>& source, const Executor& executor);

  /// Keeps a packed copy of the rows. Without one, each pass packs them as it goes.
  double cache();

  /// These return their work.
  double assign(const Centers& centers, Label* labels, MoveLog* log);
  double two_nearest(const Centers& centers, FunctionRef<void(Range, const TwoNearest*)> use);

  /// From the cache, or else packed into this thread's scratch.
  kernels::PanelBlock block(Index number);

 private:
  struct Scratch {
    Buffer<float> panels;
    std::vector<float> box_distances;
    std::vector<Label> survivors;
  };

  void prepare(const Centers& centers);
  std::span<const Label> candidates_for(Index first_row, kernels::PanelBlock block,
                                        Scratch& scratch) const;
  double packing_cost() const;

  const DenseSource<T>& source_;
  const Executor& executor_;
  PerWorker<Scratch> scratch_;
  Buffer<float> panels_;
  Buffer<float> boxes_;
  Matrix<float> centers_;
  Matrix<float> center_columns_;
  std::vector<Label> all_centers_;
  bool boxes_pay_ = true;
};

}  // namespace covey::kmeans
