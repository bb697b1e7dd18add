#include "covey/bisecting.h"

#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "kmeans/checks.h"
#include "kmeans/lloyd.h"
#include "kmeans/solve.h"
#include "kmeans/two_means.h"

namespace covey {
namespace {

using namespace kmeans;

/// Grows the tree. A leaf's trial split is computed at most once, and only when it could matter.
class Bisector {
 public:
  Bisector(Rows& rows, const BisectingOptions& options) : rows_(rows), options_(options) {
    Cluster all;
    all.members.resize(rows.size());
    std::iota(all.members.begin(), all.members.end(), 0);
    Partition partition(rows);
    const Index first = 0;
    partition.adopt(std::vector<Label>(rows.size()), rows.copy_rows({&first, 1}));
    all.center.assign(partition.best_centers().row(0), partition.best_centers().row(1));
    all.weight = partition.weight(0);
    all.sse = partition.scatter(0);
    add_leaf(std::move(all));
  }

  /// Returns false if no leaf can be split.
  bool split_once() {
    while (!leaves_.empty()) {
      Leaf& top = *std::ranges::max_element(leaves_, {}, &Leaf::priority);
      if (top.priority < 0) return false;
      if (top.split) {
        commit(top);
        return true;
      }
      try_splits(top);
    }
    return false;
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
    Index node;
    std::vector<Index> members;
    /// Negative if the leaf cannot be split. Under `best_split` it is the SSE until the trial is
    /// made, since no split gains more than that, and the gain afterwards.
    double priority;
    std::optional<Split> split;
  };

  Leaf make_leaf(Cluster cluster) {
    nodes_.push_back({.weight = cluster.weight, .sse = cluster.sse});
    node_centers_.insert(node_centers_.end(), cluster.center.begin(), cluster.center.end());
    const bool by_size = options_.strategy == BisectingStrategy::largest_cluster;
    const double priority = cluster.sse == 0 ? -1 : by_size ? cluster.weight : cluster.sse;
    return {std::ssize(nodes_) - 1, std::move(cluster.members), priority, std::nullopt};
  }
  void add_leaf(Cluster cluster) { leaves_.push_back(make_leaf(std::move(cluster))); }

  /// Makes the trial for `top`, and alongside it those of leaves that are sure to need theirs.
  void try_splits(Leaf& top) {
    std::vector<Leaf*> due = {&top};
    if (options_.strategy == BisectingStrategy::best_split) {
      double best_gain = 0;
      for (const Leaf& leaf : leaves_) {
        if (leaf.split) best_gain = std::max(best_gain, leaf.priority);
      }
      for (Leaf& leaf : leaves_) {
        if (&leaf != &top && !leaf.split && leaf.priority > best_gain) due.push_back(&leaf);
      }
    }
    rows_.executor().for_each(std::ssize(due), [&](Index i) {
      Leaf& leaf = *due[i];
      leaf.split = two_means(rows_, leaf.members, options_, leaf.node);
      if (!leaf.split) {
        leaf.priority = -1;
      } else if (options_.strategy == BisectingStrategy::best_split) {
        leaf.priority = std::max(0.0, nodes_[leaf.node].sse - leaf.split->sse());
      }
    });
  }

  void commit(Leaf& leaf) {
    Split split = std::move(*leaf.split);
    const double before =
        summary_.objective_history.empty() ? nodes_[0].sse : summary_.objective_history.back();
    summary_.objective_history.push_back(std::max(0.0, before - nodes_[leaf.node].sse) +
                                         split.sse());
    ++summary_.iterations;
    if (!split.converged) summary_.stop_reason = StopReason::iteration_limit;
    summary_.method = std::move(split.method);
    nodes_[leaf.node].left = std::ssize(nodes_);
    nodes_[leaf.node].right = std::ssize(nodes_) + 1;
    leaf = make_leaf(std::move(split.halves[0]));
    add_leaf(std::move(split.halves[1]));
  }

  Rows& rows_;
  const BisectingOptions& options_;
  std::vector<Leaf> leaves_;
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
