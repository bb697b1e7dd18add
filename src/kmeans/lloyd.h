#pragma once

#include <cmath>
#include <utility>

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

/// The loop of `run_lloyd`, on a `Partition` or on its like for rows that are not at hand. It calls
/// `go_on` before each iteration, when `centers` and `run` are all it needs to be continued later.
template <class Clusters, class GoOn>
void continue_lloyd(Clusters& clusters, Centers& centers, const LloydLimits& limits, LloydRun& run,
                    const GoOn& go_on) {
  Partition::Step step = clusters.assign(centers);
  const double shift_limit =
      limits.shift_tolerance > 0 ? limits.shift_tolerance * clusters.mean_variance() : 0;
  while (!run.converged && run.iterations() < limits.max_iter && go_on()) {
    run.history.push_back(step.sse);
    const Index earlier_relocations = run.relocations;
    Centers filled;
    if (step.n_empty > 0) filled = fill_empty_clusters(clusters, centers, run.relocations);
    const bool relocated = run.relocations > earlier_relocations;
    if (!relocated && (step.shift == 0 || (step.moved == 0 && run.iterations() > 1))) {
      run.converged = true;
      break;
    }
    if (relocated) centers = std::move(filled);
    const Partition::Step last =
        std::exchange(step, relocated ? clusters.assign(centers) : clusters.advance(centers));
    const bool small_step =
        last.shift <= shift_limit || last.sse - step.sse <= limits.gain_tolerance * step.sse;
    run.converged = small_step && !relocated && step.n_empty == 0;
  }
  // The last permitted iteration may have reached a fixed point.
  run.converged = run.converged || (step.shift == 0 && step.n_empty == 0);
  run.sse = step.sse;
}

}  // namespace covey::kmeans
