// Naive float64 k-means, which shares no code with the library.
#pragma once

#include <cmath>
#include <vector>

#include "covey/matrix.h"

namespace covey::reference {

template <class T>
double squared_distance(const T* row, const double* center, Index cols) {
  double sum = 0;
  for (Index j = 0; j < cols; ++j) sum += (row[j] - center[j]) * (row[j] - center[j]);
  return sum;
}

template <class T>
std::vector<Label> nearest(const Matrix<T>& data, const Matrix<double>& centers) {
  std::vector<Label> labels(data.rows());
  for (Index i = 0; i < data.rows(); ++i) {
    double best = HUGE_VAL;
    for (Label c = 0; c < centers.rows(); ++c) {
      const double distance = squared_distance(data.row(i), centers.row(c), data.cols());
      if (distance < best) labels[i] = c;
      best = std::min(best, distance);
    }
  }
  return labels;
}

/// An empty cluster keeps its centre.
template <class T>
Matrix<double> means(const Matrix<T>& data, const std::vector<Label>& labels,
                     Matrix<double> centers) {
  Matrix<long double> sums(centers.rows(), centers.cols());
  std::vector<Index> counts(centers.rows());
  for (Index i = 0; i < data.rows(); ++i) {
    ++counts[labels[i]];
    for (Index j = 0; j < data.cols(); ++j) sums(labels[i], j) += data(i, j);
  }
  for (Index c = 0; c < centers.rows(); ++c) {
    for (Index j = 0; j < data.cols() && counts[c] > 0; ++j) {
      centers(c, j) = static_cast<T>(sums(c, j) / counts[c]);
    }
  }
  return centers;
}

template <class T>
double sse(const Matrix<T>& data, const std::vector<Label>& labels, const Matrix<double>& centers) {
  double sum = 0;
  for (Index i = 0; i < data.rows(); ++i) {
    sum += squared_distance(data.row(i), centers.row(labels[i]), data.cols());
  }
  return sum;
}

/// The entries of a dense matrix that are not zero.
template <class T>
class Csr {
 public:
  explicit Csr(const Matrix<T>& dense) : cols_(dense.cols()) {
    for (Index i = 0; i < dense.rows(); ++i) {
      for (std::int32_t j = 0; j < cols_; ++j) {
        if (dense(i, j) == 0) continue;
        values_.push_back(dense(i, j));
        columns_.push_back(j);
      }
      row_starts_.push_back(std::ssize(values_));
    }
  }
  CsrView<T> view() const { return {values_, columns_, row_starts_, cols_}; }

 private:
  std::vector<T> values_;
  std::vector<std::int32_t> columns_;
  std::vector<std::int64_t> row_starts_ = {0};
  Index cols_;
};

}  // namespace covey::reference
