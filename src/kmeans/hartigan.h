#pragma once

#include "kmeans/partition.h"

namespace covey::kmeans {

/// Moves single rows wherever that lowers the SSE once both means have followed, which Lloyd's
/// iterations cannot see. The partition's labels must be those of `centers`. Sets `centers`
/// to the new means.
void hartigan_moves(const Partition& partition, Centers& centers);

}  // namespace covey::kmeans
