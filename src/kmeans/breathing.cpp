#include "kmeans/breathing.h"

#include <cmath>
#include <numeric>

#include "kmeans/cost.h"
#include "kmeans/large_centers.h"

namespace covey::kmeans {
namespace {

/// The indices of `values` from lowest to highest, after each is scaled by a random factor.
std::vector<Label> noisy_order(std::vector<double> values, double noise, Random& random) {
  for (double& value : values) value *= 1 + noise * random.uniform();
  std::vector<Label> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Label c) { return std::pair(values[c], c); });
  return order;
}

/// The first row of `cluster` that has weight, from a random row on.
Index random_member(const Partition& partition, Label cluster, Random& random) {
  const Rows& rows = partition.rows();
  const auto is_member = [&](Index i) {
    return partition.labels()[i] == cluster && rows.weight(i) > 0;
  };
  Index i = random.below(rows.size());
  for (Index tries = 0; tries < 4 * partition.best_centers().rows() && !is_member(i); ++tries) {
    i = random.below(rows.size());
  }
  while (!is_member(i)) i = i + 1 == rows.size() ? 0 : i + 1;
  return i;
}

}  // namespace

Label nearest_other(const Centers& centers, Label center) {
  TwoNearest found{-1, -1, HUGE_VAL, HUGE_VAL};
  for (Label c = 0; c < centers.rows(); ++c) {
    if (c == center) continue;
    found.offer(c, kernels::squared_distance(centers.row(c), centers.row(center), centers.cols()));
  }
  return found.first < 0 ? center : found.first;
}

Centers breathe_in(const Partition& partition, const Centers& centers, Index count, double noise,
                   Random& random) {
  const Index k = centers.rows();
  const Index cols = centers.cols();
  std::vector<double> errors(k);
  for (Index c = 0; c < k; ++c) errors[c] = partition.count(c) > 1 ? -partition.sse(c) : 0;
  count = std::min<Index>(count, k - std::ranges::count(errors, 0));
  const std::vector<Label> worst = noisy_order(errors, noise, random);
  Centers more = large_centers(k + count, cols);
  std::ranges::copy(centers.values(), more.data());
  for (Index extra = 0; extra < count; ++extra) {
    double* added = more.row(k + extra);
    partition.rows().copy_row(random_member(partition, worst[extra], random), added);
    // Only part of the way, or in many dimensions the new centre would win that row alone.
    constexpr double kStep = 0.4;
    const double* old = centers.row(worst[extra]);
    for (Index j = 0; j < cols; ++j) added[j] = old[j] + kStep * (added[j] - old[j]);
  }
  partition.rows().add_work(k * (100.0 + 10 * count + cols));
  return more;
}

Centers breathe_out(Rows& rows, const Centers& centers, Index k, double noise, Random& random) {
  const Index total = centers.rows();
  Buffer<double> losses(rows.size());
  Buffer<Label> labels(rows.size());
  rows.two_nearest(centers, [&](Range range, const TwoNearest* nearest) {
    for (Index i = range.begin; i < range.end; ++i) {
      const TwoNearest& two = nearest[i - range.begin];
      labels[i] = two.first;
      losses[i] =
          rows.weight(i) == 0 ? 0 : rows.weight(i) * (two.second_distance - two.first_distance);
    }
  });
  std::vector<double> utility(total);
  for (Index i = 0; i < rows.size(); ++i) utility[labels[i]] += losses[i];

  // A centre looks useless if its neighbour can stand in for it, so that neighbour has to stay.
  enum class Fate : char { open, stays, goes };
  std::vector<Fate> fate(total, Fate::open);
  Index to_drop = total - k;
  Index n_staying = 0;
  for (const Label c : noisy_order(utility, noise, random)) {
    if (to_drop == 0) break;
    if (fate[c] == Fate::stays) continue;
    fate[c] = Fate::goes;
    --to_drop;
    const Label neighbor = nearest_other(centers, c);
    if (fate[neighbor] == Fate::open && n_staying < k) {
      fate[neighbor] = Fate::stays;
      ++n_staying;
    }
  }
  rows.add_work(total * (100 + (total - k) * cost::exact_pair(centers.cols())));

  Centers fewer = large_centers(k, centers.cols());
  for (Index c = 0, spare = k; c < k; ++c) {
    Index source = c;
    while (fate[source] == Fate::goes) source = spare++;
    std::copy_n(centers.row(source), centers.cols(), fewer.row(c));
  }
  return fewer;
}

}  // namespace covey::kmeans
