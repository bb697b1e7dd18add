#include "em/quasi_newton.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "covey/matrix.h"

namespace covey {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kSecants = 10;
constexpr double kLongestFactor = 100;
/// A gain below this share of the objective is rounding, and leaps would only fail.
constexpr double kLeastGain = 1e-13;
/// A move along which the slope fell by less than this share says nothing of a maximum.
constexpr double kLeastFall = 1e-3;
/// If it fell by less than this, the way ahead is straight, and the next leap is twice as long.
constexpr double kStraight = 0.05;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

Vector plus(Vector sum, double factor, const Vector& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
  return sum;
}

}  // namespace

void QuasiNewton::arrive(Bearing bearing) {
  if (has_bearing() &&
      bearing.objective - here_.objective < kLeastGain * std::abs(here_.objective)) {
    secants_.clear();
    stretch_ = 1;
  } else if (has_bearing()) {
    Secant secant{plus(bearing.position, -1, here_.position)};
    const double slope = dot(secant.move, here_.gradient);
    secant.gradient = plus(std::move(here_.gradient), -1, bearing.gradient);
    secant.step = plus(std::move(here_.step), -1, bearing.step);
    secant.curvature = dot(secant.move, secant.gradient);
    stretch_ = secant.curvature < kStraight * slope ? 2 * stretch_ : 1;
    if (secant.curvature > kLeastFall * std::abs(slope)) {
      if (secants_.size() == kSecants) secants_.pop_back();
      secants_.insert(secants_.begin(), std::move(secant));
    }
  }
  here_ = std::move(bearing);
}

Vector QuasiNewton::step() const { return plus(here_.position, 1, here_.step); }

Vector QuasiNewton::leap() const {
  Vector gradient = here_.gradient, direction = here_.step, shares;
  shares.reserve(secants_.size());
  for (const Secant& secant : secants_) {
    const double share = shares.emplace_back(dot(secant.move, gradient) / secant.curvature);
    gradient = plus(std::move(gradient), -share, secant.gradient);
    direction = plus(std::move(direction), -share, secant.step);
  }
  // EM's steps are too short, by about as much as the last one was.
  const double shortfall =
      secants_.empty() ? 1 : secants_[0].curvature / dot(secants_[0].gradient, secants_[0].step);
  const double factor = std::clamp(shortfall, 1.0, kLongestFactor);
  for (double& value : direction) value *= factor;
  for (Index i = std::ssize(secants_) - 1; i >= 0; --i) {
    const Secant& secant = secants_[i];
    const double share = shares[i] - dot(secant.gradient, direction) / secant.curvature;
    direction = plus(std::move(direction), share, secant.move);
  }
  const bool uphill = dot(direction, here_.gradient) > 0;
  return plus(here_.position, stretch_, uphill ? direction : here_.step);
}

// The peak of the parabola with the slope here and the two objectives.
Vector QuasiNewton::shorten(Vector leap, double objective) {
  stretch_ = 1;
  const Vector move = plus(std::move(leap), -1, here_.position);
  const double slope = dot(move, here_.gradient);
  const double peak = 0.5 * slope / (slope + here_.objective - objective);
  return plus(here_.position, peak > 0.1 ? std::min(peak, 0.5) : 0.1, move);
}

}  // namespace covey
