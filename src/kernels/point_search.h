// Exact nearest-point searches in a tree of bounding boxes.
#pragma once

#include <cstdint>
#include <span>

#include "core/range.h"
#include "kernels/leaves.h"

namespace covey::kernels {

constexpr Index kFanOut = 8;

/// Box i of the first level bounds leaf i; box i of a later level bounds the boxes
/// `kFanOut` x i onwards of the level below. Siblings are stored together: for each column, their
/// lows and then their highs.
struct BoxLevel {
  const double* bounds = nullptr;
  const double* tags = nullptr;  ///< one for each box; each `Goal` says what it means
};

/// A float32 copy of the leaves, whose dot products bound the squared distances from below. A scan
/// that has one measures only the points that the bound lets through, in float64 from `rows`.
struct Screen {
  float* values = nullptr;  ///< (x - origin) * scale, laid out as in `Leaves`
  float* floors = nullptr;  ///< what `round_for_screen` returned; infinite at a vacant place
  const double* origin = nullptr;
  double scale = 1;              ///< takes the points to within 1 of the origin in each column
  const double* rows = nullptr;  ///< the points, by id
};

/// Writes a point's entries `stride` apart. Returns its squared length, less the most that rounding
/// can add to a squared distance on its account.
float round_for_screen(const Screen& screen, const double* point, Index cols, float* out,
                       Index stride);

struct SearchTree {
  Leaves leaves;
  const double* tags = nullptr;       ///< one for each place in the leaves
  const std::int32_t* ids = nullptr;  ///< likewise
  std::span<const BoxLevel> levels;
  Screen screen;  ///< may be empty
};

enum class Goal {
  /// The `count` nearest points.
  nearest,
  /// The nearest point with another tag. A box's tag is that of all its points, or negative.
  other_tag,
  /// The lowest distance / (the sum of both tags), and on a tie the lowest XOR of both ids, which
  /// pairs off equidistant points. A box's tag is at least that of each of its points.
  weighted,
};

struct Probe {
  const double* point = nullptr;
  double* distances = nullptr;     ///< rising; on entry each holds a limit that a result must beat
  std::int32_t* places = nullptr;  ///< of the points found; untouched where none beats the limit
  std::int32_t self = -1;          ///< a place to pass over
  double tag = 0;
};

struct Search {
  Goal goal = Goal::nearest;
  Index count = 1;  ///< results for each probe; above 1 only for `Goal::nearest`
};

/// Answers each probe by descending the tree. Returns the number of leaves read.
Index descend(const SearchTree& tree, Search search, std::span<const Probe> probes);

constexpr Index kMostByLeaf = 16;

/// The same with one descent for each leaf, for probes that are the tree's own points, in order,
/// under the squared norm. The goal is `other_tag`, or `nearest` for whole leaves, without limits,
/// and for up to `kMostByLeaf` results.
void descend_by_leaf(const SearchTree& tree, Search search, std::span<const Probe> probes);

/// Answers all probes in one pass over `leaves`, for data on which the boxes rule out little.
void scan(const SearchTree& tree, Search search, std::span<const Probe> probes, Range leaves);

}  // namespace covey::kernels
