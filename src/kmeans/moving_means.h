#pragma once

#include <array>
#include <vector>

#include "covey/matrix.h"

namespace covey::kmeans {

/// The means of clusters, kept current while single rows join and leave them.
class MovingMeans {
 public:
  virtual ~MovingMeans() = default;

  double weight(Label cluster) const { return weights_[cluster]; }

  struct Distances {
    std::array<double, 2> squares;
    double rounding;  ///< a difference below this means nothing
  };
  /// From a row to the means of two clusters.
  virtual Distances distances(Index row, std::array<Label, 2> clusters) = 0;
  /// With a negative weight the row leaves. The cluster must be left with some weight.
  /// Several threads may each add to a cluster of their own.
  virtual void add(Index row, double row_weight, Label cluster) = 0;
  virtual Matrix<double> take() && = 0;

 protected:
  MovingMeans(Matrix<double> means, std::vector<double> weights)
      : values_(std::move(means)), weights_(std::move(weights)) {}

  Matrix<double> values_;
  std::vector<double> weights_;
};

}  // namespace covey::kmeans
