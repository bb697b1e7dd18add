// Longer steps for EM, from the curvature that its own steps reveal. docs/em.md has the method.
#pragma once

#include <vector>

namespace covey {

/// What an EM iteration finds out at a point, in coordinates without constraints.
struct Bearing {
  std::vector<double> position;
  std::vector<double> gradient{};  ///< of the objective
  std::vector<double> step{};      ///< the one that EM takes from here
  double objective = 0;
};

/// L-BFGS, in which EM's step stands for the first guess at the inverse Hessian times the gradient.
class QuasiNewton {
 public:
  /// Moves to a point that is no lower than the last.
  void arrive(Bearing bearing);

  bool has_bearing() const { return !here_.position.empty(); }
  bool can_leap() const { return !secants_.empty() || stretch_ > 1; }
  double objective() const { return here_.objective; }

  /// Where EM goes next.
  std::vector<double> step() const;
  /// Where the maximum seems to be.
  std::vector<double> leap() const;
  /// A point on the way to `leap`, whose objective was too low.
  std::vector<double> shorten(std::vector<double> leap, double objective);

 private:
  /// A move, and by how much the gradient and EM's step fell along it.
  struct Secant {
    std::vector<double> move, gradient{}, step{};
    double curvature = 0;
  };

  Bearing here_;
  std::vector<Secant> secants_;  ///< the latest first
  double stretch_ = 1;
};

}  // namespace covey
