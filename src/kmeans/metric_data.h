#pragma once

#include "core/buffer.h"
#include "core/executor.h"
#include "covey/kmeans.h"

namespace covey::kmeans {

/// Data on which Euclidean distance is the given metric: the data itself or, for the cosine metric,
/// a copy with rows of length 1. The shape must have been checked.
class MetricData {
 public:
  MetricData(const DataView& data, KMeansMetric metric, const Executor& executor);

  const DataView& view() const { return view_; }

 private:
  Buffer<std::byte> values_;
  DataView view_;
};

/// Scales `count` values to length 1, whatever their size. Zeros stay zeros. Returns false if a
/// value is not finite.
template <class T>
bool to_unit_length(const T* values, Index count, T* out);

}  // namespace covey::kmeans
