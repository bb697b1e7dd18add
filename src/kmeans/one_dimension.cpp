#include "kmeans/one_dimension.h"

#include <cmath>

namespace covey::kmeans {
namespace {

/// The distinct values in order, with running sums from which the SSE of any run of them follows.
class Runs {
 public:
  explicit Runs(const Rows& rows) {
    std::vector<std::pair<double, double>> points;
    points.reserve(rows.size());
    for (Index i = 0; i < rows.size(); ++i) {
      double value = 0;
      rows.copy_row(i, &value);
      if (!std::isfinite(value)) rows.check_values();
      if (rows.weight(i) > 0) points.emplace_back(value, rows.weight(i));
    }
    std::ranges::sort(points, {}, &std::pair<double, double>::first);
    origin_ = points[points.size() / 2].first;
    weights_.reserve(points.size() + 1);
    sums_.reserve(points.size() + 1);
    long double weight = 0;
    long double sum = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (i == 0 || points[i].first != points[i - 1].first) {
        weights_.push_back(static_cast<double>(weight));
        sums_.push_back(static_cast<double>(sum));
      }
      const double offset = points[i].first - origin_;
      weight += points[i].second;
      sum += points[i].second * offset;
      squares_ += points[i].second * offset * offset;
    }
    weights_.push_back(static_cast<double>(weight));
    sums_.push_back(static_cast<double>(sum));
  }

  Index size() const { return std::ssize(weights_) - 1; }
  /// The SSE of all values about the origin. A cluster takes its `gain` off this.
  double squares() const { return squares_; }
  double gain(Index begin, Index end) const {
    const double sum = sums_[end] - sums_[begin];
    return sum * sum / (weights_[end] - weights_[begin]);
  }
  double mean(Index begin, Index end) const {
    return origin_ + (sums_[end] - sums_[begin]) / (weights_[end] - weights_[begin]);
  }

 private:
  double origin_ = 0;
  double squares_ = 0;
  std::vector<double> weights_;
  std::vector<double> sums_;
};

/// The best gains of `k` clusters on each stretch of a range that starts at one of its ends.
/// Position p stands for the first p values from that end.
class Layers {
 public:
  Layers(const Runs& runs, Range range, bool from_right)
      : runs_(runs),
        origin_(from_right ? range.end : range.begin),
        step_(from_right ? -1 : 1),
        size_(range.size()) {}

  std::vector<double> solve(Index k) && {
    best_.assign(size_ + 1, -HUGE_VAL);
    last_cut_.assign(size_ + 1, 0);
    for (Index p = 1; p <= size_; ++p) best_[p] = gain(0, p);
    for (Index layer = 2; layer <= k; ++layer) {
      std::swap(best_, previous_);
      best_.assign(size_ + 1, -HUGE_VAL);
      fill(layer, size_, layer - 1, size_ - 1);
    }
    return std::move(best_);
  }

 private:
  double gain(Index from, Index to) const {
    return step_ > 0 ? runs_.gain(origin_ + from, origin_ + to)
                     : runs_.gain(origin_ - to, origin_ - from);
  }

  /// The best last cut never moves back as the stretch grows or a cluster is added, so the middle
  /// position's cut bounds those on both sides.
  void fill(Index first, Index last, Index lowest_cut, Index highest_cut) {
    const Index p = (first + last) / 2;
    const Index top = std::min(highest_cut, p - 1);
    Index best_cut = top;
    double best = -HUGE_VAL;
    for (Index cut = std::min(top, std::max(lowest_cut, last_cut_[p])); cut <= top; ++cut) {
      const double total = previous_[cut] + gain(cut, p);
      best_cut = total > best ? cut : best_cut;
      best = std::max(best, total);
    }
    best_[p] = best;
    last_cut_[p] = best_cut;
    if (first < p) fill(first, p - 1, lowest_cut, best_cut);
    if (p < last) fill(p + 1, last, best_cut, highest_cut);
  }

  const Runs& runs_;
  Index origin_;
  Index step_;
  Index size_;
  std::vector<double> best_, previous_;
  std::vector<Index> last_cut_;
};

/// Writes the k - 1 cuts inside `range`. It finds the middle one from both ends and recurses, so
/// memory does not grow with k.
void find_cuts(const Runs& runs, Range range, Index k, Index* cuts, const Executor& executor) {
  if (k == 1) return;
  const Index halves[2] = {k / 2, k - k / 2};
  const Index sides_per_task = range.size() * k > 2000 ? 1 : 2;
  const auto on_both_sides = [&](const auto& body) {
    executor.for_blocks(2, sides_per_task, [&](Range sides) {
      for (Index side = sides.begin; side < sides.end; ++side) body(side);
    });
  };
  Index best = halves[0];
  {
    std::vector<double> gains[2];
    on_both_sides(
        [&](Index side) { gains[side] = Layers(runs, range, side == 1).solve(halves[side]); });
    const auto total = [&](Index p) { return gains[0][p] + gains[1][range.size() - p]; };
    for (Index p = halves[0]; p <= range.size() - halves[1]; ++p) {
      if (total(p) > total(best)) best = p;
    }
  }
  const Index cut = cuts[halves[0] - 1] = range.begin + best;
  on_both_sides([&](Index side) {
    find_cuts(runs, side == 0 ? Range{range.begin, cut} : Range{cut, range.end}, halves[side],
              cuts + side * halves[0], executor);
  });
}

}  // namespace

std::optional<Centers> optimal_centers_1d(const Rows& rows, Index k, double budget) {
  constexpr double kSortCycles = 300;
  constexpr double kCyclesPerValueAndCluster = 150;
  if (kSortCycles * rows.size() > budget) return std::nullopt;
  const Runs runs(rows);
  if (runs.size() < k || kCyclesPerValueAndCluster * runs.size() * k > budget) return std::nullopt;
  std::vector<Index> cuts(k + 1);
  cuts[k] = runs.size();
  find_cuts(runs, {0, runs.size()}, k, cuts.data() + 1, rows.executor());
  Centers centers(k, 1);
  double sse = runs.squares();
  for (Index c = 0; c < k; ++c) {
    centers(c, 0) = runs.mean(cuts[c], cuts[c + 1]);
    sse -= runs.gain(cuts[c], cuts[c + 1]);
  }
  // Gains are compared to 16 digits of the total, so an SSE far below that is not to be trusted.
  if (runs.size() > k && !(sse > 1e-10 * runs.squares())) return std::nullopt;
  return centers;
}

}  // namespace covey::kmeans
