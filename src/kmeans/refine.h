#pragma once

#include "covey/random.h"
#include "kmeans/lloyd.h"

namespace covey::kmeans {

/// Searches for better centres than those of a finished Lloyd run, for about `budget` cycles of the
/// cost model. Returns the number of moves kept; the partition's labels are left stale.
Index refine(Partition& partition, Centers& centers, double budget, Random& random,
             bool report_progress);

}  // namespace covey::kmeans
