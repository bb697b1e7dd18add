#include "kmeans/refine.h"

#include <numeric>

#include "kmeans/breathing.h"
#include "kmeans/cost.h"
#include "kmeans/hartigan.h"
#include "kmeans/tune.h"

namespace covey::kmeans {
namespace {

/// The best centres so far for some rows, and the search for better ones.
class Search {
 public:
  Search(Partition& partition, Centers centers, Random& random)
      : partition_(partition), rows_(partition.rows()), random_(random), best_(std::move(centers)) {
    sse_ = partition_.assign(best_).sse;
  }

  const Centers& best() const { return best_; }
  double sse() const { return sse_; }
  Index improvements() const { return improvements_; }

  /// Descends from `centers`, and keeps the result if it is better. Leaves the partition at the
  /// best.
  bool try_centers(Centers centers, double deadline) {
    const double gain = TUNE("GAIN", 3e-3) / static_cast<double>(best_.rows());
    double sse = descend(centers, gain, deadline);
    if (sse < sse_ * (1 + TUNE("HOPE", 0.2) / static_cast<double>(best_.rows()))) {
      for (int round = 0; round < TUNE("HR", 20) && rows_.work() < deadline; ++round) {
        if (rows_.center_rule().unit_length || !hartigan_moves(partition_, centers)) break;
        const double before = std::exchange(sse, descend(centers, gain, deadline));
        if (before - sse < TUNE("HG", 1) * gain * sse) break;
      }
    }
    const bool better = sse < sse_ * (1 - 1e-9);
    if (better) {
      best_ = std::move(centers);
      sse_ = sse;
      ++improvements_;
    } else {
      partition_.assign(best_);
    }
    return better;
  }

  bool breathe(Index depth, double noise, double deadline) {
    Centers more = breathe_in(partition_, best_, depth, noise, random_);
    if (more.rows() == best_.rows()) {
      rows_.add_work(std::max(0.0, deadline - rows_.work()));
      return false;
    }
    descend(more, TUNE("GAININ", 3e-2) / static_cast<double>(best_.rows()), deadline);
    return try_centers(breathe_out(rows_, more, best_.rows(), noise * TUNE("NOUT", 1), random_),
                       deadline);
  }

  void wander(double deadline) {
    while (rows_.work() < deadline) {
      const Index most = std::max<Index>(1, std::lround(best_.rows() * TUNE("WD", 0.25)));
      breathe(1 + random_.below(most), TUNE("NOISE", 1), deadline);
    }
  }

 private:
  double descend(Centers& centers, double gain, double deadline) {
    return run_lloyd(partition_, centers,
                     {.max_iter = 100, .gain_tolerance = gain, .deadline = deadline})
        .sse;
  }

  Partition& partition_;
  Rows& rows_;
  Random& random_;
  Centers best_;
  double sse_;
  Index improvements_ = 0;
};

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

Centers improve_neighborhoods(const Partition& partition, const Centers& centers, Index size,
                              double budget, Random& random) {
  Rows& rows = partition.rows();
  const auto parts = neighborhoods(centers, size, random);
  const Index n_parts = std::ssize(parts);
  std::vector<Index> part_of(centers.rows());
  for (Index p = 0; p < n_parts; ++p) {
    for (const Label c : parts[p]) part_of[c] = p;
  }
  std::vector<std::vector<Index>> members(n_parts);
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
    Search search(local_partition, std::move(local), local_random);
    search.wander(share);
    for (Index c = 0; c < k; ++c) {
      std::copy_n(search.best().row(c), centers.cols(), improved.row(parts[p][c]));
    }
    work[p] = local_rows->work();
  });
  rows.add_work(std::reduce(work.begin(), work.end()) + 5.0 * rows.size() +
                n_parts * centers.rows() * cost::exact_pair(centers.cols()));
  return improved;
}

}  // namespace

Index refine(Partition& partition, Centers& centers, double budget, Random& random,
             bool report_progress) {
  Rows& rows = partition.rows();
  const double deadline = rows.work() + budget;
  const Index k = centers.rows();
  Search search(partition, centers, random);
  search.try_centers(centers, deadline);
  Index depth = std::max<Index>(1, std::lround(k * TUNE("DEPTH", 0.1)));
  while (depth > 0 && rows.work() < deadline) {
    if (!search.breathe(depth, 0, deadline)) depth /= 2;
  }
  const Index size = TUNE("SIZE", 16);
  while (rows.work() < deadline && search.sse() > 0) {
    if (report_progress)
      rows.executor().report(
          {"refining", static_cast<Index>(100 - 100 * (deadline - rows.work()) / budget), 100});
    if (k <= size * 1.3) {
      search.wander(deadline);
      break;
    }
    const double pass = rows.size() * (rows.row_cost(size) + 10) + k * 60;
    const double round = std::min(deadline - rows.work(), TUNE("ROUND", 100) * pass);
    const Index this_size = size * (1 + TUNE("SV", 0) * random.uniform());
    search.try_centers(improve_neighborhoods(partition, search.best(), this_size, round, random),
                       deadline + round / 8);
    for (int b = 0; b < TUNE("GB", 1) && rows.work() < deadline; ++b)
      search.breathe(1 + random.below(3), TUNE("GN", 0.3), deadline);
  }
  centers = search.best();
  return search.improvements();
}

}  // namespace covey::kmeans
