#include "kmeans/coded_centers.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "kmeans/cost.h"

namespace covey::kmeans {
namespace {

using kernels::Codes;

/// Orders `labels` so that each run of `group_size` holds near neighbours, by halving them again
/// and again along their main direction.
void order_by_neighborhood(const Centers& centers, std::span<Index> labels, Index group_size) {
  const Index count = std::ssize(labels);
  if (count <= group_size) return;
  const Index cols = centers.cols();
  Centers poles(2, cols);
  std::copy_n(centers.row(labels.front()), cols, poles.row(0));
  std::copy_n(centers.row(labels.back()), cols, poles.row(1));
  const Index middle = divide_up(count, group_size) / 2 * group_size;
  std::vector<std::pair<double, Index>> sides(count);
  constexpr int kRounds = 3;  // of 2-means with halves of fixed size
  for (int round = 0; round < kRounds; ++round) {
    for (Index i = 0; i < count; ++i) {
      const double* center = centers.row(labels[i]);
      const double side = kernels::squared_distance(center, poles.row(0), cols) -
                          kernels::squared_distance(center, poles.row(1), cols);
      sides[i] = {std::isnan(side) ? 0 : side, labels[i]};
    }
    std::ranges::sort(sides);
    if (round + 1 == kRounds) break;
    poles = Centers(2, cols);
    for (Index i = 0; i < count; ++i) {
      double* pole = poles.row(i < middle ? 0 : 1);
      const double* center = centers.row(sides[i].second);
      const double share = 1.0 / static_cast<double>(i < middle ? middle : count - middle);
      for (Index j = 0; j < cols; ++j) pole[j] += share * center[j];
    }
  }
  for (Index i = 0; i < count; ++i) labels[i] = sides[i].second;
  order_by_neighborhood(centers, labels.first(middle), group_size);
  order_by_neighborhood(centers, labels.subspan(middle), group_size);
}

}  // namespace

CodedCenters::CodedCenters(kernels::CodeType type, std::vector<double> origin, double scale,
                           Index max_groups, bool repeated, bool by_neighborhood)
    : type_(type),
      origin_(std::move(origin)),
      scale_(scale),
      max_groups_(max_groups),
      repeated_(repeated),
      by_neighborhood_(by_neighborhood) {}

void CodedCenters::regroup(const Centers& centers) {
  const Index k = centers.rows();
  const Index n_slots = round_up(k, kernels::kSlotMultiple);
  group_size_ = round_up(divide_up(k, max_groups_), 2 * kernels::kSlotMultiple);
  label_in_slot_.resize(k);
  std::iota(label_in_slot_.begin(), label_in_slot_.end(), 0);
  if (by_neighborhood_) order_by_neighborhood(centers, label_in_slot_, group_size_);
  group_of_.resize(k);
  for (Index slot = 0; slot < k; ++slot) group_of_[label_in_slot_[slot]] = slot / group_size_;

  const Index stride = Codes::stride(type_, centers.cols());
  codes_ = Buffer<std::int32_t>(n_slots * stride + 16, 0);
  framed_ = AlignedMatrix<float>(k, round_up(centers.cols(), 16));
  bias_.assign(n_slots, 0);
  for (auto* values : {&step_, &squared_norm_, &residual_, &reach_, &drift_}) {
    values->assign(n_slots, 0);
  }
  base_.assign(n_slots, 0x1p120F);  // a spare slot is farther than any centre
}

bool CodedCenters::code(const Centers& centers, Range slots) {
  const Index cols = centers.cols();
  const Index stride = Codes::stride(type_, cols);
  for (Index slot = slots.begin; slot < slots.end; ++slot) {
    const Index label = label_in_slot_[slot];
    const double* center = centers.row(label);
    if (continues_) {
      const double moved = kernels::squared_distance(center, previous_.row(label), cols);
      drift_[label] = static_cast<float>(std::sqrt(moved) * scale_) * kernels::kRoundUp;
      if (moved == 0) continue;
    }
    if (repeated_) std::copy_n(center, cols, previous_.row(label));
    const Codes out{&codes_[slot * stride], &step_[slot], &squared_norm_[slot], &residual_[slot]};
    if (!kernels::quantize(kernels::RowSet<double>{center, cols}, {0, 1}, {origin_.data(), scale_},
                           type_, framed_.row(slot), out)) {
      return false;
    }
    if (type_ == kernels::CodeType::int8) {
      const auto* bytes = reinterpret_cast<const std::int8_t*>(out.values);
      bias_[slot] = -128 * std::accumulate(bytes, bytes + cols, 0);
    }
  }
  return true;
}

void CodedCenters::set_error_terms() {
  const Index k = std::ssize(label_in_slot_);
  const float share = kernels::rounding_share(std::ssize(origin_));
  double residuals = 0;
  double norms = 0;
  for (Index slot = 0; slot < k; ++slot) {
    base_[slot] = squared_norm_[slot] * (1 - share);
    reach_[slot] = std::sqrt(squared_norm_[slot]) * (1 + share) + 0x1p-50F;
    residuals += residual_[slot];
    norms += reach_[slot];
  }
  relative_residual_ = static_cast<float>(residuals / norms);
  group_drift_.assign(divide_up(k, group_size_), 0);
  for (Index slot = 0; slot < k; ++slot) {
    reach_[slot] = std::max(reach_[slot], residual_[slot] / relative_residual_ * kernels::kRoundUp);
    float& largest = group_drift_[slot / group_size_];
    largest = std::max(largest, drift_[label_in_slot_[slot]]);
  }
}

bool CodedCenters::update(const Centers& centers, const Executor& executor) {
  continues_ = previous_.rows() == centers.rows();
  if (!continues_) {
    regroup(centers);
    if (repeated_) previous_ = Centers(centers.rows(), centers.cols());
  }
  std::atomic<bool> coded = true;
  executor.for_blocks(centers.rows(), cost::task_size(2 * cost::quantize_row(centers.cols())),
                      [&](Range slots) {
                        if (!code(centers, slots)) coded = false;
                      });
  if (coded) set_error_terms();
  return coded;
}

kernels::ScreenCenters CodedCenters::view() const {
  return {.type = type_,
          .cols = std::ssize(origin_),
          .n_slots = std::ssize(base_),
          .group_size = group_size_,
          .codes = codes_.data(),
          .bias = bias_.data(),
          .step = step_.data(),
          .base = base_.data(),
          .reach = reach_.data(),
          .relative_residual = relative_residual_,
          .drift = drift_.data(),
          .group_of = group_of_.data(),
          .group_drift = group_drift_.data()};
}

}  // namespace covey::kmeans
