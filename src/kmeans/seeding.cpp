#include "kmeans/seeding.h"

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "kernels/potentials.h"
#include "kmeans/cost.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;

/// Rows that centres are drawn from, each with its weight and its squared distance to the nearest
/// centre so far. Their product is the row's mass, and the sum of the masses is the potential.
///
/// `add_best` takes one pass, which scores the candidates and on the way applies the previous
/// winner. So a draw sees block sums that include the last winner, but rows that do not; it
/// measures that winner again, only in the block that it lands in.
class Pool {
 public:
  /// All the rows, before any centre.
  Pool(Rows& rows, Index passes) : Pool(rows, {}, passes, !rows.weights().empty()) {
    if (rows.weights().empty()) return;
    const double heaviest = std::ranges::max(rows.weights());
    for (Index i = 0; i < rows.size(); ++i) {
      weights_[i] = static_cast<float>(rows.weight(i) / heaviest);
    }
  }

  /// `count` rows drawn by their masses, and weighted so that all have the same. Call it after
  /// `add`.
  Pool sample(Index count, Random& random) {
    std::vector<double> shares(count);
    for (Index s = 0; s < count; ++s) shares[s] = (s + random.uniform()) / count;
    std::vector<Index> members(count);
    rows_.executor().for_blocks(count, 1024, [&](Range range) {
      RunningMasses masses;
      for (Index s = range.begin; s < range.end; ++s) members[s] = draw(shares[s], masses);
    });
    Pool few(rows_, std::move(members), 0, true);
    for (Index s = 0; s < count; ++s) {
      few.closest_[s] = closest_[few.members_[s]];
      few.weights_[s] = 1 / std::max(few.closest_[s], 1 / kFar);
    }
    few.add({&last_, 1});
    return few;
  }

  double potential() const { return cumulative_.back(); }

  void add(std::span<const Index> centers) {
    const Index count = std::ssize(centers);
    for (Index first = 0; first < count; first += kMostAtOnce) {
      pass(centers.subspan(first, std::min(kMostAtOnce, count - first)), 0);
    }
    if (!(potential() < kFar)) rows_.check_values();
    last_ = centers.back();
    unapplied_.reset();
  }

  /// Adds the one of `n_trials` drawn rows that leaves the lowest potential, and returns it.
  Index add_best(Index n_trials, Random& random) {
    std::vector<double> shares(n_trials);
    for (double& share : shares) share = random.uniform();
    std::vector<Index> points(n_trials + 1, last_);
    const Index draws_per_task = cost::task_size(4 * kBlockRows * rows_.row_cost(1));
    rows_.executor().for_blocks(n_trials, draws_per_task, [&](Range trials) {
      RunningMasses masses;
      for (Index t = trials.begin; t < trials.end; ++t) points[t + 1] = draw(shares[t], masses);
    });
    unapplied_ = static_cast<Label>(1 + pass(points, n_trials));
    return last_ = points[*unapplied_];
  }

 private:
  /// Stands for any distance that float32 cannot sum.
  static constexpr float kFar = 0x1p100F;
  /// So that their table stays in the first cache.
  static constexpr Index kMostAtOnce = 64;

  /// The running sum of the masses in the block that the last draw landed in.
  struct RunningMasses {
    Index block = -1;
    float sums[kBlockRows];
  };

  Pool(Rows& rows, std::vector<Index> members, Index passes, bool weighted)
      : rows_(rows),
        members_(std::move(members)),
        size_(members_.empty() ? rows.size() : std::ssize(members_)),
        n_blocks_(divide_up(size_, kBlockRows)),
        probe_(members_.empty() ? rows.probe(passes) : rows.probe_some(members_)),
        closest_(n_blocks_ * kBlockRows, kFar),
        weights_((weighted ? n_blocks_ : 1) * kBlockRows, 1),
        cumulative_(n_blocks_),
        tables_(rows.executor()) {
    std::fill(closest_.begin() + size_, closest_.end(), 0);  // the padding counts for nothing
  }

  const float* weights(Index block) const {
    return &weights_[weights_.size() > kBlockRows ? block * kBlockRows : 0];
  }

  /// Makes centres of all `points` but the last `n_candidates`. Returns the best of those, if any,
  /// and sets `cumulative_` as if it were a centre too.
  Index pass(std::span<const Index> points, Index n_candidates) {
    const Index n_centers = std::ssize(points) - n_candidates;
    const Index n_sums = std::max<Index>(n_candidates, 1);
    if (block_sums_.cols() != n_sums) block_sums_ = Matrix<float>(n_blocks_, n_sums);
    std::vector<Label> places(points.size());
    std::iota(places.begin(), places.end(), 0);
    probe_->aim(points);
    const double block_cost = kBlockRows * rows_.row_cost(std::ssize(points));
    rows_.executor().for_blocks(n_blocks_, cost::task_size(block_cost), [&](Range blocks) {
      Buffer<float>& table = tables_.local();
      const Index table_size = std::ssize(points) * kBlockRows;
      if (table.size() < table_size) table = Buffer<float>(table_size);
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        float* closest = &closest_[block * kBlockRows];
        for (Index i = 0; i < kBlockRows; i += 16) __builtin_prefetch(closest + i);
        probe_->distances(block, places, table.data());
        for (Index c = 0; c < n_centers; ++c)
          kernels::lower_closest(&table[c * kBlockRows], closest);
        kernels::potentials(n_candidates > 0 ? &table[n_centers * kBlockRows] : closest, n_sums,
                            closest, weights(block), block_sums_.row(block));
      }
    });
    rows_.add_work(block_cost * n_blocks_);

    std::vector<double> totals(n_sums);
    for (Index block = 0; block < n_blocks_; ++block) {
      for (Index c = 0; c < n_sums; ++c) totals[c] += block_sums_(block, c);
    }
    const Index best = std::ranges::min_element(totals) - totals.begin();
    double sum = 0;
    for (Index block = 0; block < n_blocks_; ++block) {
      cumulative_[block] = sum += block_sums_(block, best);
    }
    return best;
  }

  void sum_masses(Index block, RunningMasses& masses) const {
    const float* closest = &closest_[block * kBlockRows];
    float* sums = masses.sums;
    if (unapplied_) {
      probe_->distances(block, std::span(&*unapplied_, 1), sums);
      for (Index i = 0; i < kBlockRows; ++i) sums[i] = std::min(closest[i], sums[i]);
      closest = sums;
    }
    const float* weight = weights(block);
    float sum = 0;
    for (Index i = 0; i < kBlockRows; ++i) sums[i] = sum += closest[i] * weight[i];
    masses.block = block;
  }

  /// The row at which the running sum of the masses reaches `share` of the potential.
  Index draw(double share, RunningMasses& masses) const {
    // With nothing left to cover, every row is on a centre.
    if (potential() == 0) return static_cast<Index>(share * rows_.size());
    double target = std::min(share * potential(), std::nextafter(potential(), 0));
    Index block = masses.block;
    if (block <= 0 || target < cumulative_[block - 1] || target >= cumulative_[block]) {
      block = std::ranges::upper_bound(cumulative_, target) - cumulative_.begin();
    }
    if (block != masses.block) sum_masses(block, masses);
    if (block > 0) target -= cumulative_[block - 1];
    // Counted with no branch. Rounding may put the target past the block's last mass.
    const float total = masses.sums[kBlockRows - 1];
    const auto within = static_cast<float>(target);
    const float limit = within < total ? within : std::nextafter(total, -1.0F);
    std::int32_t passed = 0;
    for (const float sum : masses.sums) passed += sum <= limit ? 1 : 0;
    const Index drawn = block * kBlockRows + passed;
    return members_.empty() ? drawn : members_[drawn];
  }

  Rows& rows_;
  std::vector<Index> members_;  ///< empty for all the rows
  Index size_;
  Index n_blocks_;
  std::unique_ptr<Probe> probe_;
  Buffer<float> closest_;
  Buffer<float> weights_;
  Matrix<float> block_sums_;
  std::vector<double> cumulative_;
  Index last_ = 0;
  std::optional<Label> unapplied_;  ///< the last winner's place among the probe's points
  PerWorker<Buffer<float>> tables_;
};

}  // namespace

std::vector<Index> plus_plus_rows(Rows& rows, Index k, int n_trials, Random& random) {
  const Index sample_size = std::max<Index>(2048, 64 * k);
  const bool sampled = rows.size() >= 2 * sample_size;
  // One more trial makes up for judging them on a sample.
  if (n_trials == 0) n_trials = 2 + static_cast<int>(std::log(static_cast<double>(k))) + sampled;
  std::vector<Index> chosen = random_rows(rows, 1, random);
  const auto extend = [&](Pool& pool, double lowest_potential) {
    while (std::ssize(chosen) < k && pool.potential() >= lowest_potential) {
      if (k > 2) rows.executor().report({"seeding", std::ssize(chosen), k});
      chosen.push_back(pool.add_best(n_trials, random));
    }
  };

  Pool all(rows, sampled ? 2 : k);
  // A sample stands for the rows until the potential has fallen so far that rows which it lacks
  // could hold much of the rest.
  for (std::size_t applied = 0; applied == 0 || std::ssize(chosen) < k;) {
    all.add(std::span(chosen).subspan(applied));
    applied = chosen.size();
    if (sampled && all.potential() > 0 && k > 1) {
      Pool few = all.sample(sample_size, random);
      extend(few, few.potential() / 4);
    } else {
      extend(all, 0);
    }
  }
  return chosen;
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

std::vector<Index> seed_rows(Rows& rows, Index k, KMeansInit init, Random& random) {
  return init == KMeansInit::random ? random_rows(rows, k, random)
                                    : plus_plus_rows(rows, k, 0, random);
}

Centers seed_centers(Rows& rows, Index k, KMeansInit init, Random& random) {
  Centers centers = rows.copy_rows(seed_rows(rows, k, init, random));
  if (!std::ranges::all_of(centers.values(), [](double x) { return std::isfinite(x); })) {
    rows.check_values();
  }
  return centers;
}

}  // namespace covey::kmeans
