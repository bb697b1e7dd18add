#pragma once

#include <vector>

#include "kmeans/rows.h"

namespace covey::kmeans {

/// Rows with few columns, put in an order that keeps neighbours together, so that a block's
/// bounding box rules out most centres. Where sorting would not pay they stay as they are.
class OrderedRows {
 public:
  OrderedRows(const DataView& data, Weights weights, KMeansMetric metric, Index k, SearchPlan plan,
              const Executor& executor, MatrixView<double> landmarks = {});

  Rows& rows() const { return sorted_ ? *sorted_ : *original_; }
  Rows& original() const { return *original_; }
  /// Takes labels of `rows()` to labels of `original()`.
  std::vector<Label> restore(std::vector<Label> labels) const;

 private:
  std::unique_ptr<Rows> original_;
  std::unique_ptr<Rows> sorted_;
  std::vector<Index> order_;
};

}  // namespace covey::kmeans
