#include "kmeans/lloyd.h"

#include <algorithm>
#include <optional>

namespace covey::kmeans {
namespace {

/// Hands out the rows of positive weight and distance, farthest first. Equal rows of one cluster
/// come together, so that a row of weight w behaves as w copies of it would.
class FarthestRows {
 public:
  FarthestRows(const Partition& partition, const Centers& centers)
      : partition_(partition),
        distances_(partition.rows().distances(centers, partition.labels().data())) {
    for (Index i = 0; i < distances_.size(); ++i) {
      if (distances_[i] > 0 && partition.rows().weight(i) > 0) heap_.push_back(i);
    }
    std::ranges::make_heap(heap_, nearer());
  }

  /// Empty when no row is left.
  std::vector<Index> next() {
    while (!heap_.empty() && (tied_.empty() || distances_[heap_[0]] == distances_[tied_[0]])) {
      std::ranges::pop_heap(heap_, nearer());
      tied_.push_back(heap_.back());
      heap_.pop_back();
    }
    if (tied_.empty()) return {};
    const Rows& rows = partition_.rows();
    const Index first = tied_[0];
    std::vector<double> wanted(rows.cols());
    std::vector<double> other(rows.cols());
    rows.copy_row(first, wanted.data());
    std::vector<Index> equal;
    std::erase_if(tied_, [&](Index i) {
      if (partition_.labels()[i] != partition_.labels()[first]) return false;
      rows.copy_row(i, other.data());
      if (other == wanted) equal.push_back(i);
      return other == wanted;
    });
    return equal;
  }

 private:
  struct Nearer {
    const double* distances;
    bool operator()(Index a, Index b) const {
      return std::pair(distances[a], b) < std::pair(distances[b], a);
    }
  };
  Nearer nearer() const { return {distances_.data()}; }

  const Partition& partition_;
  Buffer<double> distances_;
  std::vector<Index> heap_;
  std::vector<Index> tied_;
};

/// The next centres when some clusters are empty: each takes the farthest row that another cluster
/// can spare. Counts them in `relocations`.
Centers fill_empty_clusters(const Partition& partition, const Centers& centers,
                            Index& relocations) {
  FarthestRows farthest(partition, centers);
  std::vector<Index> counts(centers.rows());
  for (Index c = 0; c < centers.rows(); ++c) counts[c] = partition.count(c);
  std::vector<Move> moves;
  for (Label empty = 0; empty < centers.rows(); ++empty) {
    while (counts[empty] == 0) {
      const std::vector<Index> equal_rows = farthest.next();
      if (equal_rows.empty()) break;
      const Label donor = partition.labels()[equal_rows[0]];
      if (counts[donor] == std::ssize(equal_rows)) continue;
      counts[donor] -= std::ssize(equal_rows);
      counts[empty] += std::ssize(equal_rows);
      for (const Index row : equal_rows) moves.push_back({row, donor, empty});
      ++relocations;
    }
  }
  Centers next = partition.best_centers_after(moves);
  for (const Move& move : moves) partition.rows().copy_row(move.row, next.row(move.to));
  return next;
}

}  // namespace

LloydRun run_lloyd(Partition& partition, Centers& centers, const LloydLimits& limits,
                   bool report_progress) {
  LloydRun run;
  Partition::Step step = partition.assign(centers);
  const double shift_limit =
      limits.shift_tolerance > 0 ? limits.shift_tolerance * partition.mean_variance() : 0;
  while (!run.converged && run.iterations() < limits.max_iter) {
    if (report_progress) {
      partition.rows().executor().report({"iterating", run.iterations(), limits.max_iter});
    }
    run.history.push_back(step.sse);
    const Index earlier_relocations = run.relocations;
    Centers filled;
    if (step.n_empty > 0) filled = fill_empty_clusters(partition, centers, run.relocations);
    const bool relocated = run.relocations > earlier_relocations;
    if (!relocated && (step.shift == 0 || (step.moved == 0 && run.iterations() > 1))) {
      run.converged = true;
      break;
    }
    centers = relocated ? filled : partition.best_centers();
    const Partition::Step last = std::exchange(step, partition.assign(centers));
    const bool small_step =
        last.shift <= shift_limit || last.sse - step.sse <= limits.gain_tolerance * step.sse;
    run.converged = small_step && !relocated && step.n_empty == 0;
    if (partition.rows().work() >= limits.deadline) break;
  }
  // The last permitted iteration may have reached a fixed point.
  run.converged = run.converged || (step.shift == 0 && step.n_empty == 0);
  run.sse = step.sse;
  return run;
}

}  // namespace covey::kmeans
