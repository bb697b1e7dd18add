#pragma once

#include "kernels/panels.h"
#include "kmeans/sparse_table.h"

namespace covey::kmeans {

/// Measures `members` against some of `rows`. Aiming costs only the entries of the points.
template <class T>
class SparseProbe final : public Probe {
 public:
  SparseProbe(const SparseSelection<T>& rows, SparseSelection<T> members)
      : rows_(rows), members_(std::move(members)) {}

  void aim(std::span<const Index> points) override {
    write_points(false);
    points_.clear();
    for (const Index i : points) points_.push_back(rows_.row(i));
    table_.resize(std::ssize(points), rows_.source().data.cols());
    write_points(true);
  }

  void distances(Index block, std::span<const Label> chosen, float* table) const override {
    using kernels::kBlockRows;
    // Puts the largest distance near 2^40, which leaves float32 the most room below it.
    const double scale = 0x1p40 / std::max(rows_.source().largest_squared_norm, 1e-290);
    const Range range{block * kBlockRows, std::min((block + 1) * kBlockRows, members_.size())};
    if (range.size() < kBlockRows) std::fill_n(table, chosen.size() * kBlockRows, 0);
    std::vector<float> dots(table_.width());
    members_.for_rows(range, [&](Index r, const SparseRow<T>& row) {
      table_.dots(row, dots.data());
      for (Index c = 0; c < std::ssize(chosen); ++c) {
        const SparseRow<T>& point = points_[chosen[c]];
        const double norms = row.squared_norm + point.squared_norm;
        double square = norms - 2.0 * dots[chosen[c]];
        if (!(square > 0x1p-10 * norms && suits_float(norms))) square = row.distance(point);
        table[c * kBlockRows + r] = static_cast<float>(square * scale);
      }
    });
  }

 private:
  /// Writes the points' entries into the table, or else zeros in their places.
  void write_points(bool values) {
    for (Index p = 0; p < std::ssize(points_); ++p) {
      for (Index at = 0; at < points_[p].size(); ++at) {
        table_.at(p, points_[p].columns[at]) =
            values ? static_cast<float>(points_[p].values[at]) : 0;
      }
    }
  }

  const SparseSelection<T>& rows_;
  SparseSelection<T> members_;
  std::vector<SparseRow<T>> points_;
  SparseTable<float> table_;
};

}  // namespace covey::kmeans
