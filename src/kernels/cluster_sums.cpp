#include "kernels/cluster_sums.h"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cluster_sums.cpp"
#include <hwy/foreach_target.h>

#include "kernels/frame-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// One cluster's part in a move: adds weight * (row - anchor) to its offsets.
class OffsetSum {
 public:
  HWY_INLINE OffsetSum(const double* anchor, double* offsets, double weight)
      : anchor_(anchor), offsets_(offsets), weight_(broadcast(weight)), squares_(broadcast(0.0)) {}

  HWY_INLINE void add(Vec<double> values, Index j) {
    const auto gap = values - load(anchor_ + j);
    store(hn::MulAdd(gap, weight_, load(offsets_ + j)), offsets_ + j);
    squares_ = squares_ + gap * gap;
  }
  HWY_INLINE double squared_distance() const { return sum_of_lanes(squares_); }

 private:
  const double* anchor_;
  double* offsets_;
  Vec<double> weight_;
  Vec<double> squares_;
};

template <class T, class... Sums>
HWY_INLINE void add_row(const T* row, const T* upcoming, Index cols, Sums&... sums) {
  Index j = 0;
  for (; j + kLanes<double> <= cols; j += kLanes<double>) {
    __builtin_prefetch(upcoming + j);
    const auto values = load_as_double(row + j);
    (sums.add(values, j), ...);
  }
  __builtin_prefetch(upcoming + cols - 1);
  if (j == cols) return;
  __builtin_prefetch(upcoming + j);
  const auto values = load_as_double(row + j, cols - j);
  (sums.add(values, j), ...);
}

template <class T>
void apply_moves(RowSet<T> rows, const double* weights, std::span<const Move> moves,
                 MatrixView<double> anchors, ClusterSums& sums) {
  const Index count = std::ssize(moves);
  const Index ahead = rows_ahead<T>(rows.cols);
  const MatrixSpan<double> offsets = sums.offsets.span();
  Tally* tallies = sums.tallies.data();
  for (Index m = 0; m < count; ++m) {
    const auto [i, from, to] = moves[m];
    const double weight = weights == nullptr ? 1 : weights[i];
    if (weight == 0) continue;
    const T* upcoming = rows.row(moves[std::min(m + ahead, count - 1)].row);
    OffsetSum joining(anchors.row(to), offsets.row(to), weight);
    if (from == kNoCluster) {
      add_row(rows.row(i), upcoming, rows.cols, joining);
    } else {
      OffsetSum leaving(anchors.row(from), offsets.row(from), -weight);
      add_row(rows.row(i), upcoming, rows.cols, joining, leaving);
      tallies[from].remove(weight, leaving.squared_distance());
    }
    tallies[to].add(weight, joining.squared_distance());
  }
}

void best_centers(const ClusterSums& sums, MatrixView<double> anchors, Range clusters,
                  CenterRule rule, MatrixView<double> old_centers, MatrixSpan<double> new_centers,
                  ClusterStep* steps) {
  constexpr Index kStep = kLanes<double>;
  const Tag<double> tag;
  const Index cols = old_centers.cols();
  for (Index c = clusters.begin; c < clusters.end; ++c) {
    const Tally& tally = sums.tallies[c];
    const double* anchor = anchors.row(c);
    const double* offsets = sums.offsets.row(c);
    const double* old_center = old_centers.row(c);
    const auto weight = broadcast(tally.weight);
    // The weight can cancel while rows remain; the caller then sums afresh.
    const bool empty = tally.count == 0 || tally.weight <= 0;
    double length = 1;
    if (rule.unit_length && !empty) {
      auto squares = broadcast(0.0);
      for (Index j = 0; j < cols; j += kStep) {
        const auto mean = load(anchor + j) + load(offsets + j) / weight;
        squares = hn::MulAdd(mean, mean, squares);
      }
      length = std::sqrt(sum_of_lanes(squares));
    }
    if (empty || length == 0) {
      // Rows whose mean is zero are as far from one unit vector as from another.
      std::copy_n(old_center, cols, new_centers.row(c));
      const double sse = empty ? 0 : 2 * tally.weight;
      steps[c] = {sse / 2, sse, 0};
      continue;
    }
    auto explained = broadcast(0.0);
    auto excess = explained;
    auto shift = explained;
    double* new_center = new_centers.row(c);
    const auto step = [&](Index j, Vec<double> old_value) HWY_ATTR __attribute__((always_inline)) {
      const auto mean_offset = load(offsets + j) / weight;
      const auto gap = (old_value - load(anchor + j)) - mean_offset;
      auto value = load(anchor + j) + mean_offset;
      if (rule.unit_length) value = value * broadcast(1 / length);
      if (rule.single_precision) {
        value = hn::PromoteTo(tag, hn::DemoteTo(hn::Rebind<float, Tag<double>>(), value));
      }
      explained = hn::MulAdd(mean_offset, load(offsets + j), explained);
      excess = hn::MulAdd(gap, gap, excess);
      shift = hn::MulAdd(value - old_value, value - old_value, shift);
      return value;
    };
    Index j = 0;
    for (; j + kStep <= cols; j += kStep) store(step(j, load(old_center + j)), new_center + j);
    if (j < cols) {
      store_first(tag, step(j, load_first(tag, old_center + j, cols - j)), new_center + j,
                  cols - j);
    }
    const double scatter = std::max(0.0, tally.squares - sum_of_lanes(explained));
    steps[c] = {scatter, scatter + tally.weight * sum_of_lanes(excess), sum_of_lanes(shift)};
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

ClusterSums ClusterSums::extended(Index n_clusters) const {
  ClusterSums copy;
  copy.offsets = offsets.extended(n_clusters);
  copy.tallies = tallies;
  copy.tallies.resize(n_clusters);
  return copy;
}

ClusterSums& ClusterSums::operator+=(const ClusterSums& other) {
  std::transform(other.offsets.row(0), other.offsets.row(offsets.rows()), offsets.row(0),
                 offsets.row(0), std::plus());
  for (Index c = 0; c < offsets.rows(); ++c) {
    const Tally& more = other.tallies[c];
    tallies[c].count += more.count;
    tallies[c].weight += more.weight;
    tallies[c].squares += more.squares;
    tallies[c].lost_weight += more.lost_weight;
    tallies[c].lost_squares += more.lost_squares;
  }
  return *this;
}

template <class T>
void apply_moves(RowSet<T> rows, const double* weights, std::span<const Move> moves,
                 MatrixView<double> anchors, ClusterSums& sums) {
  COVEY_DISPATCH(apply_moves<T>)(rows, weights, moves, anchors, sums);
}

void best_centers(const ClusterSums& sums, MatrixView<double> anchors, Range clusters,
                  CenterRule rule, MatrixView<double> old_centers, MatrixSpan<double> new_centers,
                  ClusterStep* steps) {
  COVEY_DISPATCH(best_centers)(sums, anchors, clusters, rule, old_centers, new_centers, steps);
}

template void apply_moves(RowSet<float>, const double*, std::span<const Move>, MatrixView<double>,
                          ClusterSums&);
template void apply_moves(RowSet<double>, const double*, std::span<const Move>, MatrixView<double>,
                          ClusterSums&);

}  // namespace covey::kernels
#endif
