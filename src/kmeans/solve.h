#pragma once

#include "covey/kmeans.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

void check_options(const KMeansOptions& options, Index rows);

/// The passes over the data to plan for.
Index expected_passes(const KMeansOptions& options);

/// A whole fit with checked options: starts, Lloyd's iterations and refinement. Its `sse` comes
/// from the running sums, and its summary has no warnings.
KMeansFit solve(Rows& rows, const KMeansOptions& options, bool report_progress);

}  // namespace covey::kmeans
