#include "covey/bisecting.h"

#include <numeric>
#include <queue>

#include "core/memory.h"
#include "kmeans/checks.h"
#include "kmeans/partition.h"
#include "kmeans/solve.h"
#include "kmeans/two_means.h"

namespace covey {
namespace {

using namespace kmeans;

/// Grows the tree. A leaf's trial split is computed at most once, and only when it could matter.
class Bisector {
 public:
  Bisector(Rows& rows, const BisectingOptions& options) : rows_(rows), options_(options) {
    node_centers_ = large_room<double>((2 * options.n_clusters - 1) * rows.cols());
    Cluster all;
    all.members.resize(rows.size());
    std::iota(all.members.begin(), all.members.end(), 0);
    Partition partition(rows);
    const Index first = 0;
    partition.adopt(std::vector<Label>(rows.size()), rows.copy_rows({&first, 1}));
    all.center.assign(partition.best_centers().row(0), partition.best_centers().row(1));
    all.weight = partition.weight(0);
    all.sse = partition.scatter(0);
    set_leaf(0, std::move(all));
  }

  /// Returns false if no leaf can be split.
  bool split_once() {
    while (try_due_splits()) {
    }
    if (tried_.empty()) return false;
    const Index best = tried_.top().second;
    tried_.pop();
    commit(best);
    return true;
  }

  void finish(BisectingFit& fit) {
    const Index cols = rows_.cols();
    fit.labels.resize(rows_.size());
    Centers& centers = fit.model.flat.centers = Centers(options_.n_clusters, cols);
    for (Label c = 0; c < options_.n_clusters; ++c) {
      // Clusters that could not be made share the first centre, and have no rows.
      const Leaf& leaf = leaves_[c < std::ssize(leaves_) ? c : 0];
      std::copy_n(&node_centers_[leaf.node * cols], cols, centers.row(c));
      if (c >= std::ssize(leaves_)) continue;
      nodes_[leaf.node].label = c;
      for (const Index i : leaf.members) fit.labels[i] = c;
    }
    fit.model.node_centers = Centers(std::ssize(nodes_), cols, std::move(node_centers_));
    fit.model.nodes = std::move(nodes_);
    fit.summary = std::move(summary_);
  }

 private:
  struct Leaf {
    Index node = 0;
    std::vector<Index> members;
    std::optional<Split> split;
  };
  /// Priorities, each with a place in `leaves_`.
  using Queue = std::priority_queue<std::pair<double, Index>>;

  void set_leaf(Index place, Cluster cluster) {
    nodes_.push_back({.weight = cluster.weight, .sse = cluster.sse});
    node_centers_.insert(node_centers_.end(), cluster.center.begin(), cluster.center.end());
    if (place == std::ssize(leaves_)) leaves_.emplace_back();
    leaves_[place] = {std::ssize(nodes_) - 1, std::move(cluster.members), std::nullopt};
    const bool by_size = options_.strategy == BisectingStrategy::largest_cluster;
    if (cluster.sse > 0) untried_.emplace(by_size ? cluster.weight : cluster.sse, place);
  }

  /// Makes the trials that could beat the best one so far, and returns whether there were any. No
  /// split gains more than its cluster's SSE, so under `best_split` that stands in for the gain.
  bool try_due_splits() {
    const bool by_gain = options_.strategy == BisectingStrategy::best_split;
    std::vector<std::pair<double, Index>> due;
    while (!untried_.empty() && (tried_.empty() || untried_.top() > tried_.top()) &&
           (by_gain || due.empty())) {
      due.push_back(untried_.top());
      untried_.pop();
    }
    // One block runs on the calling thread, where a start of the caller's own must.
    const Index count = std::ssize(due);
    rows_.executor().for_blocks(count, options_.start ? count + 1 : 1, [&](Range trials) {
      for (Index i = trials.begin; i < trials.end; ++i) {
        Leaf& leaf = leaves_[due[i].second];
        leaf.split = two_means(rows_, leaf.members, options_, leaf.node);
      }
    });
    for (const auto& [priority, place] : due) {
      const std::optional<Split>& split = leaves_[place].split;
      if (split) tried_.emplace(by_gain ? priority - split->sse() : priority, place);
    }
    return !due.empty();
  }

  void commit(Index place) {
    Split split = std::move(*leaves_[place].split);
    BisectingNode& parent = nodes_[leaves_[place].node];
    std::vector<double>& history = summary_.objective_history;
    const double before = history.empty() ? parent.sse : history.back();
    history.push_back(std::max(0.0, before - parent.sse) + split.sse());
    ++summary_.iterations;
    if (!split.converged) summary_.stop_reason = StopReason::iteration_limit;
    summary_.method = std::move(split.method);
    parent.left = std::ssize(nodes_);
    parent.right = parent.left + 1;
    set_leaf(place, std::move(split.halves[0]));
    set_leaf(std::ssize(leaves_), std::move(split.halves[1]));
  }

  Rows& rows_;
  const BisectingOptions& options_;
  std::vector<Leaf> leaves_;
  Queue untried_;
  Queue tried_;
  std::vector<BisectingNode> nodes_;
  std::vector<double> node_centers_;
  KMeansSummary summary_;
};

}  // namespace

BisectingFit fit_bisecting(const DataView& data, const BisectingOptions& options, Weights weights,
                           const Execution& execution) {
  check_cluster_count(options.n_clusters, data.rows());
  check_run_limits(options.n_init, options.max_iter, options.tol);
  const Executor executor(execution);
  KMeansOptions flat{.n_clusters = options.n_clusters,
                     .metric = options.metric,
                     .max_iter = options.max_iter,
                     .tol = options.tol,
                     .effort = 1,
                     .seed = options.seed};
  const auto rows = make_rows(data, weights, options.metric, {expected_passes(flat)}, executor);
  BisectingFit fit;
  {
    Bisector bisector(*rows, options);
    for (Index k = 1; k < options.n_clusters && bisector.split_once(); ++k) {
      executor.report({"splitting", k, options.n_clusters});
    }
    bisector.finish(fit);
  }
  fit.model.flat.metric = options.metric;
  if (options.refine) {
    flat.initial_centers = std::move(fit.model.flat.centers);
    KMeansFit refined = solve(*rows, flat, true);
    fit.model.flat = std::move(refined.model);
    fit.model.refined = true;
    fit.labels = std::move(refined.labels);
    fit.summary = std::move(refined.summary);
  }
  finish_fit(*rows, fit.model.flat.centers, fit, fit.summary);
  return fit;
}

}  // namespace covey
