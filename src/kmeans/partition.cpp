#include "kmeans/partition.h"

#include <cmath>

#include "kmeans/cost.h"
#include "kmeans/large_centers.h"

namespace covey::kmeans {

Partition::Partition(Rows& rows) : rows_(&rows) {}

void Partition::move_to(Rows& rows) {
  rows_ = &rows;
  labels_.clear();
  log_.reset();
}

Partition::Step Partition::assign(const Centers& centers) {
  settled_.assign(centers.rows(), 0);
  if (labels_.empty()) {
    std::vector<Label> labels(rows_->size());
    rows_->assign(centers, labels.data(), nullptr);
    return adopt(std::move(labels), centers);
  }
  return reassign(centers);
}

Partition::Step Partition::advance(Centers& centers) {
  std::swap(centers, best_centers_);
  for (Index c = 0; c < centers.rows(); ++c) settled_[c] = steps_[c].shift == 0 ? 1 : 0;
  return reassign(centers);
}

Partition::Step Partition::reassign(const Centers& centers) {
  if (!log_) log_.emplace(rows_->size());
  rows_->assign(centers, labels_.data(), &*log_);
  const std::span<const Move> moves = log_->moves();
  sum_moves(moves, centers);
  settled_.resize(n_sums());
  for (const Move& move : moves) settled_[move.from] = settled_[move.to] = 0;
  log_->clear();
  return finish_step(centers, std::ssize(moves));
}

Partition::Step Partition::adopt(std::vector<Label> labels, const Centers& centers) {
  labels_ = std::move(labels);
  sum_all(centers);
  return finish_step(centers, rows_->size());
}

void Partition::accumulate(Index count, FunctionRef<void(Range, ClusterSums&)> apply) {
  const Index k = n_sums();
  // A task has to outweigh clearing and adding sums of its own.
  const double overhead = (rows_->are_mostly_zero() ? 8 : 2) *
                          static_cast<double>(k * anchors_.cols()) / rows_->exact_cost();
  const Index task = std::max(
      {cost::task_size(rows_->exact_cost()), divide_up(count, 64), static_cast<Index>(overhead)});
  // Rows that are mostly zero share their threads out by cluster, given enough of those.
  if (count < 2 * task || (rows_->are_mostly_zero() && k >= 4)) {
    apply({0, count}, sums_);
    return;
  }
  sums_ += rows_->executor().sum_blocks(count, divide_up(count, count / task), [&](Range range) {
    ClusterSums sums(k, rows_->cols());
    apply(range, sums);
    return sums;
  });
}

void Partition::make_anchor(Index cluster, const Centers& around) {
  if (rows_->needs_anchors()) rows_->make_anchor(around.row(cluster), anchors_.row(cluster));
}

void Partition::clear_sums(Index cluster) {
  sums_.tallies[cluster] = {};
  std::fill_n(sums_.offsets.row(cluster), sums_.offsets.cols(), 0);
}

void Partition::sum_all(const Centers& around) {
  const Index k = around.rows();
  settled_.assign(k, 0);
  if (n_sums() != k) {
    anchors_ =
        AlignedMatrix<double>(rows_->needs_anchors() ? k : 1, ClusterSums::padded(rows_->cols()));
    sums_ = ClusterSums(k, rows_->cols());
  } else {
    for (Index c = 0; c < k; ++c) clear_sums(c);
  }
  for (Index c = 0; c < k; ++c) make_anchor(c, around);
  accumulate(rows_->size(), [&](Range range, ClusterSums& sums) {
    // Sparse rows sort each batch by cluster.
    const Index batch = std::min<Index>(range.size(), rows_->are_mostly_zero() ? 65'536 : 512);
    Buffer<Move> moves(batch);
    for (Index first = range.begin; first < range.end; first += batch) {
      const Index count = std::min(batch, range.end - first);
      for (Index m = 0; m < count; ++m) {
        moves[m] = {first + m, kernels::kNoCluster, labels_[first + m]};
      }
      rows_->apply_moves(std::span(moves.data(), count), anchors(), sums);
    }
  });
  rows_->add_work(rows_->exact_cost() * rows_->size());
}

void Partition::sum_moves(std::span<const Move> moves, const Centers& centers) {
  if (centers.rows() > n_sums()) {
    if (rows_->needs_anchors()) anchors_ = anchors_.extended(centers.rows());
    sums_ = sums_.extended(centers.rows());
  }
  for (Index c = 0; c < centers.rows(); ++c) {
    if (count(c) == 0) make_anchor(c, centers);
  }
  accumulate(std::ssize(moves), [&](Range range, ClusterSums& sums) {
    rows_->apply_moves(moves.subspan(range.begin, range.size()), anchors(), sums);
  });
  for (Index c = 0; c < n_sums(); ++c) {
    if (count(c) == 0) clear_sums(c);  // all that they hold is rounding error
  }
  rows_->add_work(2 * rows_->exact_cost() * static_cast<double>(moves.size()));
}

void Partition::find_best_centers(const Centers& centers) {
  const Index k = centers.rows();
  if (best_centers_.rows() != k) {
    best_centers_ = {};
    best_centers_ = large_centers(k, centers.cols());
  }
  steps_.resize(k);
  const double cluster_cost = 2 * cost::exact_pair(centers.cols());
  rows_->executor().for_blocks(k, cost::task_size(cluster_cost), [&](Range clusters) {
    // Runs of clusters that have changed.
    for (Range run{clusters.begin, clusters.begin}; run.end < clusters.end; run.begin = ++run.end) {
      while (run.end < clusters.end && settled_[run.end] == 0) ++run.end;
      kernels::best_centers(sums_, anchors(), run, rows_->center_rule(), centers,
                            best_centers_.span(), steps_.data());
    }
  });
  rows_->add_work(500 + cluster_cost * k);
}

bool Partition::sums_have_cancelled() const {
  constexpr double kMostLost = 0x1p16;  // leaves 37 good bits
  double summed = 0;
  double scatter = 0;
  for (Index c = 0; c < best_centers_.rows(); ++c) {
    const kernels::Tally& tally = sums_.tallies[c];
    if (tally.count == 0) continue;
    if (tally.lost_weight > kMostLost * tally.weight) return true;
    summed += tally.squares + tally.lost_squares;
    scatter += steps_[c].scatter;
  }
  return summed > kMostLost * scatter;
}

Partition::Step Partition::finish_step(const Centers& centers, Index moved) {
  find_best_centers(centers);
  // A mean from cancelled sums may itself be a poor anchor, hence the second round.
  for (int round = 0; round < 2 && moved > 0 && sums_have_cancelled(); ++round) {
    sum_all(best_centers_);
    find_best_centers(centers);
  }
  Step step{.moved = moved};
  for (Index c = 0; c < centers.rows(); ++c) {
    step.sse += steps_[c].sse;
    step.shift += steps_[c].shift;
    step.n_empty += count(c) == 0;
  }
  if (!std::isfinite(step.sse)) {
    rows_->check_values();
    fail_out_of_range();
  }
  return step;
}

Centers Partition::best_centers_after(std::span<const Move> moves) const {
  ClusterSums sums = sums_.extended(n_sums());
  rows_->apply_moves(moves, anchors(), sums);
  Centers after(best_centers_.rows(), best_centers_.cols());
  std::vector<kernels::ClusterStep> steps(after.rows());
  kernels::best_centers(sums, anchors(), {0, after.rows()}, rows_->center_rule(), best_centers_,
                        after.span(), steps.data());
  return after;
}

double Partition::mean_variance() const {
  // Chan's formula merges the clusters one at a time.
  const Index cols = rows_->cols();
  std::vector<double> mean(cols);
  std::vector<double> gaps(cols);
  double total_weight = 0;
  double scatter = 0;
  for (Index c = 0; c < best_centers_.rows(); ++c) {
    if (count(c) == 0) continue;
    const double share = weight(c) / (total_weight + weight(c));
    const double inverse_weight = 1 / weight(c);
    const double* anchor = anchors().row(c);
    const double* offsets = sums_.offsets.row(c);
    for (Index j = 0; j < cols; ++j) {
      gaps[j] = anchor[j] + offsets[j] * inverse_weight - mean[j];
      mean[j] += share * gaps[j];
    }
    scatter += steps_[c].scatter + kernels::squared_norm(gaps.data(), cols) * total_weight * share;
    total_weight += weight(c);
  }
  return scatter / total_weight / static_cast<double>(cols);
}

}  // namespace covey::kmeans
