#pragma once

#include "kmeans/cost.h"
#include "kmeans/moving_means.h"
#include "kmeans/sparse_source.h"

namespace covey::kmeans {

/// Holds each cluster's sum, in a unit of its own, with its length. A step then costs only the
/// entries of its row.
template <class T>
class SparseMeans final : public MovingMeans {
 public:
  SparseMeans(const SparseSelection<T>& rows, Matrix<double> means, std::vector<double> weights,
              const Executor& executor)
      : MovingMeans(std::move(means), std::move(weights)),
        rows_(rows),
        executor_(executor),
        units_(weights_),
        squared_norms_(values_.rows()) {
    for_clusters([&](Label c) {
      squared_norms_[c] = kernels::squared_norm(values_.row(c), values_.cols());
    });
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
    for_clusters([&](Label c) {
      const double factor = to_mean(c);
      for (double& value : std::span(values_.row(c), values_.row(c + 1))) value *= factor;
    });
    return std::move(values_);
  }

 private:
  void for_clusters(FunctionRef<void(Label)> body) const {
    executor_.for_blocks(values_.rows(), cost::task_size(10 + values_.cols() / 4.0),
                         [&](Range some) {
                           for (Label c = some.begin; c < some.end; ++c) body(c);
                         });
  }
  double to_mean(Label c) const { return units_[c] == 0 ? 1 : units_[c] / weights_[c]; }

  const SparseSelection<T>& rows_;
  const Executor& executor_;
  std::vector<double> units_;  ///< 0 for a cluster that has had no row
  std::vector<double> squared_norms_;
};

}  // namespace covey::kmeans
