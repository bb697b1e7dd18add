#include "kmeans/panel_search.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "kmeans/cost.h"
#include "kmeans/search_method.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;
constexpr Index kMinBoxCenters = 24;

template <class Body>
void for_each_block(Range task, const Body& body) {
  for (Index first = task.begin; first < task.end; first += kBlockRows) {
    body(Range{first, std::min(first + kBlockRows, task.end)});
  }
}

}  // namespace

template <class T>
PanelSearch<T>::PanelSearch(const DenseSource<T>& source, const Executor& executor)
    : source_(source),
      executor_(executor),
      scratch_(executor),
      boxes_pay_(source.cols() <= kMaxBoxCols) {}

template <class T>
double PanelSearch<T>::cache() {
  if (panels_.size() > 0) return 0;
  const double work = packing_cost() * source_.size();
  const Index cols = source_.cols();
  const Index n_blocks = divide_up(source_.size(), kBlockRows);
  panels_ = Buffer<float>(n_blocks * kBlockRows * cols);
  if (boxes_pay_) boxes_ = Buffer<float>(n_blocks * 2 * cols);
  const Index task_rows = cost::task_size(cost::pack_row(cols), kBlockRows);
  executor_.for_blocks(source_.size(), task_rows, [&](Range task) {
    for_each_block(task, [&](Range range) {
      const Index number = range.begin / kBlockRows;
      kernels::pack_block(source_.rows(), range, source_.frame(), &panels_[range.begin * cols]);
      if (boxes_pay_) kernels::bounding_box(block(number), &boxes_[number * 2 * cols]);
    });
  });
  return work;
}

template <class T>
double PanelSearch<T>::packing_cost() const {
  return panels_.size() > 0 ? 0 : cost::pack_row(source_.cols());
}

template <class T>
kernels::PanelBlock PanelSearch<T>::block(Index number) {
  const Index cols = source_.cols();
  const Range range{number * kBlockRows, std::min((number + 1) * kBlockRows, source_.size())};
  if (panels_.size() > 0) return {&panels_[range.begin * cols], range.size(), cols};
  Buffer<float>& panels = scratch_.local().panels;
  if (panels.size() == 0) panels = Buffer<float>(kBlockRows * cols);
  kernels::pack_block(source_.rows(), range, source_.frame(), panels.data());
  return {panels.data(), range.size(), cols};
}

template <class T>
void PanelSearch<T>::prepare(const Centers& centers) {
  const Index k = centers.rows();
  if (centers_.rows() != k) {
    centers_ = Matrix<float>(k, centers.cols());
    center_columns_ = {};
    all_centers_.resize(k);
    std::iota(all_centers_.begin(), all_centers_.end(), 0);
  }
  for (Index c = 0; c < k; ++c) source_.to_frame(centers.row(c), centers_.row(c));
  if (!boxes_pay_ || k < kMinBoxCenters) {
    center_columns_ = {};
    return;
  }
  if (center_columns_.size() == 0) {
    center_columns_ = Matrix<float>(centers.cols(), round_up(k, 16), INFINITY);
  }
  for (Index c = 0; c < k; ++c) {
    for (Index j = 0; j < centers.cols(); ++j) center_columns_(j, c) = centers_(c, j);
  }
}

template <class T>
std::span<const Label> PanelSearch<T>::candidates_for(Index first_row, kernels::PanelBlock block,
                                                      Scratch& scratch) const {
  if (center_columns_.size() == 0) return all_centers_;
  float own_box[2 * kMaxBoxCols];
  const float* box = own_box;
  if (boxes_.size() > 0) {
    box = &boxes_[first_row / kBlockRows * 2 * block.cols];
  } else {
    kernels::bounding_box(block, own_box);
  }
  scratch.box_distances.resize(center_columns_.cols());
  scratch.survivors.resize(center_columns_.cols() + 16);
  const Index count =
      kernels::centers_near_box(box, center_columns_, centers_.rows(), scratch.box_distances.data(),
                                scratch.survivors.data());
  return std::span(scratch.survivors).first(count);
}

template <class T>
double PanelSearch<T>::assign(const Centers& centers, Label* labels, MoveLog* log) {
  prepare(centers);
  const Index cols = source_.cols();
  const Index k = centers.rows();
  std::atomic<Index> pairs = 0;
  std::atomic<Index> exact_pairs = 0;
  const Index task_rows = cost::task_size(cost::panel_row(cols, k) + packing_cost(), kBlockRows);
  executor_.for_blocks(source_.size(), task_rows, [&](Range task) {
    Scratch& scratch = scratch_.local();
    Index n_moves = 0;
    Index task_pairs = 0;
    Index task_exact_pairs = 0;
    for_each_block(task, [&](Range range) {
      const kernels::PanelBlock rows = block(range.begin / kBlockRows);
      const std::span<const Label> candidates = candidates_for(range.begin, rows, scratch);
      kernels::Flagged flagged;
      kernels::nearest_in_block(rows, centers_, candidates, log != nullptr, labels + range.begin,
                                flagged);
      task_pairs += range.size() * std::ssize(candidates);
      for (Index f = 0; f < flagged.count; ++f) {
        const Index row = range.begin + flagged.rows[f];
        if (labels[row] == kernels::kUnsure) {
          labels[row] = source_.exact_nearest(row, centers, candidates).first;
          task_exact_pairs += std::ssize(candidates);
        }
        if (log != nullptr && labels[row] != flagged.old_labels[f]) {
          log->space(task.begin)[n_moves++] = {row, flagged.old_labels[f], labels[row]};
        }
      }
    });
    if (log != nullptr) log->close(task.begin, n_moves);
    pairs += task_pairs;
    exact_pairs += task_exact_pairs;
  });
  const auto rows = static_cast<double>(source_.size());
  const double mean_candidates = static_cast<double>(pairs) / rows;
  const bool boxed = center_columns_.size() > 0;
  if (boxed && mean_candidates > 0.95 * k) boxes_pay_ = false;
  return rows * (cost::panel_row(cols, mean_candidates + (boxed ? k / 32.0 : 0)) + packing_cost()) +
         cost::exact_pair(cols) * static_cast<double>(exact_pairs);
}

template <class T>
double PanelSearch<T>::two_nearest(const Centers& centers,
                                   FunctionRef<void(Range, const TwoNearest*)> use) {
  prepare(centers);
  const double unit = 1 / static_cast<double>(source_.frame().scale);
  const double row_cost = cost::panel_row(source_.cols(), centers.rows()) + packing_cost() + 8;
  executor_.for_blocks(source_.size(), cost::task_size(row_cost, kBlockRows), [&](Range task) {
    for_each_block(task, [&](Range range) {
      kernels::BlockRunnersUp found;
      kernels::two_nearest_in_block(block(range.begin / kBlockRows), centers_, all_centers_, found);
      TwoNearest nearest[kBlockRows];
      for (Index i = 0; i < range.size(); ++i) {
        nearest[i] =
            found.first[i] == kernels::kUnsure
                ? source_.exact_nearest(range.begin + i, centers, all_centers_)
                : TwoNearest{found.first[i], found.second[i], found.first_distance[i] * unit * unit,
                             found.second_distance[i] * unit * unit};
      }
      use(range, nearest);
    });
  });
  return row_cost * source_.size();
}

template class PanelSearch<float>;
template class PanelSearch<double>;

}  // namespace covey::kmeans
