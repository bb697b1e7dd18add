#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

/// Each is defined as in SciPy.
enum class Distance { euclidean, sqeuclidean, manhattan, chebyshev, cosine, correlation };
constexpr std::array<std::string_view, 6> kDistanceNames = {
    "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "correlation"};

/// A row for each query, nearest first. Which of several equally near rows is listed is not
/// specified, but is the same in every run.
struct Neighbors {
  Matrix<std::int32_t> rows;
  Matrix<double> distances;
};

/// Each row's `count` nearest other rows, exactly.
Neighbors nearest_neighbors(const DataView& data, Index count,
                            Distance distance = Distance::euclidean,
                            const Execution& execution = {});

/// Each query's `count` nearest rows of `data`, exactly.
Neighbors nearest_neighbors(const DataView& data, const DataView& queries, Index count,
                            Distance distance = Distance::euclidean,
                            const Execution& execution = {});

/// What a method without centres predicts from: its training rows and their clusters.
struct LabeledRows {
  Matrix<double> rows;
  std::vector<Label> labels;
  Distance distance = Distance::euclidean;
};

/// The label of each row's nearest training row.
std::vector<Label> predict(const LabeledRows& model, const DataView& data,
                           const Execution& execution = {});

/// The mean of each cluster's training rows.
Matrix<double> cluster_means(const LabeledRows& model);

/// Each row's squared Euclidean distance to the mean of the cluster that `labels` gives it.
std::vector<double> squared_errors(const LabeledRows& model, const DenseView& data,
                                   std::span<const Label> labels);

}  // namespace covey
