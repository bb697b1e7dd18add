#include "kmeans/sparse_source.h"

#include <numeric>

#include "core/validate.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

template <class T>
SparseSource<T>::SparseSource(const CsrView<T>& view, const Executor& executor)
    : data(view), squared_norms(view.rows()) {
  executor.for_blocks(view.rows(), 1024, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) {
      const std::span<const T> values = row(i).values;
      squared_norms[i] = std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                               [](double value) { return value * value; });
    }
  });
  if (!std::ranges::all_of(squared_norms, [](double norm) { return norm < 1e300; })) {
    check_finite(view);
    fail_out_of_range();
  }
  largest_squared_norm = std::ranges::max(squared_norms);
  if (largest_squared_norm < 1e-290 && std::ranges::any_of(data.values, std::identity())) {
    fail_out_of_range();
  }

  const auto columns_of = [&](Index i) { return std::span(row(i).columns, row(i).values.size()); };
  full_columns.assign(columns_of(0).begin(), columns_of(0).end());
  for (Index i = 1; i < data.rows() && !full_columns.empty(); ++i) {
    std::erase_if(full_columns,
                  [&](std::int32_t j) { return !std::ranges::binary_search(columns_of(i), j); });
  }
}

template struct SparseSource<float>;
template struct SparseSource<double>;

}  // namespace covey::kmeans
