// Linkage on a matrix of distances. Reading a column of a triangle misses the cache at every entry,
// so most merges are made in rounds that each stream through the rows once.
#include <algorithm>

#include "core/memory.h"
#include "core/require.h"
#include "hierarchy/early_merges.h"
#include "hierarchy/steps.h"
#include "kernels/distance_rows.h"
#include "kernels/merge_rule.h"
#include "neighbors/disjoint_sets.h"

namespace covey {
namespace {

using kernels::MergeRule;

constexpr Index kRowsPerBlock = 32;
/// A round costs about as much as merging one cluster in this many singly.
constexpr Index kRoundCost = 64;
/// With fewer clusters, their columns are in cache.
constexpr Index kFewestForRounds = 400;

[[gnu::always_inline]] inline void prefetch(const double* values, Range range) {
  for (Index i = range.begin; i < range.end; i += 8) __builtin_prefetch(values + i);
}

/// Gathers each index's nearest neighbour from rows that any thread may read.
class NearestFinder {
 public:
  NearestFinder(Index count, const Executor& executor)
      : executor_(executor),
        distances_(executor.n_threads(), count, kNoLimit),
        links_(executor.n_threads(), count) {}

  void read(Index row, Index first, const double* values, Index count,
            const double* groups = nullptr) {
    const int worker = executor_.worker();
    kernels::update_minima({distances_.row(worker), links_.row(worker)}, row, first, values, count,
                           groups);
  }

  Edge nearest(Index i) const {
    std::pair best{distances_(0, i), links_(0, i)};
    for (Index worker = 1; worker < distances_.rows(); ++worker) {
      best = std::min(best, {distances_(worker, i), links_(worker, i)});
    }
    return {static_cast<Id>(i), static_cast<Id>(i ^ best.second), best.first};
  }

 private:
  const Executor& executor_;
  Matrix<double> distances_;
  Matrix<std::int64_t> links_;
};

class Rounds {
 public:
  /// Row i holds the distances from cluster i to the clusters before it.
  struct Row {
    double* values;
    Id point;
  };

  Rounds(std::span<const Id> points, std::vector<double> sizes, Linkage linkage,
         const Executor& executor)
      : linkage_(linkage),
        executor_(executor),
        n_points_(std::ssize(points)),
        sizes_(std::move(sizes)) {
    check_distances_fit(n_points_);
    values_ = Buffer<double>(n_points_ * (n_points_ - 1) / 2);
    for (Index i = 0; i < n_points_; ++i) {
      rows_.push_back({values_.data() + i * (i - 1) / 2, points[i]});
    }
  }

  double* row(Index i) const { return rows_[i].values; }

  /// `fill` writes a block of rows. The steps are not yet in order.
  Steps run(FunctionRef<void(Range)> fill) {
    executor_.report({"measuring distances"});
    std::vector<Edge> pairs = find_mutual_pairs(count(), [&](Range rows, NearestFinder& finder) {
      fill(rows);
      for (Index i = rows.begin; i < rows.end; ++i) finder.read(i, 0, row(i), i);
    });
    while (count() > kFewestForRounds && std::ssize(pairs) >= count() / kRoundCost) {
      executor_.report({"merging", std::ssize(steps_), n_points_ - 1});
      pairs = merge_round(pairs);
    }
    merge_singly();
    return std::move(steps_);
  }

 private:
  struct Pair {
    Index low;
    Index high;
    MergeRule rule;
  };

  struct Survivor {
    Index row;
    const Pair* own;  ///< its merge, if it has one
    double size;      ///< after that
  };

  Index count() const { return std::ssize(rows_); }

  std::vector<Edge> find_mutual_pairs(Index size, FunctionRef<void(Range, NearestFinder&)> read) {
    NearestFinder finder(size, executor_);
    executor_.for_blocks(size, kRowsPerBlock, [&](Range rows) { read(rows, finder); });
    std::vector<Edge> pairs;
    for (Index i = 0; i < size; ++i) {
      const Edge edge = finder.nearest(i);
      if (edge.b > i && finder.nearest(edge.b).b == i) pairs.push_back(edge);
    }
    return pairs;
  }

  MergeRule record_merge(Index a, Index b, double length) {
    steps_.push_back({rows_[a].point, rows_[b].point, length});
    return kernels::merge_rule(linkage_, sizes_[a], sizes_[b], length);
  }

  // A union takes the lower of its two rows. Each surviving row is then rewritten in place from
  // itself and the dropped rows, which nobody writes.
  std::vector<Edge> merge_round(std::span<const Edge> mutual) {
    std::vector<Pair> pairs;
    std::vector<const Pair*> pair_of(count());
    std::vector<std::uint8_t> kept(divide_up(count(), 8), 0xff);
    pairs.reserve(mutual.size());
    for (const Edge& edge : mutual) {
      pairs.push_back({edge.a, edge.b, record_merge(edge.a, edge.b, edge.length)});
      pair_of[edge.a] = pair_of[edge.b] = &pairs.back();
      kept[edge.b / 8] &= ~(1 << (edge.b % 8));
    }
    std::vector<Survivor> survivors;
    std::vector<Row> rows;
    std::vector<double> sizes;
    for (Index i = 0; i < count(); ++i) {
      if (pair_of[i] != nullptr && pair_of[i]->high == i) continue;
      rows.push_back(rows_[i]);
      sizes.push_back(sizes_[i] + (pair_of[i] != nullptr ? sizes_[pair_of[i]->high] : 0));
      survivors.push_back({i, pair_of[i], sizes.back()});
    }
    std::vector<Pair> by_high = pairs;
    std::ranges::sort(by_high, {}, &Pair::high);
    std::vector<Edge> next = find_mutual_pairs(std::ssize(rows), [&](Range block, auto& finder) {
      const auto own = std::span(survivors).subspan(block.begin, block.size());
      for (const Survivor& survivor : own) fold_row(survivor, by_high);
      fold_columns(own, pairs);
      for (Index to = block.begin; to < block.end; ++to) {
        const Index from = survivors[to].row;
        kernels::compact(row(from), kept.data(), from);
        finder.read(to, 0, row(from), to);
      }
    });
    rows_ = std::move(rows);
    sizes_ = std::move(sizes);
    return next;
  }

  /// Applies the row's own merge, and then those of the pairs of its columns.
  void fold_row(const Survivor& survivor, std::span<const Pair> by_high) const {
    const auto [i, own, size] = survivor;
    double* values = row(i);
    if (own != nullptr) {
      const MergeRule rule = own->rule;
      const double* partner = row(own->high);
      for (Index j = 0; j < i; ++j) values[j] = rule(values[j], partner[j], sizes_[j]);
    } else {
      prefetch(values, {0, i});  // in order, as the pairs are not
    }
    for (const Pair& pair : by_high) {
      if (pair.high > i) break;
      values[pair.low] = pair.rule(values[pair.low], values[pair.high], size);
    }
  }

  /// Applies the merges of a column with a later row. Each such row is visited once for the block.
  void fold_columns(std::span<const Survivor> block, std::span<const Pair> by_low) const {
    std::vector<Index> partners;
    for (const Survivor& survivor : block) {
      if (survivor.own != nullptr) partners.push_back(survivor.own->high);
    }
    for (const Pair& pair : by_low) {
      if (pair.low >= block.back().row) break;
      if (const Index ahead = std::min(&pair + 8, &by_low.back())->high; ahead > block[0].row) {
        prefetch(row(ahead), {block[0].row, std::min(ahead, block.back().row + 1)});
        for (const Index partner : partners) __builtin_prefetch(&at(partner, ahead));
      }
      const double* later = row(pair.high);
      const MergeRule rule = pair.rule;
      for (const auto& [i, own, size] : block) {
        if (i > pair.high) break;
        if (i <= pair.low) continue;
        double to_high = later[i];
        if (own != nullptr)
          to_high = own->rule(to_high, at(own->high, pair.high), sizes_[pair.high]);
        double& value = row(i)[pair.low];
        value = rule(value, to_high, size);
      }
    }
  }

  double& at(Index i, Index j) const { return row(std::max(i, j))[std::min(i, j)]; }

  void merge_singly() {
    kernels::Triangle rest{values_.data(), {}};
    for (const Row& own : rows_) rest.starts.push_back(own.values - values_.data());
    Buffer<double> room(kernels::room_for_rows(count(), linkage_));
    for (const Edge& step :
         kernels::merge_closest_rows(rest, sizes_, linkage_, room.data(), executor_)) {
      steps_.push_back({rows_[step.a].point, rows_[step.b].point, step.length});
    }
  }

  Linkage linkage_;
  const Executor& executor_;
  Index n_points_;
  Buffer<double> values_;
  std::vector<Row> rows_;
  std::vector<double> sizes_;
  Steps steps_;
};

}  // namespace

void check_distances_fit(Index rows) {
  const auto count = static_cast<double>(rows);
  check_memory(count * (count - 1) / 2 * sizeof(double),
               fmt::format("a distance for each pair of {} rows", rows),
               "single, ward, centroid and median linkage on the rows need no such matrix, nor "
               "does a connectivity graph");
}

Steps merge_by_matrix(const Points& points, const Space& space, std::span<const double> sizes,
                      Linkage linkage, const Executor& executor) {
  check_distances_fit(points.rows());
  const PointGroups groups = merge_early(points, space, sizes, linkage, executor);

  Rounds rounds(groups.names, groups.sizes, linkage, executor);
  GroupDistances distances(points, groups, space, linkage, executor);
  Steps steps =
      rounds.run([&](Range rows) { distances.fill(rows, [&](Index i) { return rounds.row(i); }); });
  steps.insert(steps.begin(), groups.steps.begin(), groups.steps.end());
  order_steps(steps, linkage);
  return steps;
}

Steps merge_by_matrix(const PairwiseDistances& distances, double scale, Linkage linkage,
                      const Executor& executor) {
  // With the points reversed, the caller's upper triangle is a lower one.
  const Index n = distances.rows();
  std::vector<Id> order = all_ids(n);
  std::ranges::reverse(order);
  Rounds rounds(order, std::vector(n, 1.0), linkage, executor);
  const bool squared = uses_centers(linkage);
  Steps steps = rounds.run([&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* from = distances.after(order[i]);
      double* to = rounds.row(i);
      for (Index j = 0; j < i; ++j) {
        const double value = from[i - 1 - j] * scale;
        to[j] = squared ? value * value : value;
      }
    }
  });
  order_steps(steps, linkage);
  return steps;
}

Steps spanning_tree(const PairwiseDistances& distances, const Executor& executor) {
  const Index n = distances.rows();
  DisjointSets sets(n);
  Steps steps;
  while (sets.count() > 1) {
    executor.report({"merging", std::ssize(steps), n - 1});
    const std::vector<Label> components = sets.labels();
    const std::vector<double> groups(components.begin(), components.end());
    NearestFinder finder(n, executor);
    executor.for_blocks(n, kRowsPerBlock, [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        finder.read(i, i + 1, distances.after(i), n - 1 - i, groups.data());
      }
    });
    std::vector<Edge> shortest(sets.count(), {0, 0, kNoLimit});
    for (Index i = 0; i < n; ++i) {
      const Edge edge = finder.nearest(i);
      if (edge.length < shortest[components[i]].length) shortest[components[i]] = edge;
    }
    for (const Edge& edge : shortest) {
      if (sets.join(edge.a, edge.b)) steps.push_back(edge);
    }
  }
  sort_steps(steps);
  return steps;
}

}  // namespace covey
