#include <algorithm>
#include <optional>

#include "hierarchy/centers.h"
#include "hierarchy/merge_loops.h"

namespace covey {
namespace {

constexpr kernels::Search kWeighted{kernels::Goal::weighted};

/// The live clusters' centres in a tree, which is built anew as they thin out.
class CenterTree final : public Clusters {
 public:
  /// With `hides_newest`, searches pass over the last union, whose own search covers its pairs.
  /// Otherwise a cluster that grows row by row would send all the others searching at each merge.
  CenterTree(Centers centers, bool hides_newest, const Executor& executor)
      : centers_(std::move(centers)),
        hides_newest_(hides_newest),
        executor_(executor),
        n_live_(centers_.points().rows()),
        places_(n_live_) {
    build(all_ids(n_live_));
  }

  bool scans() const { return tree_->scans(); }

  void find_nearest(std::span<Edge> edges) override {
    // A pass pays for every vacant place, and a descent only for looser boxes.
    const double least_occupancy = tree_->scans() ? 0.9 : 0.5;
    if (static_cast<double>(n_live_) < least_occupancy * static_cast<double>(tree_->ids().size())) {
      std::vector<Id> live(tree_->ids().begin(), tree_->ids().end());
      std::erase_if(live, [&](Id id) { return places_[id] < 0; });
      build(std::move(live));
    }
    if (std::ssize(edges) > tree_->probes_per_block()) {
      sort_by_place(edges);
    } else if (tree_->scans()) {
      return scan_in_parts(edges);
    }
    executor_.for_blocks(std::ssize(edges), tree_->probes_per_block(), [&](Range range) {
      const std::span<Edge> block = edges.subspan(range.begin, range.size());
      tree_->search(kWeighted, probes_for(block));
      for (Edge& edge : block) edge.b = edge.b < 0 ? edge.a : tree_->ids()[edge.b];
    });
  }

  Id merge(const Edge& edge) override {
    // The larger one moves less, so it stretches its boxes less.
    const bool keep_a = centers_.size(edge.a) >= centers_.size(edge.b);
    const Id kept = keep_a ? edge.a : edge.b;
    const Id gone = keep_a ? edge.b : edge.a;
    centers_.absorb(kept, gone);
    tree_->remove(std::exchange(places_[gone], -1));
    if (hides_newest_) {
      if (hidden_ >= 0 && hidden_ != kept && hidden_ != gone) show(hidden_);
      hidden_ = kept;
      tree_->remove(places_[kept]);
    } else {
      show(kept);
    }
    --n_live_;
    return kept;
  }

 private:
  void show(Id id) { tree_->move(places_[id], centers_.points().row(id), centers_.tag(id)); }

  void build(std::vector<Id> ids) {
    tree_.emplace(centers_.points(), std::move(ids), kernels::Norm::squared, executor_);
    const std::span<const Id> order = tree_->ids();
    for (Id place = 0; place < std::ssize(order); ++place) places_[order[place]] = place;
    tree_->set_tags(
        kWeighted.goal, [&](Index place) { return centers_.tag(order[place]); }, executor_);
    if (hidden_ >= 0) tree_->remove(places_[hidden_]);
  }

  /// So that one probe finds in cache the leaves that the last one read.
  void sort_by_place(std::span<Edge> edges) const {
    if (std::ssize(edges) * 64 < n_live_) return;
    std::vector<std::uint8_t> asked(tree_->ids().size());
    for (const Edge& edge : edges) asked[places_[edge.a]] = 1;
    for (Index place = 0, next = 0; next < std::ssize(edges); next += asked[place++]) {
      edges[next].a = tree_->ids()[place];
    }
  }

  std::vector<kernels::Probe> probes_for(std::span<Edge> edges) const {
    std::vector<kernels::Probe> probes;
    probes.reserve(edges.size());
    for (Edge& edge : edges) {
      edge = {edge.a, -1, kNoLimit};
      probes.push_back({centers_.points().row(edge.a), &edge.length, &edge.b, places_[edge.a],
                        centers_.tag(edge.a)});
    }
    return probes;
  }

  /// With few probes, the threads share out the leaves instead.
  void scan_in_parts(std::span<Edge> edges) const {
    const Index leaves_per_part = rows_per_block(centers_.points().cols() * kernels::kLeafSize);
    const Index n_parts =
        std::min<Index>(executor_.n_threads(), divide_up(tree_->n_leaves(), leaves_per_part));
    std::vector<std::vector<Edge>> parts(n_parts);
    executor_.for_each(n_parts, [&](Index part) {
      parts[part].assign(edges.begin(), edges.end());
      const Range leaves{tree_->n_leaves() * part / n_parts,
                         tree_->n_leaves() * (part + 1) / n_parts};
      tree_->scan(kWeighted, probes_for(parts[part]), leaves);
    });
    for (std::size_t i = 0; i < edges.size(); ++i) {
      std::pair<double, Id> best{kNoLimit, 0};
      for (const std::vector<Edge>& part : parts) {
        const Edge& found = part[i];
        if (found.b >= 0) best = std::min(best, {found.length, tree_->ids()[found.b] ^ found.a});
      }
      edges[i] = {edges[i].a, best.second ^ edges[i].a, best.first};
    }
  }

  Centers centers_;
  bool hides_newest_;
  Id hidden_ = -1;
  const Executor& executor_;
  Index n_live_;
  std::vector<Id> places_;  ///< -1 for a cluster that is gone
  std::optional<PointTree> tree_;
};

}  // namespace

Steps merge_centers(Points centers, std::vector<double> sizes, Linkage linkage,
                    const Executor& executor, HierarchySummary& summary) {
  const Index n_points = centers.rows();
  CenterTree clusters({std::move(centers), std::move(sizes), linkage}, !is_reducible(linkage),
                      executor);
  summary.method = is_reducible(linkage) ? "mutual pairs" : "closest pairs";
  summary.method += clusters.scans() ? " by scans" : " in a k-d tree";
  if (!is_reducible(linkage)) return merge_closest_pairs(clusters, n_points, executor);
  Steps steps = merge_mutual_pairs(clusters, n_points, executor);
  order_steps(steps, linkage);
  return steps;
}

}  // namespace covey
