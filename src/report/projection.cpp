#include "report/projection.h"

#include <numeric>

#include "covey/random.h"
#include "io/moments.h"
#include "kernels/moments.h"

namespace covey::report {
namespace {

constexpr int kMaxSteps = 200;

using Vector = std::vector<double>;

/// Returns the length that it had.
double normalize(Vector& vector) {
  const double length = std::sqrt(kernels::dot(vector, vector.data()));
  for (double& value : vector) value = length > 0 ? value / length : 0;
  return length;
}

/// By power iteration, which never forms the d x d covariance. Where it is slow to converge, the
/// directions that it confuses show nearly the same variance. Returns the variance along `axis`.
double find_leading_axis(MatrixView<double> rows, Vector& axis) {
  Random random(0);
  axis.resize(rows.cols());
  for (double& value : axis) value = random.normal();
  normalize(axis);
  double variance = 0;
  for (int step = 0; step < kMaxSteps; ++step) {
    Vector next(rows.cols());
    for (Index i = 0; i < rows.rows(); ++i) {
      const double along = kernels::dot(axis, rows.row(i));
      for (Index j = 0; j < rows.cols(); ++j) next[j] += along * rows(i, j);
    }
    const double previous = std::exchange(variance, normalize(next) / rows.rows());
    axis = std::move(next);
    if (variance - previous <= 1e-6 * variance) break;
  }
  return variance;
}

}  // namespace

Point Projection::operator()(const double* row) const {
  Point point;
  for (std::size_t j = 0; j < origin.size(); ++j) {
    point.x += axes[0][j] * (row[j] - origin[j]);
    point.y += axes[1][j] * (row[j] - origin[j]);
  }
  return point;
}

std::array<double, 3> Projection::project_covariance(MatrixView<double> covariance) const {
  const auto product = [&](const Vector& a, const Vector& b) {
    double sum = 0;
    for (Index i = 0; i < covariance.cols(); ++i) {
      sum += a[i] * (covariance.rows() == 1 ? covariance(0, i) * b[i]
                                            : kernels::dot(b, covariance.row(i)));
    }
    return sum;
  };
  return {product(axes[0], axes[0]), product(axes[0], axes[1]), product(axes[1], axes[1])};
}

Projection identity_projection() { return {{0, 0}, {{{1, 0}, {0, 1}}}}; }

Projection principal_components(MatrixView<double> rows, bool standardize) {
  const Index cols = rows.cols();
  const std::vector<io::Moments> moments = io::column_moments(rows, {}, Executor({1}));
  Projection projection;
  Vector weights;
  double total = 0;
  for (const io::Moments& column : moments) {
    projection.origin.push_back(column.mean);
    weights.push_back(standardize && column.scatter > 0 ? 1 / std::sqrt(column.variance()) : 1);
    total += weights.back() * weights.back() * column.variance();
  }
  // With a total variance of 1, no product below can overflow.
  const double unit = total > 0 ? 1 / std::sqrt(total) : 1;
  Matrix<double> rest(rows);
  for (Index i = 0; i < rest.size(); ++i) {
    rest.data()[i] = (rest.data()[i] - projection.origin[i % cols]) * weights[i % cols] * unit;
  }
  for (int c = 0; c < 2; ++c) {
    Vector& axis = projection.axes[c];
    projection.variance_shares[c] = std::min(find_leading_axis(rest, axis), 1.0);
    if (projection.variance_shares[c] < 1e-20)
      axis.assign(cols, 0), projection.variance_shares[c] = 0;
    for (Index i = 0; i < rest.rows(); ++i) {
      const double along = kernels::dot(axis, rest.row(i));
      for (Index j = 0; j < cols; ++j) rest(i, j) -= along * axis[j];
    }
    const auto main =
        std::ranges::max_element(axis, {}, [](double value) { return std::abs(value); });
    projection.main_columns[c] = main - axis.begin();
    const double sign = std::copysign(1.0, *main);
    for (Index j = 0; j < cols; ++j) axis[j] *= sign * weights[j];
  }
  return projection;
}

}  // namespace covey::report
