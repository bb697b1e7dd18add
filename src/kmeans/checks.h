// Checks that k-means and its relatives share.
#pragma once

#include <string_view>

#include "covey/kmeans.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

void check_cluster_count(Index n_clusters, Index rows);
void check_run_limits(int n_init, int max_iter, double tol);

/// `check_finite`, at the speed of a kernel.
void check_centers(const Centers& centers, std::string_view what);

/// The model must be whole, and match the data's columns.
void check_model(const KMeansModel& model, const DataView& data);

/// Moves `center` to the nearest point that `rule` allows.
void follow_rule(CenterRule rule, std::span<double> center);
void follow_rule(CenterRule rule, Centers& centers);

/// Given centres, checked, and made to follow the rows' rule for centres.
Centers checked_start(const Centers& given, Index n_clusters, const Rows& rows);
Centers checked_start(const Centers& given, Index n_clusters, Index cols, CenterRule rule);

/// Sets the SSE of the final labels by direct distances, warns of empty clusters, and records how
/// the fit ran.
void finish_fit(Rows& rows, const Centers& centers, Assignment& result, FitSummary& summary);
void warn_of_empty_clusters(Index n_used, Index n_clusters, double sse, FitSummary& summary);

}  // namespace covey::kmeans
