#pragma once

#include "kmeans/partition.h"

namespace covey::kmeans {

/// Moves single rows wherever that lowers the SSE once both means have followed, which Lloyd's
/// iterations cannot see. The partition's labels must be those of `centers`. Sets `centers`
/// to the new means.
void hartigan_moves(const Partition& partition, Centers& centers);

/// Splits the rows by the nearer of two `centers`, and then moves single rows in up to `max_sweeps`
/// sweeps. Sets `centers` to the means, and returns the SSE, which is only approximate.
double hartigan_split(Rows& rows, Centers& centers, int max_sweeps);

}  // namespace covey::kmeans
