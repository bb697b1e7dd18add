#pragma once

#include <vector>

#include "covey/random.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

/// Greedy k-means++: each centre is the best of `n_trials` rows, drawn in proportion to weight
/// times squared distance from the centres so far. 0 trials means about 2 + ln k. Many rows
/// are stood in for by a sample, which is drawn again as the centres cover them.
std::vector<Index> plus_plus_rows(Rows& rows, Index k, int n_trials, Random& random);

/// Different rows, drawn in proportion to their weights.
std::vector<Index> random_rows(const Rows& rows, Index count, Random& random);

/// The rows that `init` picks, and a copy of them.
std::vector<Index> seed_rows(Rows& rows, Index k, KMeansInit init, Random& random);
Centers seed_centers(Rows& rows, Index k, KMeansInit init, Random& random);

}  // namespace covey::kmeans
