#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/require.h"
#include "core/validate.h"
#include "neighbors/search.h"

namespace covey {
namespace {

struct Entry {
  Index index;
  double value;
};

using SparseRow = std::vector<Entry>;

void read_row(const DataView& data, Index row, double scale, SparseRow& entries) {
  entries.clear();
  data.visit([&](const auto& view) {
    for_each_entry(view, row, [&](Index j, double value) {
      if (value != 0) entries.push_back({j, value * scale});
    });
  });
}

double squared_gap(const SparseRow& a, const SparseRow& b) {
  double total = 0;
  auto x = a.begin();
  auto y = b.begin();
  while (x != a.end() || y != b.end()) {
    const bool from_a = y == b.end() || (x != a.end() && x->index <= y->index);
    const bool from_b = x == a.end() || (y != b.end() && y->index <= x->index);
    const double gap = (from_a ? x++->value : 0) - (from_b ? y++->value : 0);
    total += gap * gap;
  }
  return total;
}

/// Dot products through the columns rule out most rows; the rest are measured directly.
class InvertedIndex {
 public:
  explicit InvertedIndex(const DataView& data) : rows_(data.rows()), floors_(data.rows()) {
    double magnitude = 0;
    for (Index i = 0; i < data.rows(); ++i) {
      read_row(data, i, 1, rows_[i]);
      for (const Entry& entry : rows_[i]) magnitude = std::max(magnitude, std::abs(entry.value));
    }
    scale_ = safe_scale(magnitude);
    for (Index i = 0; i < data.rows(); ++i) {
      for (Entry& entry : rows_[i]) {
        entry.value *= scale_;
        columns_[entry.index].push_back({i, entry.value});
      }
      floors_[i] = floor_of(rows_[i]);
    }
  }

  double scale() const { return scale_; }

  /// Fills `nearest` with rows and their squared distances, nearest first.
  void search(const SparseRow& query, Index self, std::vector<double>& bounds,
              std::span<Entry> nearest) const {
    bounds = floors_;
    for (const Entry& entry : query) {
      const auto column = columns_.find(entry.index);
      if (column == columns_.end()) continue;
      const double twice = 2 * entry.value;
      for (const Entry& other : column->second) bounds[other.index] -= twice * other.value;
    }
    const double floor = floor_of(query);
    std::ranges::fill(nearest, Entry{-1, kNoLimit});
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      if (bounds[i] + floor >= nearest.back().value || i == self) continue;
      const double gap = squared_gap(query, rows_[i]);
      if (gap >= nearest.back().value) continue;
      const auto at = std::ranges::upper_bound(nearest, gap, {}, &Entry::value);
      std::shift_right(at, nearest.end(), 1);
      *at = {i, gap};
      if (nearest.back().value == 0) break;
    }
  }

 private:
  /// The squared length, less the most that rounding can add to a distance on this row's account.
  static double floor_of(const SparseRow& row) {
    return squared_gap(row, {}) * (1 - 0x1p-50 * static_cast<double>(row.size() + 4));
  }

  std::vector<SparseRow> rows_;
  std::vector<double> floors_;
  std::unordered_map<Index, std::vector<Entry>> columns_;
  double scale_ = 1;
};

template <class T>
Index stored(MatrixView<T> data) {
  return data.size();
}

template <class T>
Index stored(const CsrView<T>& data) {
  return data.row_starts.back() - data.row_starts.front();
}

}  // namespace

bool is_very_sparse(const DataView& data) {
  const Index entries = data.visit([](const auto& view) { return stored(view); });
  return data.cols() > 64 && entries * 8 < data.rows() * data.cols();
}

Neighbors sparse_neighbors(const DataView& data, const DataView* queries, Index count,
                           const Executor& executor) {
  check_finite(data);
  if (queries != nullptr) {
    check_shape(*queries, data.cols());
    check_finite(*queries);
  }
  const DataView& asked = queries != nullptr ? *queries : data;
  const InvertedIndex index(data);
  Neighbors found = empty_lists(asked.rows(), count);
  executor.for_blocks(asked.rows(), 32, [&](Range rows) {
    SparseRow query;
    std::vector<double> bounds;
    std::vector<Entry> nearest(count);
    for (Index i = rows.begin; i < rows.end; ++i) {
      read_row(asked, i, index.scale(), query);
      index.search(query, queries != nullptr ? -1 : i, bounds, nearest);
      require<DataError>(nearest.back().index >= 0,
                         "row {} is too far from the training rows to measure", i);
      for (Index j = 0; j < count; ++j) {
        found.rows(i, j) = static_cast<Id>(nearest[j].index);
        found.distances(i, j) = std::sqrt(nearest[j].value) / index.scale();
      }
    }
  });
  return found;
}

}  // namespace covey
