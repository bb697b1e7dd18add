#include "kmeans/dense_source.h"

#include <cmath>
#include <limits>

#include "core/validate.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

template <class T>
DenseSource<T>::DenseSource(MatrixView<T> data, MatrixView<double> landmarks) : data_(data) {
  if (landmarks.rows() > 1) {
    fit_frame(kernels::RowSet<double>{landmarks.data(), cols()}, landmarks.rows());
  } else {
    fit_frame(rows(), size());
  }
}

template <class T>
DenseSource<T>::DenseSource(const DenseSource& parent, std::vector<Index> chosen)
    : DenseSource(parent.in_same_frame(std::move(chosen))) {
  fit_frame(rows(), size());
}

template <class T>
DenseSource<T> DenseSource<T>::in_same_frame(std::vector<Index> chosen) const {
  if (!selection_.empty()) {
    for (Index& i : chosen) i = selection_[i];
  }
  DenseSource some;
  some.data_ = data_;
  some.selection_ = std::move(chosen);
  some.origin_ = origin_;
  some.scale_ = scale_;
  return some;
}

template <class T>
template <class Point>
void DenseSource<T>::fit_frame(kernels::RowSet<Point> points, Index count) {
  const Index n_samples = std::min(count, std::clamp<Index>(count / 32, 16, 256));
  const auto sample = [&](Index s) { return points.row(s * count / n_samples); };
  const Point* first = sample(0);
  std::vector<double> mean(cols());
  std::vector<double> extent(cols());
  for (Index s = 1; s < n_samples; ++s) {
    const Point* point = sample(s);
    for (Index j = 0; j < cols(); ++j) {
      const double gap = static_cast<double>(point[j]) - first[j];
      mean[j] += gap;
      extent[j] = std::max(extent[j], std::abs(gap));
    }
  }
  origin_.resize(cols());
  for (Index j = 0; j < cols(); ++j) {
    origin_[j] = static_cast<T>(first[j] + mean[j] / static_cast<double>(n_samples));
    if (!std::isfinite(origin_[j])) origin_[j] = 0;
  }
  const double widest = *std::ranges::max_element(extent);
  if (widest > 0 && widest < 1e-145) fail_out_of_range();
  constexpr int kLargestExponent = std::numeric_limits<T>::max_exponent - 2;
  const int exponent = std::isnormal(widest) ? std::ilogb(widest) : 0;
  scale_ = std::ldexp(T{1}, -std::clamp(exponent, -kLargestExponent, kLargestExponent));
}

template <class T>
kernels::TwoNearest DenseSource<T>::exact_nearest(Index row, MatrixView<double> centers,
                                                  std::span<const Label> candidates) const {
  const kernels::TwoNearest found = kernels::two_nearest(rows().row(row), centers, candidates);
  if (found.first < 0) {
    check_values();
    fail_out_of_range();
  }
  return found;
}

template <class T>
void DenseSource<T>::check_values() const {
  check_finite(data_);
}

template class DenseSource<float>;
template class DenseSource<double>;

}  // namespace covey::kmeans
