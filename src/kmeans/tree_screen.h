#pragma once

#include <cmath>

#include "kernels/panels.h"
#include "kmeans/cost.h"
#include "kmeans/dense_source.h"

namespace covey::kmeans {

/// Takes dense rows down a small tree in float32 panels, to their leaf or to the first fork that
/// float32 cannot settle. Places are as in `kernels::descend_block`.
template <class T>
class TreeScreen {
 public:
  TreeScreen(MatrixView<T> data, MatrixView<double> centers, std::span<const Label> next_places,
             const Executor& executor)
      : source_(data, centers),
        centers_(centers.rows(), centers.cols()),
        next_places_(next_places),
        panels_(executor) {
    for (Index c = 0; c < centers.rows(); ++c) source_.to_frame(centers.row(c), centers_.row(c));
  }

  /// Whether meeting every fork in the lanes beats meeting each row's own in float64.
  static bool pays(MatrixView<T> data, Index n_nodes) {
    const Index cols = data.cols();
    const double set_up = (3000 + 4.0 * n_nodes * cols) / data.rows();
    // Tiles of two centres are well below the rate of the panels, the more so on AVX2.
    const double in_lanes = 3 * (cost::pack_row(cols) + cost::panel_row(cols, n_nodes));
    return set_up + in_lanes < (std::log2(n_nodes) - 0.5) * (22 + 0.8 * cols);
  }

  /// `places` has room for `kBlockRows`.
  void descend(Range block, Label* places) {
    Buffer<float>& panels = panels_.local(kernels::kBlockRows * source_.cols());
    kernels::pack_block(source_.rows(), block, source_.frame(), panels.data());
    kernels::descend_block({panels.data(), block.size(), source_.cols()}, centers_, next_places_,
                           places);
  }

 private:
  DenseSource<T> source_;
  Matrix<float> centers_;
  std::span<const Label> next_places_;
  PerWorker<Buffer<float>> panels_;
};

}  // namespace covey::kmeans
