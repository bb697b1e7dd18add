// The cost model: rough cycles on one core with 512-bit vectors. It picks methods, sizes tasks and
// counts refinement's budget, all from sizes alone, so that no clock affects a result.
#pragma once

#include <algorithm>

#include "core/range.h"
#include "kernels/quantize.h"

namespace covey::kmeans::cost {

/// One row against one centre in float32, with the bookkeeping for the nearest two.
constexpr double panel_pair(Index cols) { return static_cast<double>(cols + 3) / 28; }

/// One row against `k` centres in float32: reading it, and the arithmetic.
constexpr double panel_row(Index cols, double k) {
  return 1.5 + static_cast<double>(cols) / 5 + k * panel_pair(cols);
}

/// One row against `k` points in its own type, with the columns across the lanes.
template <class T>
constexpr double direct_row(Index cols, double k) {
  const auto vectors = static_cast<double>(divide_up(cols, 64 / sizeof(T)));
  return 1 + vectors + k * (0.6 * vectors + 2.5);
}

/// Packing one row into a panel, or coding it.
constexpr double pack_row(Index cols) { return 4 + static_cast<double>(cols) / 2; }
constexpr double quantize_row(Index cols) { return 50 + static_cast<double>(cols) * 0.6; }

/// One coded row against `k` centres on the int16 grid, and coding it.
constexpr double grid_row(Index cols, Index k) {
  const double values_per_cycle = cols > 384 ? 50 : 58;  // a wider tile leaves the first cache
  return 3 + static_cast<double>(cols) / 8 +
         static_cast<double>(round_up(k, 4) * (cols + 6)) / values_per_cycle;
}
constexpr double grid_coding(Index cols) { return pack_row(cols) + static_cast<double>(cols) / 10; }

constexpr double screen_pair(kernels::CodeType type, Index cols) {
  return static_cast<double>(kernels::Codes::words(type, cols) + 7) / 30;
}

/// Bringing one row's code into a tile, and settling its label afterwards.
constexpr double screen_visit(kernels::CodeType type, Index cols) {
  return 25 + static_cast<double>(kernels::Codes::words(type, cols)) / 2;
}

/// One float64 distance, or adding one row to one cluster's sums.
constexpr double exact_pair(Index cols) { return 20 + static_cast<double>(cols) * 0.6; }

/// Items in a task that is worth handing to another thread, rounded up to `multiple`.
constexpr Index task_size(double cycles_per_item, Index multiple = 1) {
  constexpr double kTaskCycles = 40'000;
  return round_up(1 + static_cast<Index>(kTaskCycles / cycles_per_item), multiple);
}

}  // namespace covey::kmeans::cost
