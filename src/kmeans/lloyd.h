#pragma once

#include <cmath>

#include "kmeans/partition.h"

namespace covey::kmeans {

struct LloydLimits {
  int max_iter = 300;
  /// On the centres' squared shift, relative to the mean column variance.
  double shift_tolerance = 0;
  /// Stop once an iteration lowers the SSE by no more than this share.
  double gain_tolerance = -HUGE_VAL;
  /// Stop, after at least one iteration, once the rows' work has reached this.
  double deadline = HUGE_VAL;
};

struct LloydRun {
  double sse = 0;
  bool converged = false;
  Index relocations = 0;
  std::vector<double> history;  ///< the SSE that each iteration's assignment found

  int iterations() const { return static_cast<int>(history.size()); }
};

/// Runs Lloyd's iterations from `centers`. On return the partition's labels are those of the final
/// centres, and `sse` is theirs.
LloydRun run_lloyd(Partition& partition, Centers& centers, const LloydLimits& limits,
                   bool report_progress = false);

}  // namespace covey::kmeans
