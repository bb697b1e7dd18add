#include "kmeans/sparse_source.h"

#include <numeric>

#include "core/validate.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

template <class T>
std::array<double, 2> SparseRow<T>::dots(const double* first, const double* second) const {
  // Two chains of each sum, since one would wait on its own additions.
  double sums[2][2] = {};
  const auto add = [&](Index at, Index chain) {
    sums[chain][0] += values[at] * first[columns[at]];
    sums[chain][1] += values[at] * second[columns[at]];
  };
  for (Index at = 0; at + 1 < size(); at += 2) {
    add(at, 0);
    add(at + 1, 1);
  }
  if (size() % 2 != 0) add(size() - 1, 0);
  return {sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]};
}

template <class T>
double SparseRow<T>::distance(const SparseRow& other) const {
  double sum = 0;
  for (Index a = 0, b = 0; a < size() || b < other.size();) {
    const bool mine = b == other.size() || (a < size() && columns[a] <= other.columns[b]);
    const bool theirs = a == size() || (b < other.size() && other.columns[b] <= columns[a]);
    const double gap = (mine ? values[a++] : 0.0) - (theirs ? other.values[b++] : 0.0);
    sum += gap * gap;
  }
  return sum;
}

template <class T>
SparseSource<T>::SparseSource(const CsrView<T>& view, const Executor& executor)
    : data(view), squared_norms(view.rows()) {
  executor.for_blocks(view.rows(), 512, [&](Range range) {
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

template struct SparseRow<float>;
template struct SparseRow<double>;
template struct SparseSource<float>;
template struct SparseSource<double>;

}  // namespace covey::kmeans
