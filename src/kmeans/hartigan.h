#pragma once

#include "kmeans/partition.h"

namespace covey::kmeans {

/// Moves single rows wherever that lowers the SSE once both means have followed, which Lloyd's
/// iterations cannot see. The partition's labels must be those of `centers`. Sets `centers`
/// to the new means.
void hartigan_moves(const Partition& partition, Centers& centers);

struct HartiganSplit {
  Centers centers;
  double sse = 0;  ///< only approximate
};

/// Makes row `founder` a cluster of its own beside all the others, and then moves single rows
/// between the two, in up to `max_sweeps` sweeps.
HartiganSplit hartigan_split(Rows& rows, Index founder, int max_sweeps);

}  // namespace covey::kmeans
