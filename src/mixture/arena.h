#pragma once

#include <optional>
#include <vector>

#include "covey/kmeans.h"
#include "mixture/problem.h"

namespace covey {

/// The rows on which starts are made and compared: all of a problem's, or a weighted sample.
class Arena {
 public:
  explicit Arena(const MixtureProblem& problem);
  /// About `count` of `all`'s rows, with those of small groups kept in full.
  Arena(Arena& all, const std::vector<Label>& groups, Index count);
  Arena(const Arena&) = delete;

  const MixtureProblem& problem() const { return problem_; }
  const WeightedRows& rows() const { return rows_; }
  /// A point for each row, such that Euclidean distance depends on no column's unit. Made on the
  /// first call, which must not race with another.
  const Matrix<float>& points();

  /// Each row's k-means cluster, with `effort` as in `KMeansOptions`.
  std::vector<Label> kmeans_groups(double effort, std::uint64_t seed);
  /// The start with a component for each group, and with the parameters that the user gave.
  MixtureModel start_from(const std::vector<Label>& groups) const;
  MixtureModel start_from(MixtureInit init, std::uint64_t seed);
  /// The start that completes the user's means.
  MixtureModel start_from_given_means();

 private:
  Matrix<float> embed(const DenseView& rows) const;
  std::vector<Label> nearest(const Matrix<float>& seeds);
  Execution execution() const;

  const MixtureProblem& problem_;
  Matrix<double> sampled_rows_;
  std::vector<double> sampled_weights_;
  WeightedRows rows_;
  std::optional<Matrix<float>> points_;
};

}  // namespace covey
