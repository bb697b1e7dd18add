#include "io/moments.h"

namespace covey::io {
namespace {

struct ColumnMoments {
  std::vector<Moments> columns;

  ColumnMoments& operator+=(const ColumnMoments& other) {
    for (std::size_t j = 0; j < columns.size(); ++j) columns[j] += other.columns[j];
    return *this;
  }
};

/// Sums are taken about the first value, so that an offset does not cancel and a constant column
/// has no scatter at all.
template <class Value>
Moments moments_of(Range rows, const Value& value_at) {
  while (rows.size() > 0 && std::isnan(value_at(rows.begin))) ++rows.begin;
  if (rows.size() == 0) return {};
  const double first = value_at(rows.begin);
  double sum = 0, squares = 0, min = first, max = first;
  Index count = 0;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const double value = value_at(i);
    if (std::isnan(value)) continue;
    ++count;
    sum += value - first;
    squares += (value - first) * (value - first);
    min = std::min(min, value);
    max = std::max(max, value);
  }
  const double shift = sum / count;
  return {static_cast<double>(count), first + shift, std::max(squares - sum * shift, 0.0), min,
          max};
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
    ColumnMoments block;
    data.visit([&](auto view) {
      for (Index j = 0; j < view.cols(); ++j) {
        block.columns.push_back(
            scaling.kind == ScalingKind::none
                ? moments_of(rows, [&](Index i) { return view(i, j); })
                : moments_of(rows, [&](Index i) { return scaling.apply(view(i, j), j); }));
      }
    });
    return block;
  };
  return executor.sum_blocks(data.rows(), block_rows(data.cols()), of_block).columns;
}

}  // namespace covey::io
