#pragma once

#include "kmeans/moving_means.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {

/// Holds each cluster's sum, in a unit of its own, with its length. A step then costs only the
/// entries of its row.
template <class T>
class SparseMeans final : public MovingMeans {
 public:
  SparseMeans(const SparseSelection<T>& rows, Matrix<double> means, std::vector<double> weights)
      : MovingMeans(std::move(means), std::move(weights)), rows_(rows), units_(weights_) {
    for (Index c = 0; c < values_.rows(); ++c) {
      squared_norms_.push_back(kernels::squared_norm(values_.row(c), values_.cols()));
    }
  }

  Distances distances(Index i, std::array<Label, 2> clusters) override {
    const SparseRow<T> row = rows_.row(i);
    const auto dots = row.dots(values_.row(clusters[0]), values_.row(clusters[1]));
    Distances found{};
    for (int side = 0; side < 2; ++side) {
      const double factor = to_mean(clusters[side]);
      const double norms = row.squared_norm + factor * factor * squared_norms_[clusters[side]];
      found.squares[side] = norms - 2 * factor * dots[side];
      found.rounding += 1e-10 * norms;
    }
    return found;
  }

  void add(Index i, double row_weight, Label cluster) override {
    if (units_[cluster] == 0) {
      units_[cluster] = row_weight;
      std::fill_n(values_.row(cluster), values_.cols(), 0);
      squared_norms_[cluster] = 0;
    }
    const SparseRow<T> row = rows_.row(i);
    const double share = row_weight / units_[cluster];
    double* sum = values_.row(cluster);
    double dot = 0;
    for (Index at = 0; at < row.size(); ++at) {
      dot += sum[row.columns[at]] * row.values[at];
      sum[row.columns[at]] += share * row.values[at];
    }
    squared_norms_[cluster] += share * (2 * dot + share * row.squared_norm);
    weights_[cluster] += row_weight;
  }

  Matrix<double> take() && override {
    for (Label c = 0; c < values_.rows(); ++c) {
      const double factor = to_mean(c);
      for (double& value : std::span(values_.row(c), values_.row(c + 1))) value *= factor;
    }
    return std::move(values_);
  }

 private:
  double to_mean(Label c) const { return units_[c] == 0 ? 1 : units_[c] / weights_[c]; }

  const SparseSelection<T>& rows_;
  std::vector<double> units_;  ///< 0 for a cluster that has had no row
  std::vector<double> squared_norms_;
};

}  // namespace covey::kmeans
