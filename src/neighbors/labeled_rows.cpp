#include <algorithm>

#include "core/require.h"
#include "core/validate.h"
#include "covey/neighbors.h"
#include "kernels/row_ops.h"

namespace covey {
namespace {

void check_labels(std::span<const Label> labels, Index rows, Index n_clusters) {
  require<ParameterError>(rows == std::ssize(labels) && rows > 0,
                          "there are {} labels and {} rows; expected a row for each label",
                          labels.size(), rows);
  const auto [low, high] = std::ranges::minmax(labels);
  require<ParameterError>(low >= 0 && high < n_clusters, "a label is {}; expected 0 to {}",
                          low < 0 ? low : high, n_clusters - 1);
}

}  // namespace

std::vector<Label> predict(const LabeledRows& model, const DataView& data,
                           const Execution& execution) {
  check_labels(model.labels, model.rows.rows(), model.rows.rows());
  const Neighbors nearest = nearest_neighbors(model.rows, data, 1, model.distance, execution);
  std::vector<Label> labels(data.rows());
  for (Index i = 0; i < data.rows(); ++i) labels[i] = model.labels[nearest.rows(i, 0)];
  return labels;
}

Matrix<double> cluster_means(const LabeledRows& model) {
  check_labels(model.labels, model.rows.rows(), model.rows.rows());
  Matrix<double> means(std::ranges::max(model.labels) + 1, model.rows.cols());
  std::vector<double> sizes(means.rows());
  for (Index i = 0; i < model.rows.rows(); ++i) {
    double* mean = means.row(model.labels[i]);
    const double share = 1 / ++sizes[model.labels[i]];
    for (Index j = 0; j < means.cols(); ++j) mean[j] += share * (model.rows(i, j) - mean[j]);
  }
  return means;
}

std::vector<double> squared_errors(const LabeledRows& model, const DenseView& data,
                                   std::span<const Label> labels) {
  const Matrix<double> means = cluster_means(model);
  check_shape(data, means.cols());
  check_labels(labels, data.rows(), means.rows());
  std::vector<double> errors(data.rows());
  data.visit([&](auto rows) {
    for (Index i = 0; i < rows.rows(); ++i) {
      errors[i] = kernels::squared_distance(rows.row(i), means.row(labels[i]), rows.cols());
    }
  });
  return errors;
}

}  // namespace covey
