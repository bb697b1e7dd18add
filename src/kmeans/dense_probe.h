#pragma once

#include "kmeans/panel_search.h"

namespace covey::kmeans {

/// Measures the rows of `panels` against rows of `source`, in the frame that they share.
template <class T>
class DenseProbe final : public Probe {
 public:
  DenseProbe(const DenseSource<T>& source, PanelSearch<T>& panels)
      : source_(source), panels_(panels) {}

  void aim(std::span<const Index> points) override {
    if (points_.rows() < std::ssize(points)) {
      points_ = Matrix<float>(std::ssize(points), source_.cols());
    }
    for (Index p = 0; p < std::ssize(points); ++p) {
      source_.to_frame(source_.rows().row(points[p]), points_.row(p));
    }
  }

  void distances(Index block, std::span<const Label> chosen, float* table) const override {
    kernels::block_distances(panels_.block(block), points_, chosen, table);
  }

 private:
  const DenseSource<T>& source_;
  PanelSearch<T>& panels_;
  Matrix<float> points_;
};

/// A probe of some of the rows, with a packed copy of them.
template <class T>
class PartialProbe final : public Probe {
 public:
  PartialProbe(const DenseSource<T>& source, std::vector<Index> members, const Executor& executor)
      : some_(source.in_same_frame(std::move(members))),
        panels_(some_, executor),
        probe_(source, panels_) {
    panels_.cache();
  }

  void aim(std::span<const Index> points) override { probe_.aim(points); }
  void distances(Index block, std::span<const Label> chosen, float* table) const override {
    probe_.distances(block, chosen, table);
  }

 private:
  DenseSource<T> some_;
  PanelSearch<T> panels_;
  DenseProbe<T> probe_;
};

}  // namespace covey::kmeans
