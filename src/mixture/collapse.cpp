#include "mixture/collapse.h"

#include <algorithm>

#include "emissions/arrays.h"
#include "emissions/gaussian_factors.h"

namespace covey {
namespace {

/// In standard deviations of a column's widest component.
constexpr double kIsolation = 12;

std::vector<double> widest_variances(const GaussianEmission& model) {
  const Index d = model.n_features();
  const Index step = model.covariances.cols() == 1        ? 0
                     : is_diagonal(model.covariance_type) ? 1
                                                          : d + 1;
  std::vector<double> widest(d);
  for (Index g = 0; g < model.covariances.rows(); ++g) {
    for (Index c = 0; c < d; ++c) widest[c] = std::max(widest[c], model.covariances(g, c * step));
  }
  return widest;
}

}  // namespace

Index count_thin_directions(const GaussianEmission& model, Index g, std::vector<double> floor,
                            double factor) {
  scale(floor, factor);
  std::vector<double> covariance(model.covariances.row(g), model.covariances.row(g + 1));
  if (!is_diagonal(model.covariance_type)) return raise_to_floor(covariance, floor);
  if (covariance.size() == 1)
    return covariance[0] < std::ranges::min(floor) ? std::ssize(floor) : 0;
  Index count = 0;
  for (std::size_t c = 0; c < floor.size(); ++c) count += covariance[c] < floor[c];
  return count;
}

bool is_isolated(const GaussianEmission& model, Index g) {
  const std::vector<double> widest = widest_variances(model);
  for (Index other = 0; other < model.n_components(); ++other) {
    bool apart = other == g;
    for (Index c = 0; !apart && c < model.n_features(); ++c) {
      const double gap = (model.means(g, c) - model.means(other, c)) / kIsolation;
      apart = gap * gap > widest[c];
    }
    if (!apart) return false;
  }
  return model.n_components() > 1;
}

Index count_excused_directions(const GaussianEmission& model, const std::vector<double>& floor,
                               double factor) {
  const Index count = model.covariances.rows();
  std::vector<bool> isolated(count);
  for (Index g = 0; g < count; ++g) isolated[g] = is_isolated(model, g);
  if (std::ranges::count(isolated, true) == 0) return 0;  // which spares the eigenvalues
  std::vector<Index> thin(count);
  for (Index g = 0; g < count; ++g) thin[g] = count_thin_directions(model, g, floor, factor);
  Index usual = std::ranges::min(thin);
  for (Index g = 0; g < count; ++g) {
    if (!isolated[g]) usual = std::max(usual, thin[g]);
  }
  Index excused = 0;
  for (const Index own : thin) excused += std::max<Index>(own - usual, 0);
  return excused;
}

}  // namespace covey
