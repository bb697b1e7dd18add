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

#include <algorithm>

#include "core/buffer.h"
#include "covey/matrix.h"
#include "kernels/transpose.h"

namespace covey {

/// Workers go through their rows this many at a time. Calls of fewer are less efficient.
constexpr Index kBlockRows = 256;

/// A good number of columns for a block's table: a power of two would crowd a few cache sets.
constexpr Index kBlockStride = kBlockRows + 16;

using kernels::table_width;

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

/// An aligned, uninitialised matrix that is allocated when it is first used.
template <class T>
class Scratch {
 public:
  MatrixSpan<T> get(Index rows, Index cols) {
    if (buffer_.size() < rows * cols) buffer_ = Buffer<T>(rows * cols);
    return {buffer_.data(), rows, cols};
  }

 private:
  Buffer<T> buffer_;
};

/// Calls `body(block, first_row)` for each `kBlockRows` rows, as T, converted in `scratch` if
/// needed.
template <class T, class Body>
void for_each_block(const DenseView& rows, Scratch<T>& scratch, const Body& body) {
  for (Index first = 0; first < rows.rows(); first += kBlockRows) {
    const auto as_real = [&]<class From>(MatrixView<From> all) -> MatrixView<T> {
      const auto block = all.slice(first, std::min(first + kBlockRows, all.rows()));
      if constexpr (std::is_same_v<From, T>) {
        return block;
      } else {
        const MatrixSpan<T> converted = scratch.get(block.rows(), block.cols());
        std::copy_n(block.data(), block.size(), converted.data());
        return converted;
      }
    };
    body(rows.visit(as_real), first);
  }
}

}  // namespace covey
