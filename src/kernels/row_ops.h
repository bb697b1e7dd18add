// Direct float64 distances. They define which centre is nearest; faster kernels only rule others
// out.
#pragma once

#include <span>

#include "core/range.h"
#include "covey/matrix.h"
#include "kernels/row_set.h"

namespace covey::kernels {

/// The sum of (row[j] - point[j])^2.
template <class T>
double squared_distance(const T* row, const double* point, Index cols);

/// The sum of point[j]^2.
double squared_norm(const double* point, Index cols);

/// Sets out[i] to the squared distance from row `range.begin + i` to centre labels[i].
template <class T>
void labeled_distances(RowSet<T> rows, Range range, MatrixView<double> centers, const Label* labels,
                       double* out);

/// A row's nearest centre and its runner-up, with their squared distances.
struct TwoNearest {
  Label first;
  Label second;
  double first_distance;
  double second_distance;

  /// Of equal distances, the one offered first stays ahead.
  void offer(Label center, double distance) {
    if (distance < first_distance) {
      *this = {center, first, distance, first_distance};
    } else if (distance < second_distance) {
      second = center;
      second_distance = distance;
    }
  }
};

/// The nearest two of `candidates`, which are in increasing order, so that the lowest wins a tie.
/// A label is -1 if there is no such centre at a finite distance.
template <class T>
TwoNearest two_nearest(const T* row, MatrixView<double> centers, std::span<const Label> candidates);

}  // namespace covey::kernels
