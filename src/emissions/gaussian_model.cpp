#include <array>

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"
#include "emissions/worker.h"
#include "kernels/gaussian_density.h"
#include "kernels/moments.h"

namespace covey {
namespace {

/// Marsaglia's polar method, which gives two values for one logarithm and needs no cosine.
void fill_normal(std::span<double> values, Random& random) {
  for (std::size_t i = 0; i < values.size();) {
    const double u = 2 * random.uniform() - 1;
    const double v = 2 * random.uniform() - 1;
    const double square = u * u + v * v;
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    values[i++] = u * factor;
    if (i < values.size()) values[i++] = v * factor;
  }
}

/// Multiplies the rows `members` by the covariance's Cholesky factor, which is covariance x
/// whitenerᵀ.
void correlate(const double* covariance, const double* whitener, std::span<const Index> members,
               MatrixSpan<double> rows) {
  const Index d = rows.cols();
  std::vector<double> lower(d * d), packed(d * (d + 1) / 2);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b <= a; ++b)
      lower[a * d + b] =
          kernels::dot({whitener + b * d, whitener + b * d + b + 1}, covariance + a * d);
  }
  kernels::pack_lower(lower.data(), d, packed.data());
  Matrix<double> noise(d, kBlockStride), mixed(d, kBlockStride);
  for (Index first = 0; first < std::ssize(members); first += kBlockRows) {
    const auto block = members.subspan(first, std::min(kBlockRows, std::ssize(members) - first));
    kernels::load_columns<double>(take_rows(rows, block), nullptr, noise.span());
    kernels::whiten<double>(noise, std::ssize(block), packed.data(), mixed.span());
    for (Index i = 0; i < std::ssize(block); ++i) {
      for (Index c = 0; c < d; ++c) rows(block[i], c) = mixed(c, i);
    }
  }
}

}  // namespace

std::string_view name(CovarianceType type) {
  constexpr std::array<std::string_view, 4> kNames = {"full", "tied", "diag", "spherical"};
  return kNames.at(static_cast<std::size_t>(type));
}

void validate(const GaussianEmission& model) {
  check_entries(model);
  factorize(model, Executor({1}));
}

void check_entries(const GaussianEmission& model) {
  const Index k = model.n_components();
  const Index d = model.n_features();
  require<ParameterError>(k > 0 && d > 0, "the means are {} x {}; expected at least 1 x 1", k, d);
  const Index count = model.covariances.rows();
  const Index size = covariance_size(model.covariance_type, d);
  const bool tied = model.covariance_type == CovarianceType::tied;
  require<ParameterError>(
      model.covariances.cols() == size && (tied ? count > 0 && k % count == 0 : count == k),
      "there are {} covariances of {} entries; expected {} of {} for type '{}'", count,
      model.covariances.cols(), tied ? 1 : k, size, name(model.covariance_type));
  check_optional(model.means.values(), k * d, "a mean", -HUGE_VAL);
  check_optional(model.covariances.values(), count * size, "a covariance", -HUGE_VAL);
  for (Index g = 0; g < count && !is_diagonal(model.covariance_type); ++g) {
    const MatrixView<double> matrix(model.covariances.row(g), d, d);
    for (Index a = 0; a < d; ++a) {
      for (Index b = 0; b < a; ++b) {
        const double gap = matrix(a, b) - matrix(b, a);
        require<ParameterError>(gap == 0 || (gap / matrix(a, a)) * (gap / matrix(b, b)) <= 1e-10,
                                "covariance {} is not symmetric at row {}, column {}", g, a, b);
      }
    }
  }
}

void check_data(const GaussianEmission& model, const DenseView& data) {
  check_shape(data, model.n_features());
  check_values(
      data, [](double value, Index) { return std::isfinite(value); },
      [](Index) { return "a finite number, or NaN for a missing one"; });
}

Index count_parameters(const GaussianEmission& model, const GaussianUpdate& options) {
  const Index d = model.n_features();
  const Index each =
      is_diagonal(model.covariance_type) ? model.covariances.cols() : d * (d + 1) / 2;
  return (options.means ? model.means.size() : 0) +
         (options.covariances ? model.covariances.rows() * each : 0);
}

Matrix<double> sample(const GaussianEmission& model, std::span<const Label> components,
                      Random& random) {
  check_components(components, model.n_components());
  const GaussianFactors factors = factorize(model, Executor({1}));
  const Index d = model.n_features();
  Matrix<double> rows(std::ssize(components), d);
  fill_normal(rows.values(), random);
  if (is_diagonal(model.covariance_type)) {
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index c = 0; c < d; ++c) rows(i, c) *= std::sqrt(variance_of(model, components[i], c));
    }
  } else {
    std::vector<std::vector<Index>> members(model.covariances.rows());
    for (Index i = 0; i < rows.rows(); ++i)
      members[model.covariance_of(components[i])].push_back(i);
    for (Index g = 0; g < std::ssize(members); ++g) {
      if (!members[g].empty())
        correlate(model.covariances.row(g), factors.whiteners.row(g), members[g], rows.span());
    }
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index c = 0; c < d; ++c) rows(i, c) += model.means(components[i], c);
  }
  return rows;
}

GaussianEmission reordered(const GaussianEmission& model, std::span<const Index> order) {
  const bool tied = model.covariance_type == CovarianceType::tied;
  const Index sharing = tied ? model.n_components() / model.covariances.rows() : 1;
  std::vector<Index> covariance_order;
  for (Index j = 0; j < std::ssize(order); j += sharing)
    covariance_order.push_back(order[j] / sharing);
  return {model.covariance_type, take_rows(model.means.view(), order),
          take_rows(model.covariances.view(), covariance_order)};
}

}  // namespace covey
