#include "kmeans/partition.h"

#include <cmath>

#include "kmeans/cost.h"

namespace covey::kmeans {

Partition::Partition(Rows& rows) : rows_(&rows) {}

void Partition::move_to(Rows& rows) {
  rows_ = &rows;
  labels_.clear();
  log_.reset();
}

Partition::Step Partition::assign(const Centers& centers) {
  if (labels_.empty()) {
    std::vector<Label> labels(rows_->size());
    rows_->assign(centers, labels.data(), nullptr);
    return adopt(std::move(labels), centers);
  }
  if (!log_) log_.emplace(rows_->size());
  rows_->assign(centers, labels_.data(), &*log_);
  const std::span<const Move> moves = log_->moves();
  sum_moves(moves, centers);
  log_->clear();
  return finish_step(centers, std::ssize(moves));
}

Partition::Step Partition::adopt(std::vector<Label> labels, const Centers& centers) {
  labels_ = std::move(labels);
  sum_all(centers);
  return finish_step(centers, rows_->size());
}

void Partition::accumulate(Index count, FunctionRef<void(Range, ClusterSums&)> apply) {
  const Index k = anchors_.rows();
  // A task has to outweigh clearing and adding sums of its own.
  const double overhead = 2 * static_cast<double>(k * anchors_.cols()) / rows_->exact_cost();
  const Index task = std::max(
      {cost::task_size(rows_->exact_cost()), divide_up(count, 64), static_cast<Index>(overhead)});
  if (count < 2 * task) {
    apply({0, count}, sums_);
    return;
  }
  sums_ += rows_->executor().sum_blocks(count, divide_up(count, count / task), [&](Range range) {
    ClusterSums sums(k, rows_->cols());
    apply(range, sums);
    return sums;
  });
}

void Partition::clear_sums(Index cluster) {
  sums_.tallies[cluster] = {};
  std::fill_n(sums_.offsets.row(cluster), sums_.offsets.cols(), 0);
}

void Partition::sum_all(const Centers& around) {
  const Index k = around.rows();
  if (anchors_.rows() != k) {
    anchors_ = AlignedMatrix<double>(k, ClusterSums::padded(rows_->cols()));
    sums_ = ClusterSums(k, rows_->cols());
  } else {
    for (Index c = 0; c < k; ++c) clear_sums(c);
  }
  for (Index c = 0; c < k; ++c) rows_->make_anchor(around.row(c), anchors_.row(c));
  accumulate(rows_->size(), [&](Range range, ClusterSums& sums) {
    constexpr Index kBatch = 512;
    Move moves[kBatch];
    for (Index first = range.begin; first < range.end; first += kBatch) {
      const Index count = std::min(kBatch, range.end - first);
      for (Index m = 0; m < count; ++m) {
        moves[m] = {first + m, kernels::kNoCluster, labels_[first + m]};
      }
      rows_->apply_moves(std::span(moves, count), anchors_, sums);
    }
  });
  rows_->add_work(rows_->exact_cost() * rows_->size());
}

void Partition::sum_moves(std::span<const Move> moves, const Centers& centers) {
  if (centers.rows() > anchors_.rows()) {
    anchors_ = anchors_.extended(centers.rows());
    sums_ = sums_.extended(centers.rows());
  }
  for (Index c = 0; c < centers.rows(); ++c) {
    if (count(c) == 0) rows_->make_anchor(centers.row(c), anchors_.row(c));
  }
  accumulate(std::ssize(moves), [&](Range range, ClusterSums& sums) {
    rows_->apply_moves(moves.subspan(range.begin, range.size()), anchors_, sums);
  });
  for (Index c = 0; c < anchors_.rows(); ++c) {
    if (count(c) == 0) clear_sums(c);  // all that they hold is rounding error
  }
  rows_->add_work(2 * rows_->exact_cost() * static_cast<double>(moves.size()));
}

void Partition::find_best_centers(const Centers& centers) {
  const Index k = centers.rows();
  if (best_centers_.rows() != k) best_centers_ = Centers(k, centers.cols());
  steps_.resize(k);
  const double cluster_cost = 2 * cost::exact_pair(centers.cols());
  rows_->executor().for_blocks(k, cost::task_size(cluster_cost), [&](Range clusters) {
    kernels::best_centers(sums_, anchors_, clusters, rows_->center_rule(), centers,
                          best_centers_.span(), steps_.data());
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
  ClusterSums sums = sums_.extended(anchors_.rows());
  rows_->apply_moves(moves, anchors_, sums);
  Centers after(best_centers_.rows(), best_centers_.cols());
  std::vector<kernels::ClusterStep> steps(after.rows());
  kernels::best_centers(sums, anchors_, {0, after.rows()}, rows_->center_rule(), best_centers_,
                        after.span(), steps.data());
  return after;
}

double Partition::mean_variance() const {
  // Chan's formula merges the clusters one at a time.
  const Index cols = rows_->cols();
  std::vector<double> mean(cols);
  double total_weight = 0;
  double scatter = 0;
  for (Index c = 0; c < best_centers_.rows(); ++c) {
    if (count(c) == 0) continue;
    const double share = weight(c) / (total_weight + weight(c));
    const double inverse_weight = 1 / weight(c);
    double squares = 0;
    for (Index j = 0; j < cols; ++j) {
      const double gap = anchors_.row(c)[j] + sums_.offsets.row(c)[j] * inverse_weight - mean[j];
      mean[j] += share * gap;
      squares += gap * gap;
    }
    scatter += steps_[c].scatter + squares * total_weight * share;
    total_weight += weight(c);
  }
  return scatter / total_weight / static_cast<double>(cols);
}

}  // namespace covey::kmeans
