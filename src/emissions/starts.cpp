#include "emissions/starts.h"

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"
#include "emissions/worker.h"
#include "kernels/moments.h"

namespace covey {
namespace {

constexpr double kFloorShare = 1e-6;
constexpr double kMaxVariance = 1e260;
constexpr Index kValuesPerTask = 1 << 16;

/// Each column as a Gaussian component of its own, since each has its own missing values.
struct ColumnMoments {
  GaussianStatistics statistics;
  double total_weight = 0;
  bool has_missing = false;

  ColumnMoments& operator+=(const ColumnMoments& other) {
    statistics += other.statistics;
    total_weight += other.total_weight;
    has_missing |= other.has_missing;
    return *this;
  }
};

ColumnMoments column_moments(const DenseView& rows, Weights weights) {
  const Index d = rows.cols();
  ColumnMoments all{{std::vector<double>(d), Matrix<double>(d, 1), Matrix<double>(d, 1)}};
  GaussianStatistics part = all.statistics;
  Scratch<double> converted, space;
  const MatrixSpan<double> columns = space.get(d, kBlockStride);
  double row_weights[kBlockRows], kept[kBlockRows];
  std::ranges::fill(row_weights, 1);
  for_each_block(rows, converted, [&](MatrixView<double> block, Index first) {
    const Index count = block.rows();
    if (!weights.empty()) std::copy_n(&weights[first], count, row_weights);
    const double block_weight = kernels::sum<double>({row_weights, row_weights + count});
    all.total_weight += block_weight;
    const bool has_missing = kernels::load_columns<double>(block, nullptr, columns);
    all.has_missing |= has_missing;
    for (Index c = 0; c < d; ++c) {
      double* column = columns.row(c);
      for (Index i = 0; has_missing && i < count; ++i) {
        kept[i] = std::isnan(column[i]) ? 0 : row_weights[i];
        column[i] = std::isnan(column[i]) ? 0 : column[i];
      }
      const std::span<const double> shares(has_missing ? kept : row_weights, count);
      const double weight = has_missing ? kernels::sum(shares) : block_weight;
      const double typical = 0.99 * weight / count;
      const double shift =
          column[std::ranges::find_if(shares, [&](double w) { return w >= typical; }) -
                 shares.begin()];
      double sum = 0, squares = 0;
      kernels::add_column_moments<double>(columns.slice(c, c + 1), shares,
                                          {&shift, &sum, &squares, 1, true});
      const double step = weight > 0 ? sum / weight : 0;
      part.weights[c] = weight;
      part.means(c, 0) = shift + step;
      part.scatters(c, 0) = squares - sum * step;
    }
    all.statistics += part;
  });
  return all;
}

/// The width that column c's values would span if every gap between neighbours were the median one,
/// judged from some of the rows. Infinite if those hold only one value.
template <class T>
double packed_width(MatrixView<T> data, Weights weights, Index c) {
  constexpr Index kRows = 128;
  double values[kRows];
  Index count = 0;
  const Index step = divide_up(data.rows(), kRows);
  for (Index first = 0; first < data.rows(); first += step) {
    // An irregular offset, so that no period in the rows' order hides values.
    const Index i = std::min(first + (first / step * 2654435761 >> 8) % step, data.rows() - 1);
    if (!std::isnan(data(i, c)) && (weights.empty() || weights[i] > 0))
      values[count++] = data(i, c);
  }
  std::sort(values, values + count);
  const Index n_gaps = std::unique(values, values + count) - values - 1;
  if (n_gaps <= 0) return HUGE_VAL;
  for (Index i = 0; i < n_gaps; ++i) values[i] = values[i + 1] - values[i];
  double* median = values + (n_gaps - 1) / 2;
  std::nth_element(values, median, values + n_gaps);
  return *median * n_gaps;
}

}  // namespace

ColumnSummary summarize_columns(const DenseView& data, Weights weights, const Executor& executor) {
  check_shape(data);
  const Index d = data.cols();
  const Index task_rows = round_up(divide_up(kValuesPerTask, d), kBlockRows);
  const ColumnMoments moments = executor.sum_blocks(data.rows(), task_rows, [&](Range range) {
    return column_moments(slice(data, range),
                          weights.empty() ? weights : weights.subspan(range.begin, range.size()));
  });

  ColumnSummary columns{std::vector<double>(d), std::vector<double>(d), std::vector<double>(d),
                        moments.total_weight, moments.has_missing};
  for (Index c = 0; c < d; ++c) {
    const double weight = moments.statistics.weights[c];
    require<DataError>(weight > 0, "column {} has no values: it is NaN in every row that counts",
                       c);
    const double variance = moments.statistics.scatters(c, 0) / weight;
    const double width = data.visit([&](auto rows) { return packed_width(rows, weights, c); });
    if (!(variance <= kMaxVariance) || (variance < 1 / kMaxVariance && std::isfinite(width))) {
      check_data(GaussianEmission{.means = Matrix<double>(1, d), .covariances = {}}, data);
      fail<DataError>(
          "the variance of column {} is out of range; expected 1e-260 to 1e260, so rescale it", c);
    }
    columns.means[c] = moments.statistics.means(c, 0);
    columns.variances[c] = variance < 1 / kMaxVariance ? 0 : variance;
    // Beyond this ratio, a floor would be lost in the rounding of the values.
    columns.spreads[c] =
        std::clamp(width * width, 1e-20 * columns.variances[c], columns.variances[c]);
  }
  const double widest = std::ranges::max(columns.spreads);
  std::ranges::replace(columns.spreads, 0.0, widest > 0 ? widest : 1.0);
  return columns;
}

std::vector<double> variance_floor(const ColumnSummary& columns) {
  std::vector<double> floor = columns.spreads;
  scale(floor, kFloorShare);
  return floor;
}

GaussianEmission broad_gaussian(const ColumnSummary& columns, Index k, CovarianceType type) {
  const Index d = std::ssize(columns.means);
  GaussianEmission model{
      type, Matrix<double>(k, d),
      Matrix<double>(type == CovarianceType::tied ? 1 : k, covariance_size(type, d))};
  for (Index j = 0; j < k; ++j) std::ranges::copy(columns.means, model.means.row(j));
  for (Index g = 0; g < model.covariances.rows(); ++g) {
    for (Index c = 0; c < d; ++c) {
      const double variance = std::max(columns.variances[c], kFloorShare * columns.spreads[c]);
      if (type == CovarianceType::spherical) {
        model.covariances(g, 0) += variance / d;
      } else {
        model.covariances(g, is_diagonal(type) ? c : c * d + c) = variance;
      }
    }
  }
  return model;
}

Matrix<float> standardized(const DenseView& data, const ColumnSummary& columns,
                           const Executor& executor) {
  const Index d = data.cols();
  std::vector<double> factors(d);
  for (Index c = 0; c < d; ++c)
    factors[c] = columns.variances[c] > 0 ? 1 / std::sqrt(columns.variances[c]) : 0;
  Matrix<float> result(data.rows(), d);
  executor.for_blocks(data.rows(), divide_up(kValuesPerTask, d), [&](Range range) {
    data.visit([&](auto rows) {
      for (Index i = range.begin; i < range.end; ++i) {
        for (Index c = 0; c < d; ++c) {
          const auto value = static_cast<float>((rows(i, c) - columns.means[c]) * factors[c]);
          result(i, c) = std::isfinite(value) ? value : 0;
        }
      }
    });
  });
  return result;
}

}  // namespace covey
