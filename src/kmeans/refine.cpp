#include "kmeans/refine.h"

#include <cmath>
#include <numeric>

#include "kmeans/cost.h"
#include "kmeans/local_search.h"

namespace covey::kmeans {
namespace {

/// Splits the clusters into neighbourhoods of about `size`, each grown around a random centre.
std::vector<std::vector<Label>> neighborhoods(const Centers& centers, Index size, Random& random) {
  std::vector<std::pair<double, Label>> left(centers.rows());
  for (Label c = 0; c < centers.rows(); ++c) left[c].second = c;
  std::vector<std::vector<Label>> all;
  const double* seed = centers.row(random.below(centers.rows()));
  for (Index n_parts = divide_up(centers.rows(), size); n_parts > 0; --n_parts) {
    for (auto& [distance, c] : left) {
      distance = kernels::squared_distance(centers.row(c), seed, centers.cols());
    }
    std::ranges::sort(left, std::greater());
    std::vector<Label>& members = all.emplace_back();
    for (Index count = std::ssize(left) / n_parts; count > 0; --count) {
      members.push_back(left.back().second);
      left.pop_back();
    }
    if (!left.empty()) seed = centers.row(left.front().second);
  }
  return all;
}

/// Searches each neighbourhood on its own rows. Other rows keep their labels, so what a
/// neighbourhood gains, the whole gains too, whatever happens in the others.
Centers improve_neighborhoods(Partition& partition, const Centers& centers, Index size,
                              double budget, Random& random) {
  Rows& rows = partition.rows();
  const auto parts = neighborhoods(centers, size, random);
  const Index n_parts = std::ssize(parts);
  std::vector<Index> part_of(centers.rows());
  for (Index p = 0; p < n_parts; ++p) {
    for (const Label c : parts[p]) part_of[c] = p;
  }
  partition.drop_caches();  // the neighbourhoods make their own
  std::vector<Index> sizes(n_parts);
  for (const Label label : partition.labels()) ++sizes[part_of[label]];
  std::vector<std::vector<Index>> members(n_parts);
  for (Index p = 0; p < n_parts; ++p) members[p].reserve(sizes[p]);
  for (Index i = 0; i < rows.size(); ++i) members[part_of[partition.labels()[i]]].push_back(i);
  Centers improved = centers;
  const std::uint64_t seed = random.bits();
  std::vector<double> work(n_parts);
  rows.executor().for_each(n_parts, [&](Index p) {
    const Index k = std::ssize(parts[p]);
    if (std::ssize(members[p]) <= k) return;
    const double share = budget * static_cast<double>(members[p].size()) / rows.size();
    const auto local_rows = rows.subset(std::move(members[p]), {.passes = 100});
    Centers local(k, centers.cols());
    for (Index c = 0; c < k; ++c)
      std::copy_n(centers.row(parts[p][c]), centers.cols(), local.row(c));
    Partition local_partition(*local_rows);
    Random local_random(seed, p);
    LocalSearch search(local_partition, local, local_random);
    search.wander(share);
    for (Index c = 0; c < k; ++c) {
      std::copy_n(local.row(c), centers.cols(), improved.row(parts[p][c]));
    }
    work[p] = local_rows->work();
  });
  rows.add_work(std::reduce(work.begin(), work.end()) + 5.0 * rows.size() +
                n_parts * centers.rows() * cost::exact_pair(centers.cols()));
  return improved;
}

}  // namespace

std::vector<double> refine(Partition& partition, Centers& centers, double budget, Random& random,
                           bool report_progress) {
  constexpr double kFirstDepth = 0.25;  // as a share of k
  constexpr Index kNeighborhood = 24;   // clusters, at most
  constexpr double kMostRounds = 50;
  constexpr double kPassesPerRound = 50;
  Rows& rows = partition.rows();
  const Index k = centers.rows();
  const double deadline = rows.work() + budget;
  LocalSearch search(partition, centers, random);
  const auto going = [&] {
    const double left = (deadline - rows.work()) / budget;
    if (report_progress) rows.executor().report({"refining", std::lround(100 * (1 - left)), 100});
    return left > 0 && search.history().back() > 0;
  };

  // First polish, then share the centres out among the regions of the data, by ever smaller moves.
  search.try_centers(centers, deadline - budget * 0.7);
  for (Index depth = std::max<Index>(1, std::lround(k * kFirstDepth)); depth > 0 && going();) {
    if (!search.breathe(depth, 0, deadline)) depth /= 2;
  }
  // Then arrange them better within each region.
  const double pass = rows.size() * (rows.row_cost(kNeighborhood) + 10) + 60.0 * k;
  const double round = std::max(kPassesPerRound * pass, budget / kMostRounds);
  while (going()) {
    const double share = std::min(deadline - rows.work(), round);
    if (k <= kNeighborhood) {
      search.wander(rows.work() + share);
      continue;
    }
    search.try_centers(
        improve_neighborhoods(partition, search.current(), kNeighborhood, share, random),
        deadline + share / 8);
    // Only a breath of the whole can move a centre between regions that are far apart.
    const double until = std::min(deadline, rows.work() + share * 0.15);
    while (rows.work() < until && going()) search.breathe(1 + random.below(3), 0.5, deadline);
  }
  return {search.history().begin() + 1, search.history().end()};
}

}  // namespace covey::kmeans
