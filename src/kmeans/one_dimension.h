#pragma once

#include <optional>

#include "kmeans/rows.h"

namespace covey::kmeans {

/// The optimal centres for rows of one column, by dynamic programming over the sorted values. Gives
/// nothing if that would cost more than `budget` cycles, if there are fewer distinct values than
/// centres, or if rounding could have hidden the optimum.
std::optional<Centers> optimal_centers_1d(const Rows& rows, Index k, double budget);

}  // namespace covey::kmeans
