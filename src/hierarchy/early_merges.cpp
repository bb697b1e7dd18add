#include "hierarchy/early_merges.h"

#include <algorithm>
#include <cmath>

#include "hierarchy/merge_loops.h"
#include "kernels/distance_rows.h"

namespace covey {
namespace {

/// Longer lists prove more merges. In a tree they cost more to find, and in a scan hardly so.
constexpr Index kListLength = 16;
constexpr Index kScanListLength = 28;
/// Without a useful tree the lists take a pass over all pairs, which beyond this width
/// costs more than the rounds that it saves.
constexpr Index kMostScannedColumns = 256;

/// Points are known by their places in the tree, and a cluster by one of its points.
class ListedClusters final : public Clusters {
 public:
  ListedClusters(const Points& points, const PointTree& tree, const Space& space,
                 std::span<const double> sizes, Linkage linkage, const Executor& executor)
      : points_(points),
        ids_(tree.ids()),
        space_(space),
        tree_(tree),
        linkage_(linkage),
        executor_(executor),
        savings_(executor) {
    for (Id place = 0; place < points.rows(); ++place) {
      members_.push_back({.cluster = place, .size = sizes[ids_[place]]});
    }
  }

  Steps merge_while_sure() {
    lists_ = neighbors_by_place(tree_, points_, tree_.scans() ? kScanListLength : kListLength,
                                executor_);
    for (double& value : lists_.distances.values()) value = distance(value);
    return merge_mutual_pairs(*this, points_.rows(), executor_);
  }

  PointGroups groups(Steps steps) const {
    for (Edge& step : steps) step = {ids_[step.a], ids_[step.b], step.length};
    PointGroups groups{std::move(steps), {}, {}, {0}, {}, {}};
    for (Id cluster = 0; cluster < points_.rows(); ++cluster) {
      if (members_[cluster].cluster != cluster) continue;
      for (Id i = cluster; i >= 0; i = members_[i].next) {
        groups.points.push_back(ids_[i]);
        groups.shares.push_back(members_[i].share);
      }
      groups.names.push_back(ids_[cluster]);
      groups.sizes.push_back(members_[cluster].size);
      groups.starts.push_back(static_cast<Id>(groups.points.size()));
    }
    return groups;
  }

  void find_nearest(std::span<Edge> edges) override {
    executor_.for_blocks(std::ssize(edges), 64, [&](Range range) {
      std::vector<Edge> candidates;
      for (Edge& edge : edges.subspan(range.begin, range.size())) {
        edge = nearest_to(edge.a, candidates);
      }
    });
  }

  Id merge(const Edge& edge) override {
    const double size = members_[edge.a].size + members_[edge.b].size;
    for (const Id part : {edge.a, edge.b}) {
      const double share = linkage_ == Linkage::weighted ? 0.5 : members_[part].size / size;
      for (Id i = part; i >= 0; i = members_[i].next) {
        members_[i].share *= share;
        members_[i].cluster = edge.a;
      }
    }
    Id last = edge.a;
    while (members_[last].next >= 0) last = members_[last].next;
    members_[last].next = edge.b;
    members_[edge.a].size = size;
    return edge.a;
  }

 private:
  struct Member {
    Id cluster = 0;
    Id next = -1;
    double share = 1;
    double size = 0;  ///< of the cluster that this point names
  };

  double distance(double norm) const { return space_.rooted() ? std::sqrt(norm) : norm; }

  // A point is at least as far from those outside its list as from the last in it. That bounds the
  // mean distance, and so the largest too, to every other cluster.
  Edge nearest_to(Id cluster, std::vector<Edge>& candidates) {
    std::vector<double>& savings = savings_.local(points_.rows());
    const Index count = lists_.rows.cols();
    candidates.clear();
    double mean_reach = 0;
    double longest_reach = 0;
    for (Id i = cluster; i >= 0; i = members_[i].next) {
      const double reach = lists_.distances(i, count - 1);
      mean_reach += members_[i].share * reach;
      longest_reach = std::max(longest_reach, reach);
      for (Index at = 0; at < count; ++at) {
        const Member& other = members_[lists_.rows(i, at)];
        if (savings[other.cluster] == 0) candidates.push_back({cluster, other.cluster});
        // The smallest addend marks the cluster as seen.
        savings[other.cluster] +=
            members_[i].share * other.share * (reach - lists_.distances(i, at)) +
            std::numeric_limits<double>::min();
      }
    }
    for (Edge& edge : candidates) {
      const double bound = mean_reach - std::exchange(savings[edge.b], 0);
      edge.length = edge.b == cluster ? kNoLimit : bound;
    }
    Edge best{cluster, -1, linkage_ == Linkage::complete ? longest_reach : mean_reach};
    std::iter_swap(candidates.begin(), std::ranges::min_element(candidates, {}, &Edge::length));
    for (const Edge& edge : candidates) {
      if (edge.length > best.length) continue;
      const double length = between(cluster, edge.b);
      if (length < best.length ||
          (length == best.length && (best.b < 0 || (edge.b ^ cluster) < (best.b ^ cluster)))) {
        best = {cluster, edge.b, length};
      }
    }
    return best;
  }

  double between(Id a, Id b) const {
    double total = 0;
    for (Id i = std::min(a, b); i >= 0; i = members_[i].next) {
      for (Id j = std::max(a, b); j >= 0; j = members_[j].next) {
        const double gap = distance(
            norm_of_gap(space_.norm(), points_.row(ids_[i]), points_.row(ids_[j]), points_.cols()));
        total = linkage_ == Linkage::complete ? std::max(total, gap)
                                              : total + members_[i].share * members_[j].share * gap;
      }
    }
    return total;
  }

  const Points& points_;
  std::span<const Id> ids_;
  const Space& space_;
  const PointTree& tree_;
  Linkage linkage_;
  const Executor& executor_;
  std::vector<Member> members_;
  Neighbors lists_;
  PerWorker<std::vector<double>> savings_;
};

}  // namespace

PointGroups merge_early(const Points& points, const Space& space, std::span<const double> sizes,
                        Linkage linkage, const Executor& executor) {
  const PointTree tree(points, all_ids(points.rows()), space.norm(), executor);
  ListedClusters clusters(points, tree, space, sizes, linkage, executor);
  const bool pays = !tree.scans() || points.cols() <= kMostScannedColumns;
  return clusters.groups(pays ? clusters.merge_while_sure() : Steps{});
}

GroupDistances::GroupDistances(const Points& points, const PointGroups& groups, const Space& space,
                               Linkage linkage, const Executor& executor)
    : points_(points),
      groups_(groups),
      packed_(points, groups.points, space.norm(), executor),
      rooted_(space.rooted()),
      largest_(linkage == Linkage::complete),
      scratch_(executor) {
  for (Id group = 0; group < std::ssize(groups.names); ++group) {
    group_of_.resize(groups.starts[group + 1], group);
  }
}

void GroupDistances::fill(Range range, FunctionRef<double*(Index)> row_of) {
  std::vector<kernels::DistanceRow> rows;
  if (groups_.steps.empty()) {
    for (Index i = range.begin; i < range.end; ++i) {
      rows.push_back({points_.row(groups_.points[i]), row_of(i), i});
    }
    return kernels::fill_distances(packed_.leaves(), rows, rooted_);
  }
  constexpr Index kBatch = 8;
  Matrix<double>& scratch = scratch_.local(kBatch + 1, points_.rows());
  double* by_point = scratch.row(kBatch);
  const Index end = groups_.starts[range.end];
  for (Index first = groups_.starts[range.begin]; first < end; first += kBatch) {
    rows.clear();
    for (Index at = first; at < std::min(end, first + kBatch); ++at) {
      rows.push_back({points_.row(groups_.points[at]), scratch.row(at - first),
                      groups_.starts[group_of_[at]]});
    }
    kernels::fill_distances(packed_.leaves(), rows, rooted_);
    for (Index at = first; at < first + std::ssize(rows); ++at) {
      const Id group = group_of_[at];
      const Index count = groups_.starts[group];
      if (at == count) std::fill_n(by_point, count, 0.0);
      fold_points(scratch.row(at - first), groups_.shares[at], count, by_point);
      if (at + 1 == groups_.starts[group + 1]) fold_groups(by_point, group, row_of(group));
    }
  }
}

void GroupDistances::fold_points(const double* from, double share, Index count,
                                 double* into) const {
  if (largest_) {
    for (Index j = 0; j < count; ++j) into[j] = std::max(into[j], from[j]);
  } else {
    for (Index j = 0; j < count; ++j) into[j] += share * from[j];
  }
}

void GroupDistances::fold_groups(const double* by_point, Index n_groups, double* into) const {
  std::fill_n(into, n_groups, 0.0);
  for (Index j = 0; j < groups_.starts[n_groups]; ++j) {
    double& total = into[group_of_[j]];
    total = largest_ ? std::max(total, by_point[j]) : total + groups_.shares[j] * by_point[j];
  }
}

}  // namespace covey
