#include "covey/minibatch.h"

#include <cmath>
#include <numeric>

#include "core/require.h"
#include "kmeans/breathing.h"
#include "kmeans/checks.h"
#include "kmeans/cost.h"
#include "kmeans/lloyd.h"
#include "kmeans/seeding.h"
#include "kmeans/solve.h"

namespace covey {
namespace {

using namespace kmeans;

double effort_of(const MiniBatchOptions& options) {
  return options.effort.value_or(options.initial_centers ? 0 : 1);
}

KMeansOptions start_options(const MiniBatchOptions& options) {
  return {.n_clusters = options.n_clusters,
          .metric = options.metric,
          .init = options.init,
          .initial_centers = options.initial_centers,
          .n_init = options.n_init,
          .max_iter = 20,
          .tol = 1e-3,
          // The start has a small share of a fit's time.
          .effort = effort_of(options) / 4,
          .seed = options.seed};
}

void check_batch_options(const MiniBatchOptions& options) {
  check_run_limits(options.n_init, options.max_iter, options.tol);
  require<ParameterError>(options.batch_size >= 1, "batch_size is {}; expected at least 1",
                          options.batch_size);
  require<ParameterError>(options.init_size >= 0, "init_size is {}; expected at least 1",
                          options.init_size);
  require<ParameterError>(options.max_no_improvement.value_or(0) >= 0,
                          "max_no_improvement is {}; expected at least 0",
                          options.max_no_improvement.value_or(0));
  require<ParameterError>(options.reassignment_ratio >= 0,
                          "reassignment_ratio is {}; expected at least 0",
                          options.reassignment_ratio);
}

/// Draws rows with replacement, in proportion to their weights.
class Sampler {
 public:
  explicit Sampler(const Rows& rows) : rows_(rows), cumulative_(rows.weights().size()) {
    std::partial_sum(rows.weights().begin(), rows.weights().end(), cumulative_.begin());
  }

  double total_weight() const { return cumulative_.empty() ? rows_.size() : cumulative_.back(); }

  std::unique_ptr<Rows> draw(Index count, SearchPlan plan, Random& random) const {
    std::vector<Index> chosen(count);
    for (Index& i : chosen) {
      i = cumulative_.empty()
              ? random.below(rows_.size())
              : std::ranges::upper_bound(cumulative_, random.uniform() * total_weight()) -
                    cumulative_.begin();
    }
    std::unique_ptr<Rows> sample = rows_.subset(std::move(chosen), plan);
    sample->drop_weights();
    return sample;
  }

 private:
  const Rows& rows_;
  std::vector<double> cumulative_;
};

MiniBatchState start(Rows& all, const MiniBatchOptions& options, Random& random) {
  const Index k = options.n_clusters;
  const KMeansOptions runs = start_options(options);
  check_options(runs, all.size());
  MiniBatchState state{{{}, options.metric}, std::vector<double>(k)};
  if (options.initial_centers && runs.effort == 0) {
    state.model.centers = checked_start(*options.initial_centers, k, all);
    return state;
  }
  const Index wanted = options.init_size > 0 ? options.init_size : 3 * options.batch_size;
  const Index size = std::max(wanted, 3 * k);
  std::unique_ptr<Rows> sample;
  if (size < all.size()) sample = Sampler(all).draw(size, {expected_passes(runs)}, random);
  Rows& rows = sample ? *sample : all;
  if (runs.effort > 0) {
    KMeansFit fit = solve(rows, runs, false);
    state.model = std::move(fit.model);
    for (Index i = 0; i < rows.size(); ++i) state.weights[fit.labels[i]] += rows.weight(i);
    return state;
  }
  double best = HUGE_VAL;
  for (int attempt = 0; attempt < options.n_init; ++attempt) {
    Centers centers = seed_centers(rows, k, options.init, random);
    const double sse = options.n_init == 1 ? 0 : Partition(rows).assign(centers).sse;
    if (sse < best) state.model.centers = std::move(centers);
    best = std::min(best, sse);
  }
  return state;
}

/// Moves starved centres to rows of the batch, if the batch as a whole is then better served. A
/// small cluster that is far from the rest thus keeps its centre.
void reassign_starved(MiniBatchState& state, Partition& partition, double ratio, Random& random) {
  const double threshold = ratio * std::ranges::max(state.weights);
  std::vector<Index> starved;
  double lightest_kept = HUGE_VAL;
  for (Index c = 0; c < std::ssize(state.weights); ++c) {
    if (state.weights[c] < threshold) {
      starved.push_back(c);
    } else {
      lightest_kept = std::min(lightest_kept, state.weights[c]);
    }
  }
  Rows& rows = partition.rows();
  starved.resize(std::min<Index>(std::ssize(starved), rows.size() / 2));
  if (starved.empty() || lightest_kept == HUGE_VAL) return;
  Centers moved = state.model.centers;
  const std::vector<Index> targets = random_rows(rows, std::ssize(starved), random);
  for (Index s = 0; s < std::ssize(starved); ++s) rows.copy_row(targets[s], moved.row(starved[s]));
  const Centers& centers = state.model.centers;
  const double before = partition.assign(centers).sse;
  const double gain = before - partition.assign(moved).sse;
  // The batch may hold none of a small cluster's rows, so its loss is taken from its record.
  double loss = 0;
  double batch_weight = 0;
  for (Index c = 0; c < centers.rows(); ++c) batch_weight += partition.weight(c);
  for (const Index c : starved) {
    const double* neighbor = centers.row(nearest_other(centers, c));
    loss += state.weights[c] * kernels::squared_distance(centers.row(c), neighbor, centers.cols());
  }
  if (gain / batch_weight <= loss / std::reduce(state.weights.begin(), state.weights.end())) return;
  state.model.centers = std::move(moved);
  for (const Index c : starved) state.weights[c] = lightest_kept;
}

struct BatchResult {
  double sse;
  /// These two are found only for a tolerance.
  double shift;
  double mean_variance;
};

/// Adds each row to its centre's running mean. That takes fewer passes over the centres than going
/// by the batch's own means, but does not give what a tolerance needs.
BatchResult add_rows(MiniBatchState& state, Rows& batch) {
  Centers& centers = state.model.centers;
  std::vector<TwoNearest> nearest(batch.size());
  batch.two_nearest(centers, [&](Range range, const TwoNearest* found) {
    std::copy_n(found, range.size(), &nearest[range.begin]);
  });
  double sse = 0;
  std::vector<std::vector<Index>> members(centers.rows());
  for (Index i = 0; i < batch.size(); ++i) {
    if (batch.weight(i) == 0) continue;
    sse += batch.weight(i) * nearest[i].first_distance;
    members[nearest[i].first].push_back(i);
  }
  const auto means = batch.moving_means(std::move(centers), state.weights);
  const Index k = std::ssize(members);
  const Index task = cost::task_size(batch.exact_cost() * batch.size() / k);
  batch.executor().for_blocks(k, task, [&](Range clusters) {
    for (Label c = clusters.begin; c < clusters.end; ++c) {
      for (const Index i : members[c]) means->add(i, batch.weight(i), c);
      state.weights[c] = means->weight(c);
    }
  });
  centers = std::move(*means).take();
  for (Index c = 0; c < k; ++c) {
    if (!members[c].empty()) follow_rule(batch.center_rule(), {centers.row(c), centers.row(c + 1)});
  }
  return {sse, 0, 0};
}

BatchResult add_means(MiniBatchState& state, Partition& partition,
                      const MiniBatchOptions& options) {
  Centers& centers = state.model.centers;
  const Rows& batch = partition.rows();
  BatchResult result{partition.assign(centers).sse, 0,
                     options.tol > 0 ? partition.mean_variance() : 0};
  const Index cols = centers.cols();
  const auto blend = [&](Range clusters) {
    std::vector<double> old;
    double shift = 0;
    for (Index c = clusters.begin; c < clusters.end; ++c) {
      if (partition.count(c) == 0) continue;
      const double share = partition.weight(c) / (state.weights[c] += partition.weight(c));
      const double* mean = partition.best_centers().row(c);
      double* center = centers.row(c);
      if (options.tol > 0) old.assign(center, center + cols);
      for (Index j = 0; j < cols; ++j) center[j] += share * (mean[j] - center[j]);
      follow_rule(batch.center_rule(), {center, center + cols});
      if (options.tol > 0) shift += kernels::squared_distance(old.data(), center, cols);
    }
    return shift;
  };
  result.shift = batch.executor().sum_blocks(centers.rows(),
                                             cost::task_size(cost::exact_pair(cols) / 2), blend);
  return result;
}

BatchResult learn(MiniBatchState& state, Partition& partition, const MiniBatchOptions& options,
                  Random& random) {
  Rows& batch = partition.rows();
  const BatchResult result = batch.are_mostly_zero() && options.tol == 0
                                 ? add_rows(state, batch)
                                 : add_means(state, partition, options);
  // Often enough that each cluster has had its chance of some rows.
  const Index period = divide_up(10 * state.model.centers.rows(), batch.size());
  if (++state.steps % period == 0) {
    reassign_starved(state, partition, options.reassignment_ratio, random);
  }
  return result;
}

}  // namespace

MiniBatchFit fit_minibatch(const DataView& data, const MiniBatchOptions& options, Weights weights,
                           const Execution& execution) {
  check_batch_options(options);
  const Executor executor(execution);
  const auto rows = make_rows(data, weights, options.metric, {}, executor);
  if (!options.compute_labels) rows->check_values();
  Random random(options.seed, 1);
  MiniBatchFit fit;
  fit.state = start(*rows, options, random);
  KMeansSummary& summary = fit.summary;

  const Sampler sampler(*rows);
  const Index batch_size = std::min(options.batch_size, rows->size());
  const Index most_steps = options.max_iter * rows->size() / batch_size;
  const double smoothing = std::min(1.0, 2.0 * batch_size / static_cast<double>(rows->size() + 1));
  double smoothed = 0;
  double lowest = HUGE_VAL;
  int stalled = 0;
  Partition partition(*rows);
  summary.stop_reason = StopReason::iteration_limit;
  while (fit.state.steps < most_steps && !summary.converged()) {
    executor.report({"learning from batches", fit.state.steps, most_steps});
    const auto drawn = sampler.draw(batch_size, {}, random);
    partition.move_to(*drawn);
    const BatchResult batch = learn(fit.state, partition, options, random);
    const double estimate = batch.sse / static_cast<double>(batch_size) * sampler.total_weight();
    // The first batch measures only the start.
    smoothed = fit.state.steps <= 2 ? estimate : smoothed + smoothing * (estimate - smoothed);
    summary.iterations = static_cast<int>(divide_up(fit.state.steps * batch_size, rows->size()));
    summary.objective_history.resize(summary.iterations);
    summary.objective_history.back() = smoothed;
    if (fit.state.steps == 1) continue;
    stalled = smoothed < lowest ? 0 : stalled + 1;
    lowest = std::min(lowest, smoothed);
    const bool still = options.tol > 0 && batch.shift <= options.tol * batch.mean_variance;
    if (still || (options.max_no_improvement && stalled >= *options.max_no_improvement)) {
      summary.stop_reason = StopReason::converged;
    }
  }

  fit.sse = smoothed;
  executor.describe(summary);
  Centers& centers = fit.state.model.centers;
  const double effort = effort_of(options);
  if (effort > 0) {
    // Exact updates take out the noise that the batches have left: one, and more where they are
    // cheap.
    const double budget = 2 * effort * static_cast<double>(rows->size() * options.n_clusters);
    partition.move_to(*rows);
    run_lloyd(partition, centers, {.shift_tolerance = 1e-4, .deadline = rows->work() + budget});
    if (options.compute_labels) fit.labels = std::move(partition).take_labels();
  } else if (options.compute_labels) {
    fit.labels.resize(rows->size());
    rows->assign(centers, fit.labels.data(), nullptr);
  }
  summary.method = rows->method_name();
  if (options.compute_labels) finish_fit(*rows, centers, fit, summary);
  return fit;
}

MiniBatchState partial_fit(MiniBatchState state, const DataView& batch,
                           const MiniBatchOptions& options, Weights weights,
                           const Execution& execution) {
  check_batch_options(options);
  const bool started = state.model.centers.size() > 0;
  if (started) {
    check_model(state.model, batch);
    require<ParameterError>(std::ssize(state.weights) == state.model.centers.rows(),
                            "the state has {} weights for {} centres", state.weights.size(),
                            state.model.centers.rows());
  }
  const Executor executor(execution);
  const auto rows = make_rows(batch, weights, started ? state.model.metric : options.metric, {},
                              executor, state.model.centers);
  Random random(options.seed, 1 + state.steps);
  if (!started) state = start(*rows, options, random);
  Partition partition(*rows);
  learn(state, partition, options, random);
  return state;
}

}  // namespace covey
