// Linkage on a triangle of distances that is only read, one closest pair at a time.
//
// A pair's distance stands in the triangle if both are points, and otherwise in a row that the
// newer of the two was given at its birth. So no column is ever written. Each row keeps a lower
// bound on its entries, and is read again only when that bound is the least of all (Muellner,
// 2011).
#include <algorithm>

#include "hierarchy/rules.h"
#include "hierarchy/steps.h"
#include "kernels/distance_rows.h"

namespace covey {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class ClosestRows {
 public:
  ClosestRows(const Triangle& triangle, std::span<const double> sizes, Linkage linkage)
      : triangle_(triangle),
        linkage_(linkage),
        n_(std::ssize(sizes)),
        width_(round_up(n_, kernels::kSlotStep)),
        births_(width_, kInfinity),
        sizes_(width_, 1),
        bounds_(width_, kInfinity),
        nearest_(n_),
        rows_(n_),
        points_(all_ids(n_)),
        pool_(((linkage == Linkage::single ? 0 : n_ / 2) + 2) * stride()) {
    std::fill_n(births_.data(), n_, 0);
    std::ranges::copy(sizes, sizes_.data());
    unions_.reserve(n_ / 2);
    spare_rows_.reserve(n_ / 2 + 2);
  }

  Steps run(const Executor& executor) {
    executor.for_blocks(n_, 4 * rows_per_block(n_), [&](Range slots) {
      for (Index slot = slots.begin; slot < slots.end; ++slot) renew_bound(slot);
    });
    Steps steps;
    steps.reserve(n_ - 1);
    while (std::ssize(steps) < n_ - 1) {
      auto [length, a] = kernels::least_of({bounds_.begin(), bounds_.end()});
      // Ties take turns. One cluster that won them all would make a tree too deep to recurse into.
      if (!steps.empty() && length == steps.back().length) {
        const double* next = std::find(bounds_.begin() + steps.back().a + 1, bounds_.end(), length);
        if (next != bounds_.end()) a = next - bounds_.begin();
      }
      const Id b = nearest_[a];
      if (births_[b] > births_[a]) {
        renew_bound(a);
        continue;
      }
      steps.push_back({static_cast<Id>(a), b, length});
      merge(steps.back(), static_cast<double>(steps.size()));
      if (steps.size() % 256 == 0) executor.report({"merging", std::ssize(steps), n_ - 1});
    }
    return steps;
  }

  /// Prim's algorithm. A step names the point that was added before, not the nearest one: once the
  /// steps are sorted, the two are in one cluster by then.
  Steps grow_spanning_tree(const Executor& executor) {
    Steps steps;
    steps.reserve(n_ - 1);
    double* tree = take_row(0);
    kernels::Least next = kernels::least_born_before({tree, tree + width_}, births_.data(), 1);
    for (Id last = 0; std::ssize(steps) < n_ - 1; last = steps.back().b) {
      steps.push_back({last, static_cast<Id>(next.at), next.value});
      spare_rows_.push_back(take_row(steps.back().b));
      next = kernels::merge_rows({MergeRule::Form::least}, {tree, tree + width_},
                                 spare_rows_.back(), sizes_.data(), births_.data());
      if (steps.size() % 256 == 0) executor.report({"merging", std::ssize(steps), n_ - 1});
    }
    return steps;
  }

 private:
  struct Union {
    Id slot;
    const double* row;
  };

  /// An odd number of cache lines, so that a column spreads over all of a cache's sets.
  Index stride() const { return width_ + 8; }

  /// The slots that a point's row of the triangle covers.
  Range stored(Index slot) const { return triangle_.upper ? Range{slot + 1, n_} : Range{0, slot}; }
  std::span<const double> stored_values(Index slot) const {
    const Range range = stored(slot);
    return {triangle_.values + (triangle_.starts[slot] + range.begin),
            static_cast<std::size_t>(range.size())};
  }
  static double converted(double value, std::optional<double> squaring_scale) {
    return squaring_scale ? (value * *squaring_scale) * (value * *squaring_scale) : value;
  }

  void set_bound(Index slot, kernels::Least least) {
    bounds_[slot] = least.value;
    nearest_[slot] = static_cast<Id>(least.at);
  }

  void renew_bound(Index slot) {
    if (rows_[slot] != nullptr) {
      return set_bound(slot, kernels::least_born_before({rows_[slot], rows_[slot] + width_},
                                                        births_.data(), births_[slot]));
    }
    const Index first = stored(slot).begin;
    const auto [value, at] =
        kernels::least_born_before(stored_values(slot), births_.data() + first, 1);
    set_bound(slot, {converted(value, triangle_.squaring_scale), first + at});
  }

  /// Takes a cluster out, and returns its distances to all the live ones.
  double* take_row(Id slot) {
    double* row = std::exchange(rows_[slot], nullptr);
    auto newer = unions_.end();
    if (row == nullptr) {
      row = take_point(slot);
      for (const Union& other : unions_) row[other.slot] = other.row[slot];
    } else {
      while ((--newer)->slot != slot) row[newer->slot] = newer->row[slot];
      unions_.erase(newer);
    }
    births_[slot] = bounds_[slot] = kInfinity;
    return row;
  }

  double* take_point(Id slot) {
    if (spare_rows_.empty()) {
      spare_rows_.push_back(&pool_[stride() * rows_used_++]);
      std::fill_n(spare_rows_.back(), width_, 0);
    }
    double* row = spare_rows_.back();
    spare_rows_.pop_back();
    double* own = row + stored(slot).begin;
    if (triangle_.squaring_scale) {
      kernels::square_scaled(stored_values(slot), *triangle_.squaring_scale, own);
    } else {
      std::ranges::copy(stored_values(slot), own);
    }
    const auto read_column = [&, scale = triangle_.squaring_scale](auto point) {
      const double* column = triangle_.values + slot;
      const Index* starts = triangle_.starts.data();
      for (; *point != slot; ++point) row[*point] = converted(column[starts[*point]], scale);
      return point;
    };
    points_.erase(triangle_.upper ? read_column(points_.begin())
                                  : read_column(points_.rbegin()).base() - 1);
    return row;
  }

  void merge(const Edge& edge, double time) {
    const auto [a, b, length] = edge;
    double* to_a = take_row(a);
    double* to_b = take_row(b);
    set_bound(a, kernels::merge_rows(merge_rule(linkage_, sizes_[a], sizes_[b], length),
                                     {to_a, to_a + width_}, to_b, sizes_.data(), births_.data()));
    spare_rows_.push_back(to_b);
    rows_[a] = to_a;
    unions_.push_back({a, to_a});
    births_[a] = time;
    sizes_[a] += sizes_[b];
  }

  const Triangle& triangle_;
  Linkage linkage_;
  Index n_;
  Index width_;
  Buffer<double> births_;
  Buffer<double> sizes_;
  Buffer<double> bounds_;
  std::vector<Id> nearest_;    ///< where each bound was found
  std::vector<double*> rows_;  ///< null for a point
  std::vector<Id> points_;     ///< those that are left, in order
  std::vector<Union> unions_;  ///< those that are left, oldest first
  Buffer<double> pool_;        ///< touched only as far as there are unions at one time
  Index rows_used_ = 0;
  std::vector<double*> spare_rows_;
};

}  // namespace

Steps merge_closest_rows(const Triangle& triangle, std::span<const double> sizes, Linkage linkage,
                         const Executor& executor) {
  ClosestRows rows(triangle, sizes, linkage);
  return linkage == Linkage::single ? rows.grow_spanning_tree(executor) : rows.run(executor);
}

Steps merge_few_points(const Points& points, const Space& space, std::span<const double> sizes,
                       Linkage linkage, const Executor& executor) {
  // Rows x points x columns, below which waking another thread takes longer than the distances.
  constexpr Index kWorkPerBlock = 1'000'000;
  const Index n = points.rows();
  const PackedPoints packed(points, all_ids(n), space.norm(), executor);
  Buffer<double> values(n * (n - 1) / 2);
  Triangle triangle{values.data(), std::vector<Index>(n)};
  std::vector<kernels::DistanceRow> rows(n);
  for (Index i = 0; i < n; ++i) {
    triangle.starts[i] = i * (i - 1) / 2;
    rows[i] = {points.row(i), values.data() + triangle.starts[i], i};
  }
  const bool root = space.rooted() && averages_distances(linkage);
  const Index block = round_up(divide_up(kWorkPerBlock, n * (points.cols() + 8)), 32);
  executor.for_blocks(n, block, [&](Range range) {
    kernels::fill_distances(packed.leaves(), std::span(rows).subspan(range.begin, range.size()),
                            root);
  });
  if (linkage == Linkage::ward && std::ranges::max(sizes) > 1) {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) rows[i].distances[j] /= 0.5 / sizes[i] + 0.5 / sizes[j];
    }
  }
  Steps steps = merge_closest_rows(triangle, sizes, linkage, executor);
  order_steps(steps, linkage);
  for (Edge& step : steps) {
    step.length = root ? space.rescale(step.length) : space.distance(std::max(step.length, 0.0));
  }
  return steps;
}

Steps merge_in_place(const PairwiseDistances& distances, double scale, Linkage linkage,
                     const Executor& executor) {
  const Index n = distances.rows();
  if (linkage != Linkage::single) check_distances_fit(n);
  Triangle triangle{distances.after(0), std::vector<Index>(n), true};
  for (Index i = 0; i < n; ++i) triangle.starts[i] = distances.after(i) - triangle.values - i - 1;
  if (uses_centers(linkage)) triangle.squaring_scale = scale;
  Steps steps = merge_closest_rows(triangle, std::vector(n, 1.0), linkage, executor);
  order_steps(steps, linkage);
  return steps;
}

}  // namespace covey
