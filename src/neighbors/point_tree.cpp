#include "neighbors/point_tree.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/memory.h"

namespace covey {
namespace {

using kernels::kFanOut;
using kernels::kLeafSize;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Keyed {
  double key;
  Id id;
};

/// Moves the entries that satisfy `goes_first` to the front, and returns the end of them.
template <class Predicate>
Keyed* partition_without_branches(Keyed* first, Keyed* last, const Predicate& goes_first) {
  for (Keyed* at = first; at != last; ++at) {
    // Field by field: a load of both would stall on the two stores that have just written them.
    const bool goes = goes_first(at->key);
    std::swap(at->key, first->key);
    std::swap(at->id, first->id);
    first += goes;
  }
  return first;
}

/// As std::nth_element, which mispredicts every other comparison, and so only finishes the job.
void select(Keyed* first, Keyed* nth, Keyed* last) {
  for (int tries = 0; last - first > 3 && tries < 64; ++tries) {
    const Index quarter = (last - first) / 4;
    const double a = first[quarter].key;
    const double b = first[2 * quarter].key;
    const double pivot = std::clamp(first[3 * quarter].key, std::min(a, b), std::max(a, b));
    Keyed* cut = partition_without_branches(first, last, [&](double key) { return key < pivot; });
    if (cut == first) {
      cut = partition_without_branches(first, last, [&](double key) { return key == pivot; });
      if (cut >= nth) return;
    }
    if (cut == nth) return;
    (cut > nth ? last : first) = cut;
  }
  std::nth_element(first, nth, last, [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
}

/// The column along which a sample of the rows varies most.
Index widest_column(const Points& points, std::span<const Keyed> rows) {
  const Index step = std::max<Index>(2, std::ssize(rows) / 48);
  const double* origin = points.row(rows[0].id);
  const auto count = static_cast<double>(divide_up(std::ssize(rows), step));
  Index widest = 0;
  double most = 0;
  for (Index j = 0; j < points.cols(); ++j) {
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < std::ssize(rows); i += step) {
      const double gap = points.row(rows[i].id)[j] - origin[j];
      sum += gap;
      squares += gap * gap;
    }
    const double scatter = squares - sum * sum / count;
    if (scatter > most) std::tie(most, widest) = std::pair(scatter, j);
  }
  return widest;
}

void split(const Points& points, std::span<Keyed> rows, const Executor& executor) {
  const Index size = std::ssize(rows);
  if (size <= kLeafSize) return;
  Index box_size = kLeafSize;
  while (box_size * kFanOut < size) box_size *= kFanOut;
  const Index middle = divide_up(size, box_size) / 2 * box_size;
  const Index column = widest_column(points, rows);
  for (Keyed& row : rows) row.key = points.row(row.id)[column];
  select(rows.data(), rows.data() + middle, rows.data() + size);
  const auto split_half = [&](Index half) {
    split(points, half == 0 ? rows.first(middle) : rows.subspan(middle), executor);
  };
  if (size >= 2048) return executor.for_each(2, split_half);
  split_half(0);
  split_half(1);
}

std::vector<Id> sorted_spatially(const Points& points, std::vector<Id> ids,
                                 const Executor& executor) {
  sort_spatially(points, ids, executor);
  return ids;
}

}  // namespace

std::vector<Id> all_ids(Index count) {
  std::vector<Id> ids = large_vector<Id>(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

void sort_spatially(const Points& points, std::span<Id> ids, const Executor& executor) {
  Buffer<Keyed> rows(std::ssize(ids));
  for (Index i = 0; i < rows.size(); ++i) rows[i].id = ids[i];
  split(points, {rows.begin(), rows.end()}, executor);
  for (Index i = 0; i < rows.size(); ++i) ids[i] = rows[i].id;
}

PackedPoints::PackedPoints(const Points& points, std::span<const Id> ids, kernels::Norm norm,
                           const Executor& executor)
    : values_(round_up(std::ssize(ids), kLeafSize) * points.cols()),
      leaves_{values_.data(), divide_up(std::ssize(ids), kLeafSize), points.cols(), norm} {
  const Index block = round_up(rows_per_block(points.cols()), kLeafSize);
  executor.for_blocks(leaves_.count * kLeafSize, block, [&](Range places) {
    for (Index place = places.begin; place < places.end; ++place) {
      const double* row = place < std::ssize(ids) ? points.row(ids[place]) : nullptr;
      for (Index j = 0; j < points.cols(); ++j) at(place, j) = row != nullptr ? row[j] : kInfinity;
    }
  });
}

PointTree::PointTree(const Points& points, std::vector<Id> ids, kernels::Norm norm,
                     const Executor& executor)
    : ids_(sorted_spatially(points, std::move(ids), executor)),
      packed_(points, ids_, norm, executor),
      tags_(large_vector<double>(n_leaves() * kLeafSize)) {
  build_boxes(executor);
  scans_ = boxes_prune_little(points);
  if (scans_ && norm == kernels::Norm::squared) build_screen(points, executor);
}

void PointTree::build_screen(const Points& points, const Executor& executor) {
  const Index cols = points.cols();
  const Index count = std::ssize(ids_);
  origin_.assign(cols, 0);
  for (const Id id : ids_) {
    for (Index j = 0; j < cols; ++j) origin_[j] += points.row(id)[j];
  }
  double reach = 0x1p-400;
  for (Index j = 0; j < cols; ++j) {
    origin_[j] /= static_cast<double>(count);
    for (Index box = 0; box < kFanOut; ++box) {
      const double* low = low_of(levels_.back(), box, j);
      if (*low < kInfinity) reach = std::max({reach, origin_[j] - *low, low[kFanOut] - origin_[j]});
    }
  }
  rounded_ = Buffer<float>(n_leaves() * kLeafSize * cols);
  std::fill(rounded_.end() - kLeafSize * cols, rounded_.end(), 0.0F);
  floors_ = Buffer<float>(n_leaves() * kLeafSize, std::numeric_limits<float>::infinity());
  screen_ = {rounded_.data(), floors_.data(), origin_.data(), 1 / reach, points.row(0)};
  executor.for_blocks(count, round_up(rows_per_block(cols), kLeafSize), [&](Range places) {
    for (Index i = places.begin; i < places.end; ++i) set_in_screen(i, points.row(ids_[i]));
  });
}

void PointTree::set_in_screen(Index place, const double* point) {
  const Index cols = packed_.leaves().cols;
  float* first = &rounded_[place / kLeafSize * kLeafSize * cols + place % kLeafSize];
  floors_[place] = kernels::round_for_screen(screen_, point, cols, first, kLeafSize);
}

double* PointTree::low_of(Level& level, Index box, Index col) const {
  const Index cols = packed_.leaves().cols;
  return &level.bounds[(box / kFanOut * cols + col) * 2 * kFanOut + box % kFanOut];
}

void PointTree::build_boxes(const Executor& executor) {
  const Index cols = packed_.leaves().cols;
  Index n_below = std::ssize(ids_);
  do {
    const Index width = levels_.empty() ? kLeafSize : kFanOut;
    const Index n_boxes = divide_up(n_below, width);
    const Index padded = round_up(n_boxes, kFanOut);
    Level level{Buffer<double>(padded * cols * 2, kInfinity), std::vector<double>(padded)};
    executor.for_blocks(n_boxes, round_up(rows_per_block(cols * width), kFanOut), [&](Range boxes) {
      for (Index box = boxes.begin; box < boxes.end; ++box) {
        const Index count = std::min(width, n_below - box * width);
        for (Index j = 0; j < cols; ++j) {
          const double* lows = levels_.empty() ? &packed_.at(box * width, j)
                                               : low_of(levels_.back(), box * width, j);
          const double* highs = levels_.empty() ? lows : lows + kFanOut;
          double low = lows[0];
          double high = highs[0];
          for (Index i = 1; i < count; ++i) {
            low = std::min(low, lows[i]);
            high = std::max(high, highs[i]);
          }
          low_of(level, box, j)[0] = low;
          low_of(level, box, j)[kFanOut] = high;
        }
      }
    });
    level_views_.push_back({level.bounds.data(), level.tags.data()});
    levels_.push_back(std::move(level));
    n_below = n_boxes;
  } while (n_below > kFanOut);
}

bool PointTree::boxes_prune_little(const Points& points) const {
  constexpr Index kTrials = 8;
  constexpr Index kCount = 3;
  // A pass shares each leaf among several probes and predicts its branches, so it reads a leaf in
  // about this fraction of the time.
  const double scan_cost = packed_.leaves().norm == kernels::Norm::squared ? 0.2 : 0.4;
  if (n_leaves() <= kFanOut || points.cols() <= 4) return false;
  Index leaves_read = 0;
  for (Index trial = 0; trial < kTrials; ++trial) {
    const auto place = static_cast<Id>((2 * trial + 1) * std::ssize(ids_) / (2 * kTrials));
    std::array<double, kCount> distances;
    std::array<Id, kCount> places;
    distances.fill(kNoLimit);
    const kernels::Probe probe{points.row(ids_[place]), distances.data(), places.data(), place};
    leaves_read += kernels::descend(view(), {kernels::Goal::nearest, kCount}, {&probe, 1});
  }
  return static_cast<double>(leaves_read) > scan_cost * static_cast<double>(kTrials * n_leaves());
}

void PointTree::set_tags(kernels::Goal goal, FunctionRef<double(Index)> tag_of,
                         const Executor& executor) {
  Index n_below = std::ssize(ids_);
  double* below = tags_.data();
  Index width = kLeafSize;
  for (Level& level : levels_) {
    executor.for_blocks(n_below, 8192, [&](Range part) {
      for (Index i = part.begin; i < part.end && below == tags_.data(); ++i) below[i] = tag_of(i);
      for (Index first = part.begin; first < part.end; first += width) {
        double low = below[first];
        double high = low;
        for (Index i = first + 1; i < std::min(first + width, part.end); ++i) {
          low = std::min(low, below[i]);
          high = std::max(high, below[i]);
        }
        level.tags[first / width] = goal == kernels::Goal::weighted || low == high ? high : -1;
      }
    });
    below = level.tags.data();
    n_below = divide_up(n_below, width);
    width = kFanOut;
  }
}

void PointTree::move(Index place, const double* point, double tag) {
  retag(place, tag);
  if (screen_.values != nullptr) return set_in_screen(place, point);
  const Index cols = packed_.leaves().cols;
  for (Index j = 0; j < cols; ++j) packed_.at(place, j) = point[j];
  Index box = place / kLeafSize;
  for (Level& level : levels_) {
    bool grown = false;
    for (Index j = 0; j < cols; ++j) {
      double* low = low_of(level, box, j);
      double* high = low + kFanOut;
      grown |= point[j] < *low || point[j] > *high;
      *low = std::min(*low, point[j]);
      *high = std::max(*high, point[j]);
    }
    if (!grown) break;
    box /= kFanOut;
  }
}

void PointTree::remove(Index place) {
  packed_.at(place, 0) = kInfinity;
  if (screen_.values != nullptr) floors_[place] = std::numeric_limits<float>::infinity();
  retag(place, 0);
}

// A vacant place has the tag 0, and so has a box of them, which is then put out of reach.
void PointTree::retag(Index place, double tag) {
  double old_tag = std::exchange(tags_[place], tag);
  const double* below = tags_.data();
  Index width = kLeafSize;
  for (Level& level : levels_) {
    place /= width;
    double& highest = level.tags[place];
    if (tag <= highest && old_tag < highest) return;
    const double* first = below + place * width;
    if (tag <= highest && std::find(first, first + width, highest) != first + width) return;
    tag = *std::max_element(first, first + width);
    old_tag = std::exchange(highest, tag);
    if (tag == 0) *low_of(level, place, 0) = kInfinity;
    below = level.tags.data();
    width = kFanOut;
  }
}

kernels::SearchTree PointTree::view() const {
  return {packed_.leaves(), tags_.data(), ids_.data(), level_views_, screen_};
}

void PointTree::search(kernels::Search search, std::span<const kernels::Probe> probes) const {
  if (scans_) {
    scan(search, probes, {0, n_leaves()});
  } else {
    kernels::descend(view(), search, probes);
  }
}

void PointTree::search_own(kernels::Search search, std::span<const kernels::Probe> probes) const {
  const bool squared = packed_.leaves().norm == kernels::Norm::squared;
  if (scans_ || !squared || search.count > kernels::kMostByLeaf)
    return this->search(search, probes);
  kernels::descend_by_leaf(view(), search, probes);
}

void PointTree::scan(kernels::Search search, std::span<const kernels::Probe> probes,
                     Range leaves) const {
  kernels::scan(view(), search, probes, leaves);
}

}  // namespace covey
