#pragma once

#include "kernels/panels.h"

namespace covey::kernels {

// Both work on `kBlockRows` rows; `closest` is each row's squared distance to its nearest centre.

/// Lowers `closest` to `distances` where those are smaller.
void lower_closest(const float* distances, float* closest);

/// For each of `n_candidates` rows of `table`, the weighted sum of what `closest` would become.
void potentials(const float* table, Index n_candidates, const float* closest, const float* weights,
                float* sums);

}  // namespace covey::kernels
