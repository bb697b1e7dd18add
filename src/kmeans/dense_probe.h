#pragma once

#include <cmath>

#include "kernels/direct.h"
#include "kernels/transpose.h"
#include "kmeans/cost.h"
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

/// Measures the rows where they lie, and gives the distances in the unit of their frame.
template <class T>
class DirectProbe final : public Probe {
 public:
  explicit DirectProbe(const DenseSource<T>& source) : source_(source) {}

  /// Whether it beats packing the rows once. Only a frame brings extreme units into range.
  static bool pays(const DenseSource<T>& source, Index passes) {
    constexpr double kPoints = 5;
    const Index cols = source.cols();
    const double packed = 3 * cost::pack_row(cols) / passes + cost::panel_row(cols, kPoints);
    return std::abs(std::ilogb(source.frame().scale)) < 20 &&
           cost::direct_row<T>(cols, kPoints) < packed;
  }

  void aim(std::span<const Index> points) override {
    if (points_.rows() < std::ssize(points)) {
      points_ = AlignedMatrix<T>(std::ssize(points), kernels::padded_width<T>(source_.cols()));
    }
    for (Index p = 0; p < std::ssize(points); ++p) {
      std::copy_n(source_.rows().row(points[p]), source_.cols(), points_.row(p));
    }
  }

  void distances(Index block, std::span<const Label> chosen, float* table) const override {
    using kernels::kBlockRows;
    constexpr std::size_t kAtOnce = 10;
    const Range range{block * kBlockRows, std::min((block + 1) * kBlockRows, source_.size())};
    const T unit = source_.frame().scale * source_.frame().scale;
    alignas(64) T squares[kAtOnce * kBlockRows];
    if (range.size() < kBlockRows) std::ranges::fill(squares, 0);
    for (std::size_t first = 0; first < chosen.size(); first += kAtOnce) {
      const auto some = chosen.subspan(first, std::min(kAtOnce, chosen.size() - first));
      kernels::direct_distances<T>(source_.rows(), range, points_, some, squares);
      std::transform(squares, squares + some.size() * kBlockRows, table + first * kBlockRows,
                     [unit](T square) { return static_cast<float>(square * unit); });
    }
  }

 private:
  const DenseSource<T>& source_;
  AlignedMatrix<T> points_;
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
