#pragma once

#include "kernels/row_ops.h"
#include "kmeans/moving_means.h"

namespace covey::kmeans {

template <class T>
class DenseMeans final : public MovingMeans {
 public:
  DenseMeans(kernels::RowSet<T> rows, Matrix<double> means, std::vector<double> weights)
      : MovingMeans(std::move(means), std::move(weights)), rows_(rows) {}

  Distances distances(Index i, std::array<Label, 2> clusters) override {
    const auto to = [&](Label c) {
      return kernels::squared_distance(rows_.row(i), values_.row(c), rows_.cols);
    };
    return {{to(clusters[0]), to(clusters[1])}, 0};
  }

  void add(Index i, double row_weight, Label cluster) override {
    const double share = row_weight / (weights_[cluster] += row_weight);
    const T* row = rows_.row(i);
    double* mean = values_.row(cluster);
    for (Index j = 0; j < rows_.cols; ++j) mean[j] += share * (row[j] - mean[j]);
  }

  Matrix<double> take() && override { return std::move(values_); }

 private:
  kernels::RowSet<T> rows_;
};

}  // namespace covey::kmeans
