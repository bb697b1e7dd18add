#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "covey/neighbors.h"
#include "covey/random.h"

namespace covey::testing {

constexpr Distance kAllDistances[] = {Distance::euclidean, Distance::sqeuclidean,
                                      Distance::manhattan, Distance::chebyshev,
                                      Distance::cosine,    Distance::correlation};

/// Straight from the definitions.
inline double naive_distance(Distance distance, const double* a, const double* b, Index cols) {
  const bool centered = distance == Distance::correlation;
  const double mean_a = centered ? std::accumulate(a, a + cols, 0.0) / cols : 0;
  const double mean_b = centered ? std::accumulate(b, b + cols, 0.0) / cols : 0;
  double squares = 0, sum = 0, largest = 0, ab = 0, aa = 0, bb = 0;
  for (Index j = 0; j < cols; ++j) {
    const double gap = std::abs(a[j] - b[j]);
    squares += gap * gap;
    sum += gap;
    largest = std::max(largest, gap);
    ab += (a[j] - mean_a) * (b[j] - mean_b);
    aa += (a[j] - mean_a) * (a[j] - mean_a);
    bb += (b[j] - mean_b) * (b[j] - mean_b);
  }
  if (distance == Distance::euclidean) return std::sqrt(squares);
  if (distance == Distance::sqeuclidean) return squares;
  if (distance == Distance::manhattan) return sum;
  if (distance == Distance::chebyshev) return largest;
  return 1 - ab / std::sqrt(aa * bb);
}

inline Matrix<double> naive_distances(Distance distance, const Matrix<double>& a,
                                      const Matrix<double>& b) {
  Matrix<double> result(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) {
      result(i, j) = naive_distance(distance, a.row(i), b.row(j), a.cols());
    }
  }
  return result;
}

/// Integers from 1 to `levels`, so that distances tie and rows repeat. The first column is
/// negative, so that no row is constant.
inline Matrix<double> lattice_rows(Index rows, Index cols, Index levels, Random& random) {
  Matrix<double> data(rows, cols);
  for (double& value : data.values()) value = static_cast<double>(1 + random.below(levels));
  for (Index i = 0; i < rows; ++i) data(i, 0) *= -1;
  return data;
}

}  // namespace covey::testing
