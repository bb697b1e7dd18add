// Rows of distances from one cluster to the others, each of which has a slot.
//
// A slot's birth is 0 for a point, the number of the merge for a union, and infinite once the
// cluster is gone.
#pragma once

#include <algorithm>
#include <span>

#include "core/range.h"

namespace covey::kernels {

/// Padded rows have a multiple of this many slots.
constexpr Index kSlotStep = 16;

/// The formula of Lance and Williams: the distance from a third cluster to the union of a and b.
struct MergeRule {
  enum class Form { least, most, linear, ward };

  Form form = Form::linear;
  double a = 0.5;  ///< a's share; for Ward, its size
  double b = 0.5;
  double gap = 0;  ///< what is taken off; for Ward, the distance between a and b

  double operator()(double to_a, double to_b, double size) const {
    if (form == Form::linear) return a * to_a + b * to_b - gap;
    if (form == Form::ward) {
      return ((a + size) * to_a + (b + size) * to_b - size * gap) / (a + b + size);
    }
    return form == Form::most ? std::max(to_a, to_b) : std::min(to_a, to_b);
  }
};

/// The first of the least values. It is infinite if there is none.
struct Least {
  double value = 0;
  Index at = 0;
};

/// Of a padded row.
Least least_of(std::span<const double> values);

/// Among the values whose slots were born before `time`.
Least least_born_before(std::span<const double> values, const double* births, double time);

/// Makes the padded row `to_a` that of the union, and returns its least over the live slots.
Least merge_rows(const MergeRule& rule, std::span<double> to_a, const double* to_b,
                 const double* sizes, const double* births);

/// to[i] = (from[i] x scale)².
void square_scaled(std::span<const double> from, double scale, double* to);

/// The range of some values and 0.
struct Extremes {
  double low = 0;
  double high = 0;
  bool finite = true;

  void operator+=(const Extremes& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), finite && other.finite};
  }
};

Extremes extremes_of(std::span<const double> values);

}  // namespace covey::kernels
