#include "kmeans/sparse_search.h"

#include <atomic>
#include <bit>
#include <cmath>

#include "kernels/panels.h"

namespace covey::kmeans {

using kernels::kBlockRows;

template <class T>
std::vector<double> SparseSearch<T>::prepare(const Centers& centers) {
  const bool comparable = centers.rows() == centers_.size();
  centers_.prepare(centers, executor_);
  std::vector<double> moved = table_.fill(centers, executor_);
  if (!comparable) return {};
  TwoNearest farthest{-1, -1, 0, 0};
  for (Label c = 0; c < centers.rows(); ++c) {
    // With room for the rounding of both copies, and for underflow.
    moved[c] = 1.01 * std::sqrt(moved[c]) + 0x1p-22 * std::sqrt(centers_.squared_norm(c)) + 0x1p-55;
    if (!std::isfinite(moved[c])) return {};
    farthest.offer(c, -moved[c]);
  }
  for (Label c = 0; c < centers.rows(); ++c) {
    moved[c] -= c == farthest.first ? farthest.second_distance : farthest.first_distance;
  }
  return moved;
}

template <class T>
TwoNearest SparseSearch<T>::search(Index i, const SparseRow<T>& row, float* dots) {
  table_.dots(row, dots);
  // With u = 2^-24, twice a product of m entries is off by at most (m + 2) u (|x|^2 + |c|^2).
  // Doubling that covers the higher orders, underflow, and the float64 sums.
  const double error = 0x1p-23 * static_cast<double>(row.values.size() + 8);
  const auto norms = [&](Label c) { return row.squared_norm + centers_.squared_norm(c); };
  const auto at_least = [&](Label c) {
    return suits_float(norms(c)) ? std::max(0.0, norms(c) * (1 - error) - 2.0 * dots[c]) : 0;
  };
  // Keys order as the bounds do and hold the label, so the lowest two are kept without a branch.
  constexpr std::uint64_t kLabelBits = kernels::kMaxCenters - 1;
  auto lowest = std::bit_cast<std::uint64_t>(HUGE_VAL);
  auto next = lowest;
  for (Label c = 0; c < centers_.size(); ++c) {
    const std::uint64_t key = (std::bit_cast<std::uint64_t>(at_least(c)) & ~kLabelBits) | c;
    next = std::min(next, std::max(lowest, key));
    lowest = std::min(lowest, key);
  }
  const auto first = static_cast<Label>(lowest & kLabelBits);
  const auto second = centers_.size() > 1 ? static_cast<Label>(next & kLabelBits) : -1;
  const auto others = std::bit_cast<double>(next & ~kLabelBits);
  const double margin = error * norms(first);
  const double at_most = suits_float(norms(first)) ? at_least(first) + 2 * margin : HUGE_VAL;
  if (others > at_most) {
    nearest_[i] = first;
    leads_[i] = std::sqrt(others) - std::sqrt(at_most);
    const bool cancelled = at_most < 1024 * margin;
    return {first, second, cancelled ? centers_.distance(row, first) : at_most - margin,
            others + margin};
  }
  TwoNearest two{-1, -1, HUGE_VAL, HUGE_VAL};
  for (Label c = 0; c < centers_.size(); ++c) {
    if (c == second || at_least(c) <= at_most) two.offer(c, centers_.distance(row, c));
  }
  if (two.first < 0) fail_out_of_range();
  nearest_[i] = two.first;
  leads_[i] = 0;
  return two;
}

template <class T>
Index SparseSearch<T>::assign(const Centers& centers, Label* labels, MoveLog* log) {
  const std::vector<double> losses = prepare(centers);
  std::atomic<Index> searched = 0;
  executor_.for_blocks(rows_.size(), kBlockRows, [&](Range range) {
    Index open[kBlockRows];
    Index n_open = 0;
    for (Index i = range.begin; i < range.end; ++i) {
      open[n_open] = i;
      n_open += losses.empty() || !((leads_[i] -= losses[nearest_[i]]) > 0);
    }
    std::vector<float> dots(table_.width());
    rows_.for_rows(
        n_open, [&](Index at) { return open[at]; },
        [&](Index at, const SparseRow<T>& row) { search(open[at], row, dots.data()); });
    Index n_moves = 0;
    for (Index i = range.begin; i < range.end; ++i) {
      if (log != nullptr && nearest_[i] != labels[i]) {
        log->space(range.begin)[n_moves++] = {i, labels[i], nearest_[i]};
      }
      labels[i] = nearest_[i];
    }
    if (log != nullptr) log->close(range.begin, n_moves);
    searched += n_open;
  });
  return searched;
}

template <class T>
void SparseSearch<T>::two_nearest(const Centers& centers,
                                  FunctionRef<void(Range, const TwoNearest*)> use) {
  prepare(centers);
  executor_.for_blocks(rows_.size(), kBlockRows, [&](Range range) {
    std::vector<float> dots(table_.width());
    TwoNearest nearest[kBlockRows];
    rows_.for_rows(range, [&](Index at, const SparseRow<T>& row) {
      nearest[at] = search(range.begin + at, row, dots.data());
    });
    use(range, nearest);
  });
}

template class SparseSearch<float>;
template class SparseSearch<double>;

}  // namespace covey::kmeans
