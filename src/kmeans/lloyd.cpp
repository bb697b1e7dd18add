#include "kmeans/lloyd.h"

#include "kmeans/relocation.h"

namespace covey::kmeans {

LloydRun run_lloyd(Partition& partition, Centers& centers, const LloydLimits& limits,
                   bool report_progress) {
  LloydRun run;
  const Rows& rows = partition.rows();
  continue_lloyd(partition, centers, limits, run, [&] {
    if (report_progress) rows.executor().report({"iterating", run.iterations(), limits.max_iter});
    return run.iterations() == 0 || rows.work() < limits.deadline;
  });
  return run;
}

}  // namespace covey::kmeans
