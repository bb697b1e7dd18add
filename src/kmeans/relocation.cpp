#include "kmeans/relocation.h"

#include <algorithm>

namespace covey::kmeans {

FarthestRows::FarthestRows(const Partition& partition, const Centers& centers)
    : partition_(partition),
      distances_(partition.rows().distances(centers, partition.labels().data())) {
  for (Index i = 0; i < distances_.size(); ++i) {
    if (distances_[i] > 0 && partition.rows().weight(i) > 0) heap_.push_back(i);
  }
  std::ranges::make_heap(heap_, nearer());
}

std::vector<Index> FarthestRows::next() {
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

Index relocate(std::vector<Index> counts, FunctionRef<std::optional<EqualRows>()> next,
               FunctionRef<void(Label)> move) {
  Index filled = 0;
  for (Label empty = 0; empty < std::ssize(counts); ++empty) {
    while (counts[empty] == 0) {
      const std::optional<EqualRows> rows = next();
      if (!rows) return filled;
      if (counts[rows->cluster] == rows->count) continue;
      counts[rows->cluster] -= rows->count;
      counts[empty] += rows->count;
      move(empty);
      ++filled;
    }
  }
  return filled;
}

Centers fill_empty_clusters(const Partition& partition, const Centers& centers,
                            Index& relocations) {
  FarthestRows farthest(partition, centers);
  std::vector<Index> counts(centers.rows());
  for (Index c = 0; c < centers.rows(); ++c) counts[c] = partition.count(c);
  std::vector<Index> rows;
  std::vector<Move> moves;
  const auto next = [&]() -> std::optional<EqualRows> {
    rows = farthest.next();
    if (rows.empty()) return {};
    return EqualRows{partition.labels()[rows[0]], std::ssize(rows)};
  };
  relocations += relocate(std::move(counts), next, [&](Label empty) {
    for (const Index row : rows) moves.push_back({row, partition.labels()[row], empty});
  });
  Centers filled = partition.best_centers_after(moves);
  for (const Move& move : moves) partition.rows().copy_row(move.row, filled.row(move.to));
  return filled;
}

}  // namespace covey::kmeans
