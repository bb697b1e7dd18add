#include "kmeans/screen_search.h"

#include <atomic>
#include <cmath>

#include "kmeans/cost.h"

namespace covey::kmeans {
namespace {

using kernels::Codes;
using kernels::CodeType;
using kernels::kRoundDown;
using kernels::kRoundUp;
using kernels::kScreenTileRows;

constexpr Index kNumbersPerRow = 4;  // step, squared norm, residual and upper bound
constexpr Label kKeepsLabel = -1;

/// A centre, and the range that its distance from some row lies in.
struct Contender {
  Label label;
  float low;
  float high;
};

/// Large enough that a list of rows fills several tiles. With several groups the codes are read
/// again and again, so they should also stay in the second cache.
Index choose_block_rows(Index rows, Index stride, Index n_groups, bool repeated) {
  const Index words = !repeated ? 50'000 : n_groups > 1 ? 150'000 : 450'000;
  const Index most = std::clamp<Index>(words / stride, 128, 2048);
  return round_up(std::clamp<Index>(rows / 16, 64, most), kScreenTileRows);
}

/// Bounds reach to eight times a typical row's length, and the largest stands for any more.
float pair_units(const kernels::ScreenBlock& block) {
  std::vector<float> squares(block.codes.squared_norm, block.codes.squared_norm + block.rows);
  const auto typical = squares.begin() + block.rows * 7 / 8;
  std::ranges::nth_element(squares, typical);
  return kernels::PairBounds::kLargest / std::max(8 * std::sqrt(*typical), 0x1p-40F);
}

Index choose_groups(CodeType type, Index cols, Index k, Index bytes_per_row, bool bounded) {
  if (!bounded) return divide_up(k, 128);  // so that a group's bounds stay in the first cache
  // A visit to a group has to be worth its overhead, and the bounds must fit beside the codes.
  const double group_size = 2.5 * cost::screen_visit(type, cols) / cost::screen_pair(type, cols);
  const Index spare_floats = (bytes_per_row - 4 * Codes::stride(type, cols)) / 8;
  const Index wanted = std::lround(static_cast<double>(k) / group_size);
  return std::clamp<Index>(wanted, 1, std::clamp<Index>(spare_floats, 2, 64));
}

}  // namespace

template <class T>
ScreenSearch<T>::ScreenSearch(const DenseSource<T>& source, CodeType type, Index k, bool repeated,
                              const Executor& executor)
    : source_(source),
      executor_(executor),
      type_(type),
      repeated_(repeated),
      by_pairs_(repeated && pairs_pay(type, source.cols(), k, source.cols() * sizeof(T))),
      n_groups_(
          choose_groups(type, source.cols(), k, source.cols() * sizeof(T), repeated && !by_pairs_)),
      block_rows_(choose_block_rows(source.size(), Codes::stride(type, source.cols()), n_groups_,
                                    repeated)),
      centers_(type, {source.frame().origin, source.frame().origin + source.cols()},
               source.frame().scale, n_groups_, repeated, repeated && !by_pairs_),
      scratch_(executor) {
  if (repeated) storage_ = allocate(divide_up(source.size(), block_rows_));
}

template <class T>
typename ScreenSearch<T>::Storage ScreenSearch<T>::allocate(Index n_blocks) const {
  const Index rows = n_blocks * block_rows_;
  return {Buffer<std::int32_t>(rows * Codes::stride(type_, source_.cols()) + 16 * n_blocks),
          Buffer<float>(rows * (kNumbersPerRow + n_groups_))};
}

template <class T>
kernels::ScreenBlock ScreenSearch<T>::block_in(Storage& storage, Index block, Index rows) const {
  float* numbers = &storage.numbers[block * block_rows_ * (kNumbersPerRow + n_groups_)];
  const auto array = [&](Index i) { return numbers + i * block_rows_; };
  const Index words = block_rows_ * Codes::stride(type_, source_.cols()) + 16;
  return {.rows = rows,
          .capacity = block_rows_,
          .codes = {&storage.codes[block * words], array(0), array(1), array(2)},
          .labels = nullptr,
          .upper = array(3),
          .lower = array(kNumbersPerRow)};
}

template <class T>
void ScreenSearch<T>::size_scratch(Scratch& scratch) const {
  const kernels::ScreenCenters centers = centers_.view();
  // With more entries than this, comparing everything in float32 is faster.
  const Index entries = block_rows_ * (8 + centers.n_slots / 8);
  if (std::exchange(scratch.n_slots, centers.n_slots) == centers.n_slots) return;
  if (!repeated_) scratch.storage = allocate(1);
  const Index panel_words = kScreenTileRows * (Codes::stride(type_, source_.cols()) + 16);
  const Index pairs = by_pairs_ ? kScreenTileRows * (centers.n_slots + 1) : 0;
  if (by_pairs_) scratch.drifts = Buffer<kernels::PairBounds::Bound>(centers.n_slots);
  const Index lows = kScreenTileRows * (centers.group_size + 8);
  scratch.floats = Buffer<float>(lows + block_rows_ + entries + 16 + source_.cols() + 16);
  scratch.integers = Buffer<std::int32_t>(panel_words + pairs + 4 * block_rows_ +
                                          2 * kScreenTileRows + 2 * (entries + 16));
  float* next_float = scratch.floats.data();
  std::int32_t* next_integer = scratch.integers.data();
  const auto floats = [&](Index count) { return std::exchange(next_float, next_float + count); };
  const auto integers = [&](Index count) {
    return std::exchange(next_integer, next_integer + count);
  };
  scratch.screen = {.panels = integers(panel_words),
                    .lows = floats(lows),
                    .rows = integers(block_rows_ + 2 * kScreenTileRows),
                    .groups = integers(block_rows_),
                    .pairs = integers(pairs),
                    .drifts = scratch.drifts.data()};
  scratch.survivors = integers(block_rows_);
  scratch.winners = integers(block_rows_);
  scratch.shortlist = {.size = 0,
                       .capacity = entries,
                       .row = integers(entries + 16),
                       .slot = integers(entries + 16),
                       .low = floats(entries + 16),
                       .limit = floats(block_rows_)};
  scratch.framed_row = floats(source_.cols() + 16);
}

template <class T>
void ScreenSearch<T>::size_pair_bounds(Index k, Index n_slots) {
  const Index cols = source_.cols();
  // Refinement adds centres, and may add too many for a while.
  const bool fit = by_pairs_ && pairs_pay(type_, cols, k, cols * sizeof(T));
  const Index size = fit ? round_up(source_.size(), block_rows_) * n_slots : 0;
  if (fit && size <= pair_bounds_.size()) return;
  pair_bounds_ = {};
  if (fit) pair_bounds_ = Buffer<kernels::PairBounds::Bound>(size);
  pair_units_.resize(divide_up(source_.size(), block_rows_));
}

template <class T>
Index ScreenSearch<T>::settle(const kernels::ScreenBlock& block, Index first_row,
                              const Centers& centers, Scratch& scratch) const {
  const kernels::Shortlist list = scratch.shortlist;
  const auto rule_out = [&](Index row, Label label, float low) {
    if (block.pairs.values != nullptr) {
      block.pairs(row, label) = block.pairs.of_square(low);
      return;
    }
    float& lower = block.lower[centers_.group_of(label) * block_rows_ + row];
    lower = std::min(lower, std::sqrt(std::max(low, 0.0F)) * kRoundDown);
  };
  const auto elect = [&](Index row, Label label, float high) {
    scratch.winners[row] = label;
    block.upper[row] = std::sqrt(high) * kRoundUp;
  };

  std::fill_n(scratch.survivors, block.rows, 0);
  std::fill_n(scratch.winners, block.rows, kKeepsLabel);
  for (Index e = 0; e < list.size; ++e) {
    scratch.survivors[list.row[e]] += list.low[e] <= list.limit[list.row[e]];
  }
  std::vector<Index>& contested = scratch.contested;
  contested.clear();
  for (Index e = 0; e < list.size; ++e) {
    const Index row = list.row[e];
    if (list.low[e] > list.limit[row]) {
      rule_out(row, centers_.label_in(list.slot[e]), list.low[e]);
    } else if (scratch.survivors[row] == 1) {
      elect(row, centers_.label_in(list.slot[e]), list.limit[row]);
    } else {
      contested.push_back(e);
    }
  }

  // A row's most promising centre goes first, since its distance may rule out the others.
  std::ranges::sort(contested, {}, [&](Index e) { return std::pair(list.row[e], list.low[e]); });
  const Index cols = source_.cols();
  Index n_exact = 0;
  for (auto entry = contested.begin(); entry != contested.end();) {
    const Index row = list.row[*entry];
    const auto end = entry + scratch.survivors[row];
    const T* values = source_.rows().row(first_row + row);
    const T* upcoming =
        end == contested.end() ? values : source_.rows().row(first_row + list.row[*end]);
    const float framing_error = 0x1p-22F * std::sqrt(block.codes.squared_norm[row]) + 0x1p-50F;
    const auto measure = [&](Index slot) {
      ++n_exact;
      const float distance =
          kernels::framed_distance(values, source_.frame(), centers_.framed(slot), cols, upcoming);
      const float error = distance * kernels::rounding_share(cols) + framing_error;
      return Contender{centers_.label_in(slot), std::max(0.0F, distance - error), distance + error};
    };
    const auto beats = [&](const Contender& a, const Contender& b) {
      if (a.high < b.low || b.high < a.low) return a.high < b.low;
      const Label pair[] = {std::min(a.label, b.label), std::max(a.label, b.label)};
      return source_.exact_nearest(first_row + row, centers, pair).first == a.label;
    };
    Contender best = measure(list.slot[*entry++]);
    for (; entry != end; ++entry) {
      if (list.low[*entry] > best.high * best.high) {
        rule_out(row, centers_.label_in(list.slot[*entry]), list.low[*entry]);
        continue;
      }
      Contender other = measure(list.slot[*entry]);
      if (beats(other, best)) std::swap(other, best);
      rule_out(row, other.label, other.low * other.low);
    }
    elect(row, best.label, best.high * best.high);
  }
  return n_exact;
}

template <class T>
SearchOutcome ScreenSearch<T>::assign(const Centers& centers, Label* labels, MoveLog* log) {
  if (!centers_.update(centers, executor_)) return {};
  const kernels::ScreenCenters coded_centers = centers_.view();
  const bool bounds_hold = centers_.continues() && log != nullptr;
  size_pair_bounds(centers.rows(), coded_centers.n_slots);
  std::atomic<bool> failed = false;
  std::atomic<Index> pairs = 0, visits = 0, exact_pairs = 0;

  executor_.for_blocks(source_.size(), block_rows_, [&](Range range) {
    if (failed) return;
    Scratch& scratch = scratch_.local();
    size_scratch(scratch);
    kernels::ScreenBlock block = repeated_
                                     ? block_in(storage_, range.begin / block_rows_, range.size())
                                     : block_in(scratch.storage, 0, range.size());
    if (bounds_hold) block.labels = labels + range.begin;
    if (!rows_coded_) {
      // The padding's bounds are never open, so it never counts as work.
      std::fill_n(block.upper, block_rows_, 0);
      std::fill_n(block.lower, block_rows_ * n_groups_, HUGE_VALF);
      if (!kernels::quantize(source_.rows(), range, source_.frame(), type_, scratch.framed_row,
                             block.codes)) {
        failed = true;
        return;
      }
    }
    if (by_pairs_ && !rows_coded_) pair_units_[range.begin / block_rows_] = pair_units(block);
    if (pair_bounds_.size() > 0) {
      block.pairs = {&pair_bounds_[range.begin * coded_centers.n_slots], coded_centers.n_slots,
                     pair_units_[range.begin / block_rows_]};
    }
    const kernels::ScreenWork work =
        kernels::screen(block, coded_centers, scratch.screen, scratch.shortlist);
    if (work.overflowed) {
      failed = true;
      return;
    }
    pairs += work.pairs;
    visits += work.visits;
    exact_pairs += settle(block, range.begin, centers, scratch);

    if (log == nullptr) {
      std::copy_n(scratch.winners, range.size(), labels + range.begin);
      return;
    }
    Index n_moves = 0;
    for (Index e = 0; e < scratch.shortlist.size; ++e) {
      const Index row = range.begin + scratch.shortlist.row[e];
      const Label winner = std::exchange(scratch.winners[scratch.shortlist.row[e]], labels[row]);
      if (winner != labels[row]) log->space(range.begin)[n_moves++] = {row, labels[row], winner};
    }
    log->close(range.begin, n_moves);
  });

  if (log != nullptr) {
    // Labels change only now, so that a pass that fails leaves them alone.
    for (const Move& move : log->moves()) labels[move.row] = failed ? move.from : move.to;
    if (failed) log->clear();
  }
  if (failed) return {};

  const Index cols = source_.cols();
  const double screening = cost::screen_pair(type_, cols) * static_cast<double>(pairs);
  const double visiting = cost::screen_visit(type_, cols) * static_cast<double>(visits);
  const double rechecking = cost::exact_pair(cols) * static_cast<double>(exact_pairs);
  const double row_cost = (rows_coded_ ? 0 : cost::quantize_row(cols)) + 2 + n_groups_ / 2.0;
  rows_coded_ = repeated_;
  return {.done = true,
          .work = screening + visiting + rechecking + row_cost * source_.size() +
                  2 * cost::quantize_row(cols) * centers.rows(),
          .too_coarse = type_ == CodeType::int8 &&
                        rechecking > 1.5 * (screening + visiting) + row_cost * source_.size()};
}

template class ScreenSearch<float>;
template class ScreenSearch<double>;

}  // namespace covey::kmeans
