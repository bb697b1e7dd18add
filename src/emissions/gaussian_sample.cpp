#include "core/memory.h"
#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"
#include "emissions/worker.h"
#include "kernels/gaussian_density.h"
#include "kernels/moments.h"
#include "kernels/normals.h"

namespace covey {
namespace {

void draw_independent(const GaussianEmission& model, std::span<const Label> components,
                      kernels::Normals& normals, MatrixSpan<double> rows) {
  const Index d = rows.cols();
  Matrix<double> deviations(model.n_components(), d);
  for (Index j = 0; j < deviations.rows(); ++j) {
    for (Index c = 0; c < d; ++c) deviations(j, c) = std::sqrt(variance_of(model, j, c));
  }
  for (Index first = 0; first < rows.rows(); first += kBlockRows) {
    const Index end = std::min(first + kBlockRows, rows.rows());
    normals.fill({rows.row(first), rows.row(end)});
    for (Index i = first; i < end; ++i) {
      const double* mean = model.means.row(components[i]);
      const double* deviation = deviations.row(components[i]);
      double* row = rows.row(i);
      for (Index c = 0; c < d; ++c) row[c] = mean[c] + deviation[c] * row[c];
    }
  }
}

/// A covariance's Cholesky factor, which is covariance x whitenerᵀ, packed for `kernels::whiten`.
std::vector<double> packed_factor(const double* covariance, const double* whitener, Index d) {
  std::vector<double> lower(d * d);
  for (Index a = 0; a < d; ++a) {
    for (Index b = 0; b <= a; ++b) {
      lower[a * d + b] =
          kernels::dot({whitener + b * d, whitener + b * d + b + 1}, covariance + a * d);
    }
  }
  std::vector<double> packed(d * (d + 1) / 2);
  kernels::pack_lower(lower.data(), d, packed.data());
  return packed;
}

void draw_correlated(const GaussianEmission& model, const GaussianFactors& factors,
                     std::span<const Label> components, kernels::Normals& normals,
                     MatrixSpan<double> rows) {
  const Index d = rows.cols();
  std::vector<std::vector<Index>> by_covariance(model.covariances.rows());
  const auto sharing = static_cast<Label>(model.n_components() / model.covariances.rows());
  for (Index i = 0; i < rows.rows(); ++i) by_covariance[components[i] / sharing].push_back(i);
  Matrix<double> noise(d, kBlockStride);
  Matrix<double> mixed(d, kBlockStride);
  for (Index g = 0; g < std::ssize(by_covariance); ++g) {
    const std::vector<Index>& members = by_covariance[g];
    if (members.empty()) continue;
    const auto factor = packed_factor(model.covariances.row(g), factors.whiteners.row(g), d);
    for (Index first = 0; first < std::ssize(members); first += kBlockRows) {
      const Index count = std::min(kBlockRows, std::ssize(members) - first);
      for (Index c = 0; c < d; ++c) normals.fill({noise.row(c), noise.row(c) + count});
      kernels::whiten<double>(noise, count, factor.data(), mixed.span());
      for (Index i = 0; i < count; ++i) {
        const double* mean = model.means.row(components[members[first + i]]);
        double* row = rows.row(members[first + i]);
        for (Index c = 0; c < d; ++c) row[c] = mean[c] + mixed(c, i);
      }
    }
  }
}

}  // namespace

Matrix<double> sample(const GaussianEmission& model, std::span<const Label> components,
                      Random& random) {
  check_components(components, model.n_components());
  const GaussianFactors factors = factorize(model, Executor({1}));
  const Index d = model.n_features();
  Matrix<double> rows(std::ssize(components), d, large_vector<double>(components.size() * d));
  kernels::Normals normals(random);
  if (is_diagonal(model.covariance_type)) {
    draw_independent(model, components, normals, rows.span());
  } else {
    draw_correlated(model, factors, components, normals, rows.span());
  }
  return rows;
}

}  // namespace covey
