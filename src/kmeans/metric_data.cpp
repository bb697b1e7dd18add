#include "kmeans/metric_data.h"

#include <cmath>
#include <numeric>

#include "core/validate.h"

namespace covey::kmeans {
namespace {

template <class T>
Range entries_of(MatrixView<T> data, Index row) {
  return {row * data.cols(), (row + 1) * data.cols()};
}
template <class T>
Range entries_of(const CsrView<T>& data, Index row) {
  return {data.row_starts[row], data.row_starts[row + 1]};
}

template <class T>
const T* values_of(MatrixView<T> data) {
  return data.data();
}
template <class T>
const T* values_of(const CsrView<T>& data) {
  return data.values.data();
}

template <class T>
DataView with_values(MatrixView<T> data, const T* values) {
  return MatrixView<T>(values, data.rows(), data.cols());
}
template <class T>
DataView with_values(CsrView<T> data, const T* values) {
  data.values = {values, static_cast<std::size_t>(data.row_starts.back())};
  return data;
}

}  // namespace

template <class T>
bool to_unit_length(const T* values, Index count, T* out) {
  const auto length_in = [&](double unit) {
    const auto square = [unit](double value) { return (value * unit) * (value * unit); };
    return std::sqrt(std::transform_reduce(values, values + count, 0.0, std::plus(), square));
  };
  double unit = 1;
  double length = length_in(unit);
  if (length < 0x1p-400 || length > 0x1p400) {
    unit = length < 1 ? 0x1p600 : 0x1p-600;
    length = length_in(unit);
  }
  const double inverse = length == 0 ? 0 : 1 / length;
  for (Index j = 0; j < count; ++j) out[j] = static_cast<T>(values[j] * unit * inverse);
  return std::isfinite(length);
}

template bool to_unit_length(const double*, Index, double*);

MetricData::MetricData(const DataView& data, KMeansMetric metric, const Executor& executor)
    : view_(data) {
  if (metric != KMeansMetric::cosine) return;
  view_ = data.visit([&]<class View>(const View& view) {
    using T = typename View::Value;
    values_ = Buffer<std::byte>(entries_of(view, view.rows() - 1).end * Index{sizeof(T)});
    T* unit = reinterpret_cast<T*>(values_.data());
    executor.for_blocks(view.rows(), 512, [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        const Range at = entries_of(view, i);
        if (!to_unit_length(values_of(view) + at.begin, at.size(), unit + at.begin)) {
          check_finite(data);
        }
      }
    });
    return with_values(view, static_cast<const T*>(unit));
  });
}

}  // namespace covey::kmeans
