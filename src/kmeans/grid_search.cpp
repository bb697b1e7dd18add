#include "kmeans/grid_search.h"

#include <bit>
#include <cmath>
#include <mutex>

#include "kmeans/cost.h"
#include "kmeans/panel_search.h"

namespace covey::kmeans {
namespace {

using kernels::kBlockRows;
using kernels::kCodeRadius;
using kernels::kTileCenters;

/// Spreads the grid somewhat beyond nearly all of a sample of the rows.
template <class T>
float choose_gain(const DenseSource<T>& source) {
  const std::vector<double> origin(source.frame().origin, source.frame().origin + source.cols());
  const Index count = std::min(source.size(), std::clamp<Index>(source.size() / 64, 16, 256));
  std::vector<double> squares(count);
  for (Index s = 0; s < count; ++s) {
    const T* row = source.rows().row(s * source.size() / count);
    squares[s] = std::min(HUGE_VAL, kernels::squared_distance(row, origin.data(), source.cols()));
  }
  const auto far = squares.end() - 1 - count / 64;
  std::ranges::nth_element(squares, far);
  const double radius = 1.4 * std::sqrt(*far) * source.frame().scale;
  return static_cast<float>(kCodeRadius / std::clamp(radius, 0x1p-20, 0x1p40));
}

}  // namespace

template <class T>
GridSearch<T>::GridSearch(const DenseSource<T>& source, bool repeated, const Executor& executor)
    : source_(source),
      executor_(executor),
      words_(kernels::coded_words(source.cols())),
      gain_(choose_gain(source)),
      scratch_(executor) {
  if (repeated) codes_ = Buffer<std::int32_t>(round_up(source.size(), kBlockRows) * words_);
}

template <class T>
kernels::GridCenters GridSearch<T>::code_centers(const Centers& centers) {
  const Index k = centers.rows();
  const Index cols = centers.cols();
  const auto label_mask = static_cast<Label>(std::bit_ceil(static_cast<std::size_t>(k + 1)) - 1);
  center_words_.assign(round_up(k, kTileCenters) * words_, 0);
  center_labels_.assign(round_up(k, kTileCenters), label_mask);
  const auto word = [&](Index c, Index w) -> std::int32_t& {
    return center_words_[(c / kTileCenters * words_ + w) * kTileCenters + c % kTileCenters];
  };
  for (Index c = k; c % kTileCenters != 0; ++c) word(c, 0) = kernels::GridCenters::kFarthest;

  const std::vector<double> origin(source_.frame().origin, source_.frame().origin + cols);
  const double gain = static_cast<double>(gain_) * source_.frame().scale;
  std::vector<double> misses(k);
  executor_.for_blocks(k, cost::task_size(4.0 * cols), [&](Range range) {
    for (Index c = range.begin; c < range.end; ++c) {
      const double* center = centers.row(c);
      const double length = std::sqrt(kernels::squared_distance(center, origin.data(), cols));
      const bool fits = length * gain <= kCodeRadius;
      if (fits) center_labels_[c] = static_cast<Label>(c);
      // Without a length there is no direction, so every row is left open.
      if (!std::isfinite(length)) {
        misses[c] = HUGE_VAL;
        continue;
      }
      const double factor = fits ? gain : kCodeRadius / length;
      std::int32_t squared_length = 0;
      double miss = 0;
      for (Index j = 0; j < cols; ++j) {
        const double value = (origin[j] - center[j]) * factor;
        const auto code = static_cast<std::int32_t>(value + std::copysign(0.5, value));
        word(c, 1 + j / 2) |= static_cast<std::int32_t>((code & 0xFFFFU) << (j % 2 * 16));
        squared_length += code * code;
        miss += (value - code) * (value - code);
      }
      word(c, 0) = squared_length / 2;
      misses[c] = miss;
    }
  });
  return {.words = center_words_.data(),
          .labels = center_labels_.data(),
          .count = k,
          .cols = cols,
          .label_mask = label_mask,
          .residual = static_cast<float>(std::sqrt(std::ranges::max(misses)) + 0.01)};
}

template <class T>
const std::int32_t* GridSearch<T>::block_codes(Range block, Scratch& scratch) {
  if (rows_coded_) return &codes_[block.begin * words_];
  if (scratch.panels.size() == 0) {
    scratch.panels = Buffer<float>(kBlockRows * source_.cols());
    scratch.codes = Buffer<std::int32_t>(kBlockRows * words_);
  }
  std::int32_t* codes = codes_.size() > 0 ? &codes_[block.begin * words_] : scratch.codes.data();
  kernels::pack_block(source_.rows(), block, source_.frame(), scratch.panels.data());
  kernels::code_block({scratch.panels.data(), block.size(), source_.cols()}, gain_, codes);
  return codes;
}

template <class T>
std::span<const std::byte> GridSearch<T>::upcoming(Range block) const {
  const Index rows = std::min(kBlockRows, source_.size() - block.end);
  if (rows_coded_)
    return std::as_bytes(std::span(codes_.data() + block.end * words_, rows * words_));
  const kernels::RowSet<T> all = source_.rows();
  const Index values = all.selection == nullptr ? rows * all.cols : 0;
  return std::as_bytes(std::span(all.data + block.end * all.cols, values));
}

template <class T>
double GridSearch<T>::settle(std::vector<Move> open, const Centers& centers, Label* labels,
                             MoveLog* log) const {
  if (open.empty()) return 0;
  std::ranges::sort(open, {}, &Move::row);
  std::vector<Index> rows(open.size());
  std::ranges::transform(open, rows.begin(), &Move::row);
  const DenseSource<T> few = source_.in_same_frame(std::move(rows));
  std::vector<Label> found(open.size());
  const double work = PanelSearch<T>(few, executor_).assign(centers, found.data(), nullptr);
  for (Index i = 0; i < std::ssize(open); ++i) {
    labels[open[i].row] = found[i];
    if (log != nullptr && found[i] != open[i].from) log->add({open[i].row, open[i].from, found[i]});
  }
  return work;
}

template <class T>
SearchOutcome GridSearch<T>::assign(const Centers& centers, Label* labels, MoveLog* log) {
  const kernels::GridCenters coded = code_centers(centers);
  const double row_cost = cost::grid_row(source_.cols(), centers.rows()) +
                          (rows_coded_ ? 0 : cost::grid_coding(source_.cols()));
  std::vector<Move> open;
  std::mutex open_mutex;
  executor_.for_blocks(source_.size(), cost::task_size(row_cost, kBlockRows), [&](Range task) {
    Scratch& scratch = scratch_.local();
    scratch.open.clear();
    Index n_moves = 0;
    for (Index first = task.begin; first < task.end; first += kBlockRows) {
      const Range block{first, std::min(first + kBlockRows, task.end)};
      kernels::Flagged flagged;
      kernels::nearest_in_coded_block(block_codes(block, scratch), block.size(), coded,
                                      upcoming(block), log != nullptr, labels + first, flagged);
      for (Index f = 0; f < flagged.count; ++f) {
        const Index row = first + flagged.rows[f];
        const Move move{row, flagged.old_labels[f], labels[row]};
        if (move.to == kernels::kUnsure) {
          scratch.open.push_back(move);
        } else {
          log->space(task.begin)[n_moves++] = move;
        }
      }
    }
    if (log != nullptr) log->close(task.begin, n_moves);
    const std::lock_guard lock(open_mutex);
    open.insert(open.end(), scratch.open.begin(), scratch.open.end());
  });
  rows_coded_ = codes_.size() > 0;
  const bool too_coarse = 3 * std::ssize(open) > source_.size();
  const double work = row_cost * source_.size() + settle(std::move(open), centers, labels, log);
  return {.done = true, .work = work, .too_coarse = too_coarse};
}

template class GridSearch<float>;
template class GridSearch<double>;

}  // namespace covey::kmeans
