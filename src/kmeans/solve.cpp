#include "kmeans/solve.h"

#include "core/keep_best.h"
#include "core/require.h"
#include "kmeans/checks.h"
#include "kmeans/lloyd.h"
#include "kmeans/one_dimension.h"
#include "kmeans/refine.h"
#include "kmeans/seeding.h"

namespace covey::kmeans {
namespace {

constexpr double kMaxEffort = 1e6;

double effort_of(const KMeansOptions& options) {
  return options.n_clusters == 1 ? 0 : options.effort.value_or(options.initial_centers ? 0 : 1);
}

/// In cycles of the cost model, at an effort of 1. The first two terms are well under what a plain
/// implementation spends on overheads in one run, for each centre and for each row and centre. The
/// last takes over where distances are most of the work. Sparse rows cost it more for each entry.
double refinement_budget(const Rows& rows, Index k, double first_run) {
  const double per_row = 45 + (rows.are_mostly_zero() ? 2 * rows.mean_entries() : 0);
  return (80'000 + per_row * rows.size()) * static_cast<double>(k) + first_run / 2;
}

class Solver {
 public:
  Solver(Rows& rows, const KMeansOptions& options, bool report_progress)
      : partition_(rows), options_(options), report_progress_(report_progress) {
    fit_.model.metric = latest_.metric = options.metric;
    fit_.sse = HUGE_VAL;
  }

  /// Runs Lloyd's iterations, and keeps the result if it is the best so far.
  void run_from(Centers centers) {
    latest_.centers = std::move(centers);
    LloydRun run = iterate(latest_.centers);
    if (run.sse >= fit_.sse) return;
    keep(run);
    fit_.summary.iterations = run.iterations();
    fit_.summary.objective_history = std::move(run.history);
  }

  void refine_best(double budget, Random& random) {
    Centers& centers = latest_.centers = std::exchange(fit_.model.centers, {});
    refining_ = true;
    const std::vector<double> gains = refine(partition_, centers, budget, random, report_progress_);
    if (gains.empty()) {
      fit_.model.centers = std::move(centers);
      return;
    }
    const LloydRun run = iterate(centers);
    keep(run);
    std::vector<double>& history = fit_.summary.objective_history;
    history.insert(history.end(), gains.begin(), gains.end());
    history.back() = run.sse;
    fit_.summary.improvements = std::ssize(gains);
  }

  /// Null while the first start is being made.
  const KMeansModel* best_so_far() const {
    if (fit_.sse < HUGE_VAL && !refining_) return &fit_.model;
    return latest_.centers.size() > 0 ? &latest_ : nullptr;
  }

  KMeansFit take() && { return std::move(fit_); }

 private:
  LloydRun iterate(Centers& centers) {
    return run_lloyd(partition_, centers, {options_.max_iter, options_.tol}, report_progress_);
  }

  void keep(const LloydRun& run) {
    fit_.model.centers = std::move(latest_.centers);
    fit_.labels = partition_.labels();
    fit_.sse = run.sse;
    fit_.summary.stop_reason = run.converged ? StopReason::converged : StopReason::iteration_limit;
    fit_.summary.relocations += run.relocations;
    fit_.summary.method = partition_.rows().method_name();
  }

  Partition partition_;
  const KMeansOptions& options_;
  bool report_progress_;
  KMeansFit fit_;
  KMeansModel latest_;  ///< what is being iterated or refined
  bool refining_ = false;
};

}  // namespace

void check_options(const KMeansOptions& options, Index rows) {
  check_cluster_count(options.n_clusters, rows);
  check_run_limits(options.n_init, options.max_iter, options.tol);
  const double effort = options.effort.value_or(1);
  require<ParameterError>(effort >= 0 && effort <= kMaxEffort, "effort is {}; expected 0 to {}",
                          effort, kMaxEffort);
}

Index expected_passes(const KMeansOptions& options) {
  constexpr Index kUsualIterations = 30;
  if (options.n_clusters == 1) return 1;
  return std::min<Index>(options.max_iter + Index{1}, kUsualIterations) * options.n_init +
         (effort_of(options) > 0 ? 2 * kUsualIterations : 0);
}

KMeansFit solve(Rows& rows, const KMeansOptions& options, bool report_progress) {
  const Index k = options.n_clusters;
  const double effort = effort_of(options);
  std::optional<Centers> given;
  if (options.initial_centers) given = checked_start(*options.initial_centers, k, rows);
  Solver solver(rows, options, report_progress);

  if (rows.cols() == 1 && effort > 0 && options.metric == KMeansMetric::euclidean) {
    constexpr double kExactBudget = 4e8;
    if (const auto optimal = optimal_centers_1d(rows, k, effort * kExactBudget)) {
      solver.run_from(checked_start(*optimal, k, rows));
      KMeansFit fit = std::move(solver).take();
      fit.summary.optimal = true;
      return fit;
    }
  }

  const double work_before = rows.work();
  const int n_starts = given ? 1 : options.n_init;
  Random random(options.seed);
  const auto search = [&] {
    for (int start = 0; start < n_starts; ++start) {
      solver.run_from(given ? *given : seed_centers(rows, k, options.init, random));
    }
    const double first_run = (rows.work() - work_before) / n_starts;
    if (effort > 0) solver.refine_best(effort * refinement_budget(rows, k, first_run), random);
  };
  keeping_best(search, [&] { return solver.best_so_far(); });
  return std::move(solver).take();
}

}  // namespace covey::kmeans
