#include "kmeans/seeding.h"

#include <array>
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

  /// `count` rows drawn by their masses, and weighted so that all have the same.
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
    for (std::size_t first = 0; first < centers.size(); first += kMostAtOnce) {
      const auto some = centers.subspan(first, std::min(kMostAtOnce, centers.size() - first));
      pass(some, [&](Index block, std::span<const Label> places) {
        Buffer<float>& table = tables_.local();
        const Index table_size = std::ssize(places) * kBlockRows;
        if (table.size() < table_size) table = Buffer<float>(table_size);
        probe_->distances(block, places, table.data());
        for (const Label c : places) kernels::lower_closest(&table[c * kBlockRows], closest(block));
        float sum = 0;
        kernels::potentials(closest(block), 1, closest(block), weights(block), &sum);
        cumulative_[block] = sum;
      });
    }
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
    if (!(potential() < kFar)) rows_.check_values();
    last_ = centers.back();
  }

  /// Adds the one of `n_trials` drawn rows that leaves the lowest potential, and returns it.
  Index add_best(Index n_trials, Random& random) {
    std::vector<Index> trials(n_trials);
    RunningMasses masses;
    for (Index& row : trials) row = draw(random.uniform(), masses);
    // Of more than one pass can take, the best so far meets each further lot.
    std::span<Index> lot = trials;
    Index best = try_rows(lot.first(std::min(kMostTrials, lot.size())));
    while (lot.size() > kMostTrials) {
      lot[kMostTrials - 1] = lot[best];
      lot = lot.subspan(kMostTrials - 1);
      best = try_rows(lot.first(std::min(kMostTrials, lot.size())));
    }
    double sum = 0;
    for (Index block = 0; block < n_blocks_; ++block) {
      kernels::lower_closest(trial_distances(block) + best * kBlockRows, closest(block));
      cumulative_[block] = sum += block_sums_(block, best);
    }
    return last_ = lot[best];
  }

 private:
  /// Stands for any distance that float32 cannot sum.
  static constexpr float kFar = 0x1p100F;
  /// So that their table stays in the first cache.
  static constexpr std::size_t kMostAtOnce = 64;
  /// So that their distances take no more than 64 bytes a row.
  static constexpr std::size_t kMostTrials = 16;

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

  float* closest(Index block) { return &closest_[block * kBlockRows]; }
  float* trial_distances(Index block) {
    return &trial_distances_[block * block_sums_.cols() * kBlockRows];
  }

  /// Aims at `points`, and calls `measure` for each block with their places in the probe.
  void pass(std::span<const Index> points,
            FunctionRef<void(Index block, std::span<const Label> places)> measure) {
    std::array<Label, kMostAtOnce> places;
    std::iota(places.begin(), places.end(), 0);
    probe_->aim(points);
    const double block_cost = kBlockRows * rows_.row_cost(std::ssize(points));
    rows_.executor().for_blocks(n_blocks_, cost::task_size(block_cost), [&](Range blocks) {
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        for (Index i = 0; i < kBlockRows; i += 16) __builtin_prefetch(closest(block) + i);
        measure(block, std::span(places).first(points.size()));
      }
    });
    rows_.add_work(block_cost * n_blocks_);
  }

  /// Keeps the distances to `trials`, and returns the place of the one with the lowest potential.
  Index try_rows(std::span<const Index> trials) {
    const Index count = std::ssize(trials);
    if (block_sums_.cols() < count) {
      block_sums_ = Matrix<float>(n_blocks_, count);
      trial_distances_ = Buffer<float>(n_blocks_ * count * kBlockRows);
    }
    pass(trials, [&](Index block, std::span<const Label> places) {
      probe_->distances(block, places, trial_distances(block));
      kernels::potentials(trial_distances(block), count, closest(block), weights(block),
                          block_sums_.row(block));
    });
    double totals[kMostTrials] = {};
    for (Index block = 0; block < n_blocks_; ++block) {
      for (Index c = 0; c < count; ++c) totals[c] += block_sums_(block, c);
    }
    return std::min_element(totals, totals + count) - totals;
  }

  void sum_masses(Index block, RunningMasses& masses) const {
    const float* closest = &closest_[block * kBlockRows];
    const float* weight = weights(block);
    float sum = 0;
    for (Index i = 0; i < kBlockRows; ++i) masses.sums[i] = sum += closest[i] * weight[i];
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
  Buffer<float> trial_distances_;
  Matrix<float> block_sums_;  ///< the potential that each trial would leave in each block
  std::vector<double> cumulative_;
  Index last_ = 0;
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
