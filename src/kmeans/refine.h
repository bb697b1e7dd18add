#pragma once

#include "covey/random.h"
#include "kmeans/partition.h"

namespace covey::kmeans {

/// Searches for better centres than those of a finished Lloyd run, for about `budget` cycles of the
/// cost model. Returns the SSE after each improvement. The partition's labels are left stale.
std::vector<double> refine(Partition& partition, Centers& centers, double budget, Random& random,
                           bool report_progress);

}  // namespace covey::kmeans
