// A model's free parameters as one vector, along which leaps are made. Probabilities and rates are
// held as square roots: any vector then gives valid ones, and a maximum at 0 is an ordinary one.
#pragma once

#include <span>
#include <vector>

#include "covey/emissions.h"
#include "em/quasi_newton.h"

namespace covey {

/// Refers to the parts of a model. Each comes with its weight: that of the rows from which it was
/// last estimated, in the units of the objective. Only `bearing_at` reads those.
class Coordinates {
 public:
  void add_distribution(std::span<double> probabilities, double weight);
  // `weights` has one entry for each component, or none.
  void add(CategoricalEmission& emission, std::span<const double> weights);
  void add(PoissonEmission& emission, std::span<const double> weights);
  /// At most one.
  void add(GaussianEmission& emission, std::span<const double> weights);

  std::vector<double> position() const;
  /// Changes the model. The covariances that this gives may not be positive definite.
  void move_to(const std::vector<double>& position) const;
  /// From the EM iteration that began at `position`, with this objective, and gave the model.
  Bearing bearing_at(std::vector<double> position, double objective) const;

 private:
  struct Roots {
    std::span<double> values;
    double weight;
    bool normalised;
  };

  std::vector<Roots> roots_;
  GaussianEmission* gaussians_ = nullptr;
  std::span<const double> gaussian_weights_;
};

}  // namespace covey
