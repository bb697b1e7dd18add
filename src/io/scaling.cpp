#include "covey/scaling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/executor.h"
#include "core/require.h"
#include "io/moments.h"
#include "io/text.h"

namespace covey {
namespace {

std::string column_name(std::span<const std::string> names, Index column) {
  return names.empty() ? std::to_string(column) : io::excerpt(names[column]);
}

void check_width(const Scaling& scaling, Index cols) {
  require<DataError>(scaling.kind == ScalingKind::none || std::ssize(scaling.offset) == cols,
                     "the data has {} columns; the scaling has {}", cols, scaling.offset.size());
}

void check_logarithm(double value, double shift, std::span<const std::string> names, Index column) {
  if (value + shift > 0 || std::isnan(value)) return;
  fail<DataError>("column {} holds {}, but its log scaling needs numbers above {}",
                  column_name(names, column), value, 0.0 - shift);
}

Batches one_batch(const DenseView& data) {
  return [data](const auto& visit) { visit(data); };
}

std::vector<io::Moments> moments_of(const Batches& data, const Scaling& scaling,
                                    const Executor& executor) {
  std::vector<io::Moments> all;
  data([&](const DenseView& batch) {
    const std::vector<io::Moments> more = io::column_moments(batch, scaling, executor);
    all.resize(more.size());
    for (std::size_t j = 0; j < more.size(); ++j) all[j] += more[j];
  });
  return all;
}

}  // namespace

std::string_view name(ScalingKind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"none", "standard", "log"};
  return kNames.at(static_cast<std::size_t>(kind));
}

double Scaling::apply(double value, Index column) const {
  if (kind == ScalingKind::none) return value;
  if (kind == ScalingKind::log) value = std::log(value + shift[column]);
  return (value - offset[column]) / scale[column];
}

double Scaling::undo(double scaled, Index column) const {
  if (kind == ScalingKind::none) return scaled;
  const double value = scaled * scale[column] + offset[column];
  return kind == ScalingKind::log ? std::exp(value) - shift[column] : value;
}

Matrix<double> Scaling::undo(MatrixView<double> scaled) const {
  check_width(*this, scaled.cols());
  Matrix<double> original(scaled);
  for (Index i = 0; i < scaled.rows(); ++i) {
    for (Index j = 0; j < scaled.cols(); ++j) original(i, j) = undo(scaled(i, j), j);
  }
  return original;
}

double Scaling::log_jacobian(const DenseView& scaled, Index row) const {
  if (kind == ScalingKind::none) return 0;
  check_width(*this, scaled.cols());
  double sum = 0;
  for (Index j = 0; j < scaled.cols(); ++j) {
    const double value = scaled.visit([&](auto view) -> double { return view(row, j); });
    if (std::isnan(value)) continue;
    sum -= std::log(scale[j]) + (kind == ScalingKind::log ? value * scale[j] + offset[j] : 0);
  }
  return sum;
}

Scaling fit_scaling(const DenseView& data, ScalingKind kind, std::span<const std::string> names,
                    const Execution& execution) {
  return fit_scaling(one_batch(data), kind, names, execution);
}

Scaling fit_scaling(const Batches& data, ScalingKind kind, std::span<const std::string> names,
                    const Execution& execution) {
  if (kind == ScalingKind::none) return {};
  const Executor executor(execution);
  std::vector<io::Moments> moments = moments_of(data, {}, executor);
  const Index cols = std::ssize(moments);
  Scaling scaling{kind, std::vector(cols, 0.0), std::vector(cols, 1.0), {}};
  if (kind == ScalingKind::log) {
    for (Index j = 0; j < cols; ++j) {
      scaling.shift.push_back(moments[j].min == 0 ? 1 : 0);
      check_logarithm(moments[j].min, scaling.shift[j], names, j);
    }
    moments = moments_of(data, scaling, executor);
  }
  for (Index j = 0; j < cols; ++j) {
    const double deviation = std::sqrt(moments[j].variance());
    require<DataError>(std::isfinite(deviation), "column {} holds numbers too large to scale",
                       column_name(names, j));
    scaling.offset[j] = moments[j].mean;
    if (deviation > 0) scaling.scale[j] = deviation;
  }
  return scaling;
}

template <class T>
void apply_scaling(const Scaling& scaling, MatrixSpan<T> data, std::span<const std::string> names,
                   const Execution& execution) {
  if (scaling.kind == ScalingKind::none) return;
  const Index cols = data.cols();
  check_width(scaling, cols);
  Executor(execution).for_blocks(data.rows(), io::block_rows(cols), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      T* row = data.row(i);
      for (Index j = 0; j < cols && scaling.kind == ScalingKind::log; ++j) {
        check_logarithm(row[j], scaling.shift[j], names, j);
      }
      for (Index j = 0; j < cols; ++j) row[j] = static_cast<T>(scaling.apply(row[j], j));
    }
  });
}

template void apply_scaling(const Scaling&, MatrixSpan<float>, std::span<const std::string>,
                            const Execution&);
template void apply_scaling(const Scaling&, MatrixSpan<double>, std::span<const std::string>,
                            const Execution&);

std::vector<double> variance_shares(const DenseView& data, const Execution& execution) {
  return variance_shares(one_batch(data), execution);
}

std::vector<double> variance_shares(const Batches& data, const Execution& execution) {
  std::vector<double> shares;
  double total = 0;
  for (const io::Moments& column : moments_of(data, {}, Executor(execution))) {
    total += shares.emplace_back(column.variance());
  }
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

}  // namespace covey
