// Boruvka's algorithm: in each round every component takes its shortest edge to another.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "core/memory.h"
#include "neighbors/disjoint_sets.h"
#include "neighbors/search.h"

namespace covey {
namespace {

/// Lists this long settle the first rounds, where components are many, without another search.
constexpr Index kListLength = 4;
/// A pass over all the points costs the same whatever it collects, so it collects more.
constexpr Index kScanListLength = 16;
constexpr Index kPlacesPerBlock = 4096;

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
        components_(all_ids(size_)),
        sizes_(large_vector<Id>(size_, 1)),
        shortest_(large_room<double>(size_)),
        targets_(large_vector<Id>(size_, -1)),
        lengths_(large_vector<double>(size_)) {}

  void connect_groups(std::span<const Label> groups) {
    DisjointSets sets(size_);
    std::vector<Id> first(size_, -1);
    for (Id place = 0; place < size_; ++place) {
      Id& member = first[groups[tree_.ids()[place]]];
      if (member < 0) member = place;
      sets.join(member, place);
    }
    renumber(sets);
  }

  void list_neighbors() {
    const Index count = std::min(tree_.scans() ? kScanListLength : kListLength, size_ - 1);
    lists_ = neighbors_by_place(tree_, points_, count, executor_);
    for (Index place = 0; place < size_; ++place) {
      targets_[place] = lists_.rows(place, 0);
      lengths_[place] = lists_.distances(place, 0);
    }
  }

  std::vector<Edge> run() {
    std::vector<Edge> edges = large_room<Edge>(n_components() - 1);
    while (n_components() > 1) {
      executor_.report({"merging", size_ - n_components(), size_ - 1});
      // One component may sit a round out, and the largest would need the most searches.
      resting_ = static_cast<Label>(std::ranges::max_element(sizes_) - sizes_.begin());
      shortest_.assign(n_components(), kNoLimit);
      use_known_edges();
      search(places_where([&](Index place) {
        const Label component = components_[place];
        return static_cast<int>(targets_[place] < 0) & static_cast<int>(component != resting_) &
               static_cast<int>(lengths_[place] <= shortest_[component]);
      }));
      join_components(edges);
    }
    return edges;
  }

 private:
  Index n_components() const { return std::ssize(sizes_); }

  /// `sets` joins components.
  void renumber(DisjointSets& sets) {
    const std::vector<Label> numbers = sets.labels();
    std::vector<Id> sizes(sets.count());
    for (Index old = 0; old < n_components(); ++old) sizes[numbers[old]] += sizes_[old];
    sizes_ = std::move(sizes);
    executor_.for_blocks(size_, kPlacesPerBlock, [&](Range places) {
      for (Index i = places.begin; i < places.end; ++i) components_[i] = numbers[components_[i]];
    });
  }

  /// Calls `visit(block, places)` with those of each block for which `holds` gives 1 and not 0.
  /// Nothing branches on that.
  template <class Predicate, class Visit>
  void for_places_where(const Predicate& holds, const Visit& visit) const {
    executor_.for_blocks(size_, kPlacesPerBlock, [&](Range places) {
      std::array<Id, kPlacesPerBlock> found;
      Index count = 0;
      for (Index place = places.begin; place < places.end; count += holds(place++)) {
        found[count] = static_cast<Id>(place);
      }
      visit(places.begin / kPlacesPerBlock, std::span(found).first(count));
    });
  }

  /// In order.
  template <class Predicate>
  std::vector<Id> places_where(const Predicate& holds) const {
    std::vector<std::vector<Id>> blocks(divide_up(size_, kPlacesPerBlock));
    for_places_where(holds, [&](Index block, std::span<const Id> places) {
      blocks[block].assign(places.begin(), places.end());
    });
    std::vector<Id> all;
    for (const std::vector<Id>& block : blocks) all.insert(all.end(), block.begin(), block.end());
    return all;
  }

  /// Replaces each edge that no longer leaves its component, from the point's list where it can.
  void use_known_edges() {
    for_places_where(
        [&](Index place) {
          const Id target = targets_[place];
          return static_cast<int>(target >= 0) & !leaves_component(place, std::max(target, 0));
        },
        [&](Index /*block*/, std::span<const Id> places) {
          for (const Id place : places) read_list(place);
        });
    // One thread that never branches is quicker than several that contend.
    for (Index place = 0; place < size_; ++place) {
      // As integers, lengths keep their order, and a target of -1 makes the largest of all.
      const auto length = std::bit_cast<std::uint64_t>(lengths_[place]) |
                          static_cast<std::uint64_t>(std::int64_t{targets_[place]} >> 63);
      double& shortest = shortest_[components_[place]];
      shortest = std::bit_cast<double>(std::min(std::bit_cast<std::uint64_t>(shortest), length));
    }
  }

  bool leaves_component(Index from, Id to) const { return components_[from] != components_[to]; }

  void read_list(Index place) {
    const Index count = lists_.rows.cols();
    targets_[place] = -1;
    if (count == 0) return;
    const Id* others = lists_.rows.row(place);
    unsigned outside = 0;
    for (Index i = 0; i < count; ++i) outside |= unsigned{leaves_component(place, others[i])} << i;
    const int first = std::countr_zero(outside | 1U << (count - 1));
    targets_[place] = others[first] | -static_cast<Id>(outside == 0);
    lengths_[place] = std::max(lengths_[place], lists_.distances(place, first));
  }

  // Threads share each component's shortest edge so far. Their timing changes how much is ruled
  // out, but never the winner, as an edge that ties with the shortest is still found.
  void search(std::span<const Id> unsettled) {
    if (unsettled.empty()) return;
    tree_.set_tags(
        kernels::Goal::other_tag, [&](Index place) { return components_[place]; }, executor_);
    const Index batch = tree_.scans() ? tree_.probes_per_block() : kernels::kLeafSize;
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
        tree_.search_own({kernels::Goal::other_tag}, probes);
        for (const kernels::Probe& probe : probes) {
          if (*probe.places >= 0) lower(shortest_[components_[probe.self]], *probe.distances);
        }
      }
    });
  }

  void join_components(std::vector<Edge>& edges) {
    shortest_[resting_] = -1;
    const auto is_shortest = [&](Index place) {
      return static_cast<int>(lengths_[place] == shortest_[components_[place]]) &
             static_cast<int>(targets_[place] >= 0);
    };
    DisjointSets sets(n_components());
    for (const Id place : places_where(is_shortest)) {
      const Label component = components_[place];
      if (std::exchange(shortest_[component], -1) < 0) continue;  // a tie within the component
      if (sets.join(component, components_[targets_[place]])) {
        edges.push_back({tree_.ids()[place], tree_.ids()[targets_[place]], lengths_[place]});
      }
    }
    renumber(sets);
  }

  PointTree& tree_;
  const Points& points_;
  const Executor& executor_;
  Index size_;
  Neighbors lists_;
  std::vector<Label> components_;
  std::vector<Id> sizes_;  ///< of each component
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
