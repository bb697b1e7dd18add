#include <array>

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"

namespace covey {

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
