// What each linkage makes of a merge.
#pragma once

#include <algorithm>

#include "covey/hierarchy.h"

namespace covey::kernels {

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

/// Ward, centroid and median take squared distances.
inline MergeRule merge_rule(Linkage linkage, double size_a, double size_b, double gap) {
  if (linkage == Linkage::single) return {MergeRule::Form::least};
  if (linkage == Linkage::complete) return {MergeRule::Form::most};
  if (linkage == Linkage::ward) return {MergeRule::Form::ward, size_a, size_b, gap};
  MergeRule rule;
  if (linkage == Linkage::average || linkage == Linkage::centroid) {
    rule.a = size_a / (size_a + size_b);
    rule.b = size_b / (size_a + size_b);
  }
  if (linkage == Linkage::centroid || linkage == Linkage::median) rule.gap = rule.a * rule.b * gap;
  return rule;
}

/// Under those three, the squared height of a merge is the squared distance between the clusters'
/// centres over the sum of their two tags.
inline double center_tag(Linkage linkage, double size) {
  return linkage == Linkage::ward ? 0.5 / size : 0.5;
}

/// Moves a cluster's centre to that of its union with another.
inline void merge_center(Linkage linkage, std::span<double> center, double size,
                         const double* other, double other_size) {
  const double share = linkage == Linkage::median ? 0.5 : other_size / (size + other_size);
  for (std::size_t j = 0; j < center.size(); ++j) center[j] += share * (other[j] - center[j]);
}

}  // namespace covey::kernels
