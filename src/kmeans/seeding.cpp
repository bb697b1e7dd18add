#include "kmeans/seeding.h"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "kernels/potentials.h"
#include "kmeans/cost.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;

/// Greedy k-means++ in one pass over the rows for each centre.
///
/// A pass scores the candidates, and on the way lowers `closest_` for the previous winner. So the
/// draw between two passes sees block sums that include that winner, but rows that do not; it
/// measures the winner again, only in the blocks that it lands in.
class PlusPlus {
 public:
  PlusPlus(Rows& rows, Index k, int n_trials)
      : rows_(rows),
        probe_(rows.probe(k)),
        n_trials_(n_trials),
        n_blocks_(divide_up(rows.size(), kBlockRows)),
        closest_(n_blocks_ * kBlockRows, kFar),
        weights_((rows.weights().empty() ? 1 : n_blocks_) * kBlockRows, 1),
        block_sums_(n_blocks_, n_trials),
        cumulative_(n_blocks_),
        places_(n_trials + 1),
        tables_(rows.executor()) {
    std::iota(places_.begin(), places_.end(), 0);
    std::fill(closest_.begin() + rows.size(), closest_.end(), 0);  // the padding counts for nothing
    if (rows.weights().empty()) return;
    const double heaviest = std::ranges::max(rows.weights());
    for (Index i = 0; i < rows.size(); ++i)
      weights_[i] = static_cast<float>(rows.weight(i) / heaviest);
  }

  std::vector<Index> choose(Index k, Random& random) {
    std::vector<Index> chosen = random_rows(rows_, 1, random);
    // The last centre, then the candidates for the next.
    std::vector<Index> points = {chosen[0], chosen[0]};
    Label winner = score(points);
    if (!(cumulative_.back() < kFar)) rows_.check_values();
    points.resize(n_trials_ + 1);
    std::vector<double> shares(n_trials_);
    while (std::ssize(chosen) < k) {
      if (k > 2) rows_.executor().report({"seeding", std::ssize(chosen), k});
      points[0] = chosen.back();
      for (double& share : shares) share = random.uniform();
      const Index draws_per_task = cost::task_size(4 * kBlockRows * rows_.row_cost(1));
      rows_.executor().for_blocks(n_trials_, draws_per_task, [&](Range trials) {
        for (Index t = trials.begin; t < trials.end; ++t) points[t + 1] = draw(winner, shares[t]);
      });
      winner = score(points);
      chosen.push_back(points[winner]);
    }
    return chosen;
  }

 private:
  /// Stands for any distance that float32 cannot sum.
  static constexpr float kFar = 0x1p100F;

  const float* weights(Index block) const {
    return &weights_[rows_.weights().empty() ? 0 : block * kBlockRows];
  }
  float* table() { return tables_.local((n_trials_ + 1) * kBlockRows).data(); }

  /// Returns the place of the best candidate, and sets `cumulative_` from its block sums.
  Label score(std::span<const Index> points) {
    const Index n_candidates = std::ssize(points) - 1;
    probe_->aim(points);
    const double block_cost = kBlockRows * rows_.row_cost(n_candidates + 1);
    rows_.executor().for_blocks(n_blocks_, cost::task_size(block_cost), [&](Range blocks) {
      float* distances = table();
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        float* closest = &closest_[block * kBlockRows];
        for (Index i = 0; i < kBlockRows; i += 16) __builtin_prefetch(closest + i);
        probe_->distances(block, std::span(places_).first(points.size()), distances);
        kernels::lower_closest(distances, closest);
        kernels::potentials(distances + kBlockRows, n_candidates, closest, weights(block),
                            block_sums_.row(block));
      }
    });
    rows_.add_work(block_cost * n_blocks_);

    totals_.assign(n_candidates, 0);
    for (Index block = 0; block < n_blocks_; ++block) {
      for (Index c = 0; c < n_candidates; ++c) totals_[c] += block_sums_(block, c);
    }
    const Index best = std::ranges::min_element(totals_) - totals_.begin();
    double sum = 0;
    for (Index block = 0; block < n_blocks_; ++block) {
      cumulative_[block] = sum += block_sums_(block, best);
    }
    return static_cast<Label>(best + 1);
  }

  /// The row at which the running sum of weight x distance reaches `share` of its total.
  Index draw(Label winner, double share) {
    // With nothing left to cover, every row is on a centre.
    if (cumulative_.back() == 0) return static_cast<Index>(share * rows_.size());
    double target = share * cumulative_.back();
    const Index block = std::ranges::upper_bound(cumulative_, target) - cumulative_.begin();
    if (block > 0) target -= cumulative_[block - 1];
    const Index first = block * kBlockRows;
    float* distances = table();
    probe_->distances(block, std::span(&winner, 1), distances);
    Index drawn = first;
    for (Index i = first; i < first + kBlockRows && target >= 0; ++i) {
      const float mass = std::min(closest_[i], distances[i - first]) * weights(block)[i - first];
      if (mass > 0) drawn = i;
      target -= mass;
    }
    return drawn;
  }

  Rows& rows_;
  std::unique_ptr<Probe> probe_;
  int n_trials_;
  Index n_blocks_;
  Buffer<float> closest_;
  Buffer<float> weights_;
  Matrix<float> block_sums_;
  std::vector<double> totals_;
  std::vector<double> cumulative_;
  std::vector<Label> places_;
  PerWorker<Buffer<float>> tables_;
};

}  // namespace

std::vector<Index> plus_plus_rows(Rows& rows, Index k, int n_trials, Random& random) {
  if (n_trials == 0) n_trials = 2 + static_cast<int>(std::log(static_cast<double>(k)));
  return PlusPlus(rows, k, n_trials).choose(k, random);
}

std::vector<Index> random_rows(const Rows& rows, Index count, Random& random) {
  std::vector<Index> chosen(count);
  if (rows.weights().empty()) {
    // The first steps of a shuffle, storing only the entries that they displace.
    std::unordered_map<Index, Index> displaced;
    const auto entry = [&](Index i) { return displaced.try_emplace(i, i).first->second; };
    for (Index i = 0; i < count; ++i) {
      const Index pick = i + random.below(rows.size() - i);
      chosen[i] = entry(pick);
      displaced[pick] = entry(i);
    }
    return chosen;
  }
  if (count == 1) return {random.choose(rows.weights())};
  // Each row waits an exponential time at a rate of its weight, and the first to arrive are taken.
  std::vector<std::pair<double, Index>> arrivals(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    const double wait = -std::log1p(-random.uniform());
    arrivals[i] = {rows.weight(i) > 0 ? wait / rows.weight(i) : HUGE_VAL, i};
  }
  std::ranges::partial_sort(arrivals, arrivals.begin() + count);
  for (Index i = 0; i < count; ++i) chosen[i] = arrivals[i].second;
  return chosen;
}

Centers seed_centers(Rows& rows, Index k, KMeansInit init, Random& random) {
  Centers centers = rows.copy_rows(init == KMeansInit::random ? random_rows(rows, k, random)
                                                              : plus_plus_rows(rows, k, 0, random));
  if (!std::ranges::all_of(centers.values(), [](double x) { return std::isfinite(x); })) {
    rows.check_values();
  }
  return centers;
}

}  // namespace covey::kmeans
