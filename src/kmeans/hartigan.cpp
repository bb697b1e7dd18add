#include "kmeans/hartigan.h"

#include "kmeans/cost.h"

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

}  // namespace

void hartigan_moves(const Partition& partition, Centers& centers) {
  constexpr int kMostSweeps = 8;
  Rows& rows = partition.rows();
  const Index cols = rows.cols();
  std::vector<Candidate> candidates = border_rows(partition, centers);
  Centers means = partition.best_centers();
  std::vector<double> weights(means.rows());
  for (Index c = 0; c < means.rows(); ++c) weights[c] = partition.weight(c);
  std::vector<double> row(cols);

  // A row needs another look only if one of its two clusters has changed since its last.
  std::vector<Index> changed_at(means.rows(), -1);
  const Index period = std::ssize(candidates);
  Index now = 0;
  Index last_move = -1;
  Index looks = 0;
  for (; now <= last_move + period && now < kMostSweeps * period; ++now) {
    auto& [i, home, other] = candidates[now % period];
    if (now >= period && std::max(changed_at[home], changed_at[other]) <= now - period) continue;
    const double weight = rows.weight(i);
    if (weights[home] <= weight * (1 + 1e-6)) continue;
    ++looks;
    rows.copy_row(i, row.data());
    double* from = means.row(home);
    double* to = means.row(other);
    const double saved =
        kernels::squared_distance(row.data(), from, cols) * leaving_factor(weights[home], weight);
    const double added =
        kernels::squared_distance(row.data(), to, cols) * joining_factor(weights[other], weight);
    if (added >= saved * (1 - 1e-9)) continue;
    const double push = weight / (weights[home] -= weight);
    const double pull = weight / (weights[other] += weight);
    for (Index j = 0; j < cols; ++j) {
      from[j] -= push * (row[j] - from[j]);
      to[j] += pull * (row[j] - to[j]);
    }
    last_move = changed_at[home] = changed_at[other] = now;
    std::swap(home, other);
  }
  rows.add_work(3 * cost::exact_pair(cols) * static_cast<double>(looks));

  std::vector<Move> moves;
  for (const auto& [i, home, other] : candidates) {
    if (home != partition.labels()[i]) moves.push_back({i, other, home});
  }
  centers = partition.best_centers_after(moves);
}

}  // namespace covey::kmeans
