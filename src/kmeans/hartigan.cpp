#include "kmeans/hartigan.h"

#include "kmeans/checks.h"

namespace covey::kmeans {
namespace {

struct Candidate {
  Index row;
  Label home;
  Label other;
};

/// What a row adds to a cluster's SSE, over its weight times its squared distance to the mean.
double joining_factor(double cluster_weight, double weight) {
  return cluster_weight / (cluster_weight + weight);
}
double leaving_factor(double cluster_weight, double weight) {
  return cluster_weight / (cluster_weight - weight);
}

/// The rows that are near enough to a border to cross it, now or after a few others have.
std::vector<Candidate> border_rows(const Partition& partition, const Centers& centers) {
  constexpr double kNearness = 3;
  Rows& rows = partition.rows();
  Buffer<Label> others(rows.size());
  rows.two_nearest(centers, [&](Range range, const TwoNearest* nearest) {
    for (Index i = range.begin; i < range.end; ++i) {
      const TwoNearest& two = nearest[i - range.begin];
      const double reach = kNearness * rows.weight(i);
      const double home = partition.weight(two.first);
      const double other = two.second < 0 ? 0 : partition.weight(two.second);
      const bool near = reach > 0 && two.second_distance * other * (home - reach) <
                                         two.first_distance * home * (other + reach);
      others[i] = near ? two.second : kernels::kNoCluster;
    }
  });
  std::vector<Candidate> candidates;
  for (Index i = 0; i < rows.size(); ++i) {
    if (others[i] >= 0) candidates.push_back({i, partition.labels()[i], others[i]});
  }
  return candidates;
}

/// Moves the candidates between their two clusters of `k`, until none gains.
void sweep(Rows& rows, MovingMeans& means, Index k, std::vector<Candidate>& candidates,
           int max_sweeps) {
  // A row needs another look only if one of its two clusters has changed since its last.
  std::vector<Index> changed_at(k, -1);
  const Index period = std::ssize(candidates);
  Index now = 0;
  Index last_move = -1;
  Index looks = 0;
  for (; now <= last_move + period && now < max_sweeps * period; ++now) {
    auto& [i, home, other] = candidates[now % period];
    if (now >= period && std::max(changed_at[home], changed_at[other]) <= now - period) continue;
    const double weight = rows.weight(i);
    if (means.weight(home) <= weight * (1 + 1e-6)) continue;
    ++looks;
    const auto [squares, rounding] = means.distances(i, {home, other});
    const double saved = squares[0] * leaving_factor(means.weight(home), weight);
    const double added = squares[1] * joining_factor(means.weight(other), weight);
    if (!(added + rounding < saved * (1 - 1e-9))) continue;
    means.add(i, -weight, home);
    means.add(i, weight, other);
    last_move = changed_at[home] = changed_at[other] = now;
    std::swap(home, other);
  }
  rows.add_work(3 * rows.exact_cost() * static_cast<double>(looks));
}

}  // namespace

void hartigan_moves(const Partition& partition, Centers& centers) {
  constexpr int kMostSweeps = 8;
  Rows& rows = partition.rows();
  std::vector<Candidate> candidates = border_rows(partition, centers);
  const Index k = centers.rows();
  std::vector<double> weights(k);
  for (Index c = 0; c < k; ++c) weights[c] = partition.weight(c);
  centers = partition.best_centers();
  const auto means = rows.moving_means(std::move(centers), std::move(weights));
  sweep(rows, *means, k, candidates, kMostSweeps);
  centers = std::move(*means).take();
  follow_rule(rows.center_rule(), centers);
}

HartiganSplit hartigan_split(Rows& rows, Index founder, int max_sweeps) {
  const Index founders[] = {founder, founder};
  const auto means = rows.moving_means(rows.copy_rows(founders), {0, 0});
  std::vector<Candidate> candidates;
  for (Index step = 1; step <= rows.size(); ++step) {
    const Index i = (founder + step) % rows.size();
    if (rows.weight(i) == 0) continue;
    const Label home = i == founder ? 1 : 0;
    means->add(i, rows.weight(i), home);
    candidates.push_back({i, home, 1 - home});
  }
  sweep(rows, *means, 2, candidates, max_sweeps);
  HartiganSplit split;
  for (const auto& [i, home, other] : candidates) {
    split.sse += rows.weight(i) * means->distances(i, {home, other}).squares[0];
  }
  split.centers = std::move(*means).take();
  follow_rule(rows.center_rule(), split.centers);
  return split;
}

}  // namespace covey::kmeans
