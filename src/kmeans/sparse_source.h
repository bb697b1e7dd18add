#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/executor.h"
#include "kernels/row_ops.h"

namespace covey::kmeans {

template <class T>
struct SparseRow {
  std::span<const T> values;
  const std::int32_t* columns;
  double squared_norm;

  Index size() const { return std::ssize(values); }

  // GCC takes a function that only prefetches to have no effect, and drops the call.
  [[gnu::always_inline]] void prefetch() const {
    constexpr Index kMostEntries = 128;
    for (Index at = 0; at < std::min(size(), kMostEntries); at += 16) {
      __builtin_prefetch(columns + at);
      __builtin_prefetch(values.data() + at);
      if (sizeof(T) == 8) __builtin_prefetch(values.data() + at + 8);
    }
  }

  /// Adds `factor` times this row to a dense point.
  void add_to(double* point, double factor) const {
    for (Index at = 0; at < size(); ++at) {
      point[columns[at]] += factor * values[at];
    }
  }

  /// The products with two dense points.
  std::array<double, 2> dots(const double* first, const double* second) const;
  /// The squared distance to another row, by direct differences.
  double distance(const SparseRow& other) const;
};

/// A CSR matrix whose values have been checked, and what is known of it.
template <class T>
struct SparseSource {
  SparseSource(const CsrView<T>& view, const Executor& executor);

  SparseRow<T> row(Index i) const {
    const Index begin = data.row_starts[i];
    return {data.values.subspan(begin, data.row_starts[i + 1] - begin), data.columns.data() + begin,
            squared_norms[i]};
  }

  CsrView<T> data;
  std::vector<double> squared_norms;
  double largest_squared_norm = 0;
  /// The columns that every row stores. Only those can have a large offset.
  std::vector<std::int32_t> full_columns;
};

/// The rows of a source, or some of them in any order.
template <class T>
class SparseSelection {
 public:
  explicit SparseSelection(std::shared_ptr<const SparseSource<T>> source)
      : source_(std::move(source)) {}
  SparseSelection(const SparseSelection& parent, std::vector<Index> chosen)
      : source_(parent.source_), chosen_(std::move(chosen)) {
    for (Index& i : chosen_) i = parent.source_index(i);
  }

  const SparseSource<T>& source() const { return *source_; }
  Index size() const { return chosen_.empty() ? source_->data.rows() : std::ssize(chosen_); }
  SparseRow<T> row(Index i) const { return source_->row(source_index(i)); }

  /// Calls `use(place, row(index_at(place)))` for each place below `count`, and loads the rows
  /// ahead of time. Among scattered loads the hardware fails to, even for consecutive rows.
  template <class IndexAt, class Use>
  void for_rows(Index count, const IndexAt& index_at, const Use& use) const {
    constexpr Index kChunk = 128;
    constexpr Index kAhead = 4;
    SparseRow<T> rows[kChunk];
    for (Index first = 0; first < count; first += kChunk) {
      const Index size = std::min(kChunk, count - first);
      for (Index r = 0; r < size; ++r) rows[r] = row(index_at(first + r));
      for (Index r = -kAhead; r < size; ++r) {
        if (r + kAhead < size) rows[r + kAhead].prefetch();
        if (r >= 0) use(first + r, rows[r]);
      }
    }
  }
  template <class Use>
  void for_rows(Range range, const Use& use) const {
    for_rows(range.size(), [&](Index place) { return range.begin + place; }, use);
  }

 private:
  Index source_index(Index i) const { return chosen_.empty() ? i : chosen_[i]; }

  std::shared_ptr<const SparseSource<T>> source_;
  std::vector<Index> chosen_;
};

}  // namespace covey::kmeans
