#pragma once

#include <span>
#include <vector>

#include "core/executor.h"

namespace covey::kmeans {

template <class T>
struct SparseRow {
  std::span<const T> values;
  const std::int32_t* columns;
  double squared_norm;
};

/// A CSR matrix whose values have been checked, and what is known of it.
template <class T>
struct SparseSource {
  SparseSource(const CsrView<T>& view, const Executor& executor);

  SparseRow<T> row(Index i) const {
    const Index begin = data.row_starts[i];
    return {data.values.subspan(begin, data.row_starts[i + 1] - begin), data.columns.data() + begin,
            squared_norms[i]};
  }

  CsrView<T> data;
  std::vector<double> squared_norms;
  double largest_squared_norm = 0;
  /// The columns that every row stores. Only those can have a large offset.
  std::vector<std::int32_t> full_columns;
};

}  // namespace covey::kmeans
