// Boruvka's algorithm: in each round every component takes its shortest edge to another.
#include <algorithm>
#include <atomic>
#include <bit>

#include "neighbors/disjoint_sets.h"
#include "neighbors/search.h"

namespace covey {
namespace {

/// Lists this long settle the first rounds, where components are many, without another search.
constexpr Index kListLength = 4;
/// A pass over all the points costs the same whatever it collects, so it collects more.
constexpr Index kScanListLength = 16;

void lower(double& shared, double value) {
  const std::atomic_ref<double> bound(shared);
  double seen = bound.load(std::memory_order_relaxed);
  while (value < seen && !bound.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

/// Points are known by their places in the tree.
class Boruvka {
 public:
  Boruvka(PointTree& tree, const Points& points, const Executor& executor)
      : tree_(tree),
        points_(points),
        executor_(executor),
        size_(std::ssize(tree.ids())),
        sets_(size_),
        components_(size_),
        targets_(size_, -1),
        lengths_(size_, 0.0) {}

  void connect_groups(std::span<const Label> groups) {
    std::vector<Id> first(size_, -1);
    for (Id place = 0; place < size_; ++place) {
      Id& member = first[groups[tree_.ids()[place]]];
      if (member < 0) member = place;
      sets_.join(member, place);
    }
  }

  void list_neighbors() {
    const Index count = std::min(tree_.scans() ? kScanListLength : kListLength, size_ - 1);
    lists_ = neighbors_by_place(tree_, points_, count, executor_);
  }

  std::vector<Edge> run() {
    std::vector<Edge> edges;
    edges.reserve(sets_.count() - 1);
    while (sets_.count() > 1) {
      executor_.report({"merging", size_ - sets_.count(), size_ - 1});
      number_components();
      const std::vector<Id> unsettled = use_known_edges();
      search(unsettled);
      join_components(edges);
    }
    return edges;
  }

 private:
  void number_components() {
    components_ = sets_.labels();
    std::vector<Id> sizes(sets_.count());
    for (const Label component : components_) ++sizes[component];
    // One component may sit a round out, and the largest would need the most searches.
    resting_ = static_cast<Label>(std::ranges::max_element(sizes) - sizes.begin());
    shortest_.assign(sets_.count(), kNoLimit);
  }

  /// Takes each point's edge from its list where it can, and returns the points that need a search.
  std::vector<Id> use_known_edges() {
    executor_.for_blocks(size_, 4096, [&](Range places) {
      for (Index place = places.begin; place < places.end; ++place) {
        if (targets_[place] >= 0 && !leaves_component(place, targets_[place])) targets_[place] = -1;
        if (targets_[place] < 0) read_list(place);
        if (targets_[place] >= 0) lower(shortest_[components_[place]], lengths_[place]);
      }
    });
    std::vector<Id> unsettled(size_);
    Index count = 0;
    for (Id place = 0; place < size_; ++place) {
      unsettled[count] = place;
      const Label component = components_[place];
      count += static_cast<int>(targets_[place] < 0) & static_cast<int>(component != resting_) &
               static_cast<int>(lengths_[place] <= shortest_[component]);
    }
    unsettled.resize(count);
    return unsettled;
  }

  bool leaves_component(Index from, Id to) const { return components_[from] != components_[to]; }

  void read_list(Index place) {
    const Index count = lists_.rows.cols();
    if (count == 0 || lengths_[place] > lists_.distances(place, count - 1)) return;
    for (Index i = 0; i < count && targets_[place] < 0; ++i) {
      lengths_[place] = lists_.distances(place, i);
      if (leaves_component(place, lists_.rows(place, i))) targets_[place] = lists_.rows(place, i);
    }
  }

  // Threads share each component's shortest edge so far. Their timing changes how much is ruled
  // out, but never the winner, as an edge that ties with the shortest is still found.
  void search(std::span<const Id> unsettled) {
    if (unsettled.empty()) return;
    tree_.set_tags(kernels::Goal::other_tag, [&](Index place) { return components_[place]; });
    const Index batch = tree_.scans() ? tree_.probes_per_block() : 4;
    executor_.for_blocks(std::ssize(unsettled), tree_.probes_per_block(), [&](Range range) {
      std::vector<kernels::Probe> probes;
      for (Index next = range.begin; next < range.end; probes.clear()) {
        for (; next < range.end && std::ssize(probes) < batch; ++next) {
          const Id place = unsettled[next];
          const double bound =
              std::atomic_ref(shortest_[components_[place]]).load(std::memory_order_relaxed);
          if (lengths_[place] > bound) continue;
          lengths_[place] = std::bit_cast<double>(std::bit_cast<std::int64_t>(bound) + 1);
          probes.push_back({points_.row(tree_.ids()[place]), &lengths_[place], &targets_[place],
                            place, static_cast<double>(components_[place])});
        }
        tree_.search({kernels::Goal::other_tag}, probes);
        for (const kernels::Probe& probe : probes) {
          if (*probe.places >= 0) lower(shortest_[components_[probe.self]], *probe.distances);
        }
      }
    });
  }

  void join_components(std::vector<Edge>& edges) {
    shortest_[resting_] = -1;
    for (Id place = 0; place < size_; ++place) {
      double& shortest = shortest_[components_[place]];
      if (lengths_[place] != shortest || targets_[place] < 0) continue;
      if (sets_.join(place, targets_[place])) {
        edges.push_back({tree_.ids()[place], tree_.ids()[targets_[place]], shortest});
      }
      shortest = -1;
    }
  }

  PointTree& tree_;
  const Points& points_;
  const Executor& executor_;
  Index size_;
  DisjointSets sets_;
  Neighbors lists_;
  std::vector<Label> components_;
  Label resting_ = 0;
  std::vector<double> shortest_;  ///< of each component's edges to others, so far
  std::vector<Id> targets_;       ///< each point's nearest in another component; -1 if not known
  std::vector<double> lengths_;   ///< the distance to that point, or else a lower bound on it
};

}  // namespace

std::vector<Edge> spanning_tree(PointTree& tree, const Points& points,
                                std::span<const Label> groups, const Executor& executor) {
  if (points.rows() < 2) return {};
  Boruvka boruvka(tree, points, executor);
  if (groups.empty()) {
    boruvka.list_neighbors();
  } else {
    boruvka.connect_groups(groups);
  }
  return boruvka.run();
}

}  // namespace covey
