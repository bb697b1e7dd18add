// How mixtures and HMMs run an emission over rows.
//
//     const auto prepared = prepare(model, executor);   // immutable, shared by the threads
//     decltype(prepared)::Worker worker(prepared);      // scratch space: one for each thread
//     worker.log_densities(rows, table);
//     ... turn the table into weights ...
//     worker.accumulate(rows, table);
//     auto statistics = worker.take_statistics();       // the worker starts afresh
//
// A table is component-major: table(j, i) belongs to component j and row i, so consecutive rows lie
// across the lanes of a vector. That suits a mixture's softmax, and HMM recursions that run across
// interleaved sequences; recursions that run across states go through `kernels::transpose`.
#pragma once

#include "core/range.h"
#include "covey/matrix.h"

namespace covey {

/// Workers go through their rows this many at a time. Calls of fewer are less efficient.
constexpr Index kBlockRows = 256;

/// The least number of columns of a table for `rows` rows. Kernels work on whole register tiles.
constexpr Index table_width(Index rows) { return round_up(rows, 64); }

/// T is the type of the tables and of the arithmetic, whatever the type of the rows. The rows must
/// have passed `check_data`, except that a Gaussian gives NaN or -infinity for an infinite value.
template <class T>
class EmissionWorker {
 public:
  virtual ~EmissionWorker() = default;

  /// Sets table(j, i) to the log-density of row i under component j, with missing values
  /// marginalised: 0 if all are missing. Overwrites the padding up to `table_width`.
  virtual void log_densities(const DenseView& rows, MatrixSpan<T> table) = 0;

  /// Adds row i to component j's statistics with weight weights(j, i). The padding is ignored, and
  /// the rows need not be those last given to `log_densities`.
  virtual void accumulate(const DenseView& rows, MatrixView<T> weights) = 0;
};

/// Rows `range` of `data`.
inline DenseView slice(const DenseView& data, Range range) {
  return data.visit([&](auto view) { return DenseView(view.slice(range.begin, range.end)); });
}

}  // namespace covey
