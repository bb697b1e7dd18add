#include "em/coordinates.h"

#include <array>
#include <cmath>
#include <numeric>

#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"

namespace covey {
namespace {

std::array<std::span<double>, 2> values_of(GaussianEmission* gaussians) {
  if (gaussians == nullptr) return {};
  return {gaussians->means.values(), gaussians->covariances.values()};
}

double sum_of_squares(const double* values, std::size_t count) {
  return std::transform_reduce(values, values + count, values, 0.0);
}

/// out = weight x P v, for a precision P of any type and a vector v of d values, `stride` apart.
void times_precision(double weight, std::span<const double> precision, Index d, const double* v,
                     Index stride, double* out) {
  const Index size = std::ssize(precision);
  for (Index a = 0; a < d; ++a) {
    double sum = size > d ? 0 : precision[a % size] * v[a * stride];
    for (Index b = 0; size > d && b < d; ++b) sum += precision[a * d + b] * v[b * stride];
    out[a] = weight * sum;
  }
}

/// With n a weight and P a precision, the gradient is n P step for a mean, and n/2 P step P for a
/// covariance, to first order in the step.
void gaussian_gradient(const GaussianEmission& model, std::span<const double> weights,
                       const double* step, double* gradient) {
  const Index d = model.n_features();
  const Matrix<double> precisions = precisions_of(model, factorize(model, Executor({1})));
  const Index size = precisions.cols();
  std::vector<double> shared_weights(precisions.rows()), half(size);
  for (Index j = 0; j < model.n_components(); ++j, step += d, gradient += d) {
    const Index g = model.covariance_of(j);
    times_precision(weights[j], {precisions.row(g), precisions.row(g + 1)}, d, step, 1, gradient);
    shared_weights[g] += weights[j];
  }
  for (Index g = 0; g < precisions.rows(); ++g, step += size, gradient += size) {
    const std::span precision(precisions.row(g), size);
    const double weight = 0.5 * shared_weights[g];
    if (size <= d) {
      for (Index c = 0; c < size; ++c) {
        gradient[c] = weight * d / size * (precision[c] * step[c]) * precision[c];
      }
      continue;
    }
    for (Index a = 0; a < d; ++a) times_precision(1, precision, d, step + a * d, 1, &half[a * d]);
    for (Index a = 0; a < d; ++a) {
      times_precision(weight, precision, d, &half[a], d, gradient + a * d);
    }
  }
}

}  // namespace

void Coordinates::add_distribution(std::span<double> probabilities, double weight) {
  roots_.push_back({probabilities, weight, true});
}

void Coordinates::add(CategoricalEmission& emission, std::span<const double> weights) {
  for (Matrix<double>& column : emission.probabilities) {
    for (Index j = 0; j < column.rows(); ++j) {
      add_distribution({column.row(j), column.row(j + 1)}, entry_or_zero(weights, j));
    }
  }
}

void Coordinates::add(PoissonEmission& emission, std::span<const double> weights) {
  Matrix<double>& rates = emission.rates;
  for (Index j = 0; j < rates.rows(); ++j) {
    roots_.push_back({{rates.row(j), rates.row(j + 1)}, entry_or_zero(weights, j), false});
  }
}

void Coordinates::add(GaussianEmission& emission, std::span<const double> weights) {
  gaussians_ = &emission;
  gaussian_weights_ = weights;
}

std::vector<double> Coordinates::position() const {
  std::vector<double> position;
  for (const Roots& roots : roots_) {
    for (const double value : roots.values) position.push_back(std::sqrt(value));
  }
  for (const auto values : values_of(gaussians_)) {
    position.insert(position.end(), values.begin(), values.end());
  }
  return position;
}

void Coordinates::move_to(const std::vector<double>& position) const {
  const double* at = position.data();
  for (const auto& [values, weight, normalised] : roots_) {
    const double factor = normalised ? 1 / sum_of_squares(at, values.size()) : 1;
    for (double& value : values) value = factor * std::pow(*at++, 2);
  }
  for (const auto values : values_of(gaussians_)) {
    for (double& value : values) value = *at++;
  }
}

Bearing Coordinates::bearing_at(std::vector<double> position, double objective) const {
  std::vector<double> gradient(position.size()), step(position.size());
  std::size_t at = 0;
  for (const auto& [values, weight, normalised] : roots_) {
    const double total = normalised ? sum_of_squares(&position[at], values.size()) : 1;
    for (const double value : values) {
      const double root = position[at];
      const double next_root = std::copysign(std::sqrt(value * total), root);
      step[at] = next_root - root;
      if (root != 0) gradient[at] = 2 * weight / total * step[at] * (1 + next_root / root);
      ++at;
    }
  }
  const std::size_t first = at;
  for (const auto values : values_of(gaussians_)) {
    for (std::size_t i = 0; i < values.size(); ++i, ++at) step[at] = values[i] - position[at];
  }
  if (gaussians_ != nullptr) {
    gaussian_gradient(*gaussians_, gaussian_weights_, &step[first], &gradient[first]);
  }
  return {std::move(position), std::move(gradient), std::move(step), objective};
}

}  // namespace covey
