// Filling and reading the rows of a matrix of distances.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/leaves.h"

namespace covey::kernels {

struct DistanceRow {
  const double* point = nullptr;
  double* distances = nullptr;
  Index count = 0;  ///< no less than that of the row before
};

/// Writes each row's distances to the first `count` points of `leaves`; with `root`, their roots.
void fill_distances(const Leaves& leaves, std::span<const DistanceRow> rows, bool root);

/// The nearest neighbour of each index of a symmetric matrix. A link is the XOR of both indices,
/// and the lower link wins a tie, whatever the order in which entries are seen.
struct Minima {
  double* distances = nullptr;
  std::int64_t* links = nullptr;
};

/// Takes in the distances from `row` to the `count` indices from `first`, which do not include it.
/// With `groups`, passes over those in the row's own group.
void update_minima(Minima minima, Index row, Index first, const double* distances, Index count,
                   const double* groups = nullptr);

/// Moves to the front those of `count` values whose bit in `kept` is set. Bit j is bit j % 8 of
/// byte j / 8.
void compact(double* values, const std::uint8_t* kept, Index count);

}  // namespace covey::kernels
