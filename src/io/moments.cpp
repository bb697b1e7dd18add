#include "io/moments.h"

#include "kernels/column_sums.h"

namespace covey::io {
namespace {

struct ColumnMoments {
  std::vector<Moments> columns;

  ColumnMoments& operator+=(const ColumnMoments& other) {
    for (std::size_t j = 0; j < columns.size(); ++j) columns[j] += other.columns[j];
    return *this;
  }
};

/// Sums are taken about each column's first value, so that an offset does not cancel and a constant
/// column has no scatter at all.
template <class T>
ColumnMoments moments_of(MatrixView<T> rows) {
  const Index cols = rows.cols();
  std::vector<double> first(cols, NAN);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows.rows() && std::isnan(first[j]); ++i) first[j] = rows(i, j);
  }
  const kernels::ColumnSums sums = kernels::column_sums(rows, first.data());
  ColumnMoments moments{std::vector<Moments>(cols)};
  for (Index j = 0; j < cols; ++j) {
    if (sums.count[j] == 0) continue;
    const double shift = sums.gaps[j] / sums.count[j];
    moments.columns[j] = {sums.count[j], first[j] + shift,
                          std::max(sums.squares[j] - sums.gaps[j] * shift, 0.0), sums.min[j],
                          sums.max[j]};
  }
  return moments;
}

}  // namespace

Moments& Moments::operator+=(const Moments& other) {
  if (other.count == 0) return *this;
  if (count == 0) return *this = other;
  const double gap = other.mean - mean;
  const double share = other.count / (count + other.count);
  scatter += other.scatter + gap * gap * count * share;
  mean += gap * share;
  count += other.count;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  return *this;
}

std::vector<Moments> column_moments(const DenseView& data, const Scaling& scaling,
                                    const Executor& executor) {
  const auto of_block = [&](Range rows) {
    return data.visit([&](auto view) {
      const auto block = view.slice(rows.begin, rows.end);
      if (scaling.kind == ScalingKind::none) return moments_of(block);
      Matrix<double> scaled(block);
      for (Index i = 0; i < block.rows(); ++i) {
        for (Index j = 0; j < block.cols(); ++j) scaled(i, j) = scaling.apply(block(i, j), j);
      }
      return moments_of(scaled.view());
    });
  };
  return executor.sum_blocks(data.rows(), block_rows(data.cols()), of_block).columns;
}

}  // namespace covey::io
