#pragma once

#include "kernels/quantize.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

/// Bounding boxes rule little out in more dimensions than this.
constexpr Index kMaxBoxCols = 6;

struct SearchShape {
  Index rows;
  Index cols;
  Index k;
  Index passes;
};

/// What a pass of a search on coded rows came to.
struct SearchOutcome {
  /// False if the codes cannot tell the centres apart, or cannot be made. With a log, the labels
  /// are then unchanged. The search cannot be used again.
  bool done = false;
  double work = 0;
  /// Whether finer codes would have saved more than they cost.
  bool too_coarse = false;
};

/// The cheapest method by the cost model. Once a method has `failed`, only finer ones are weighed:
/// they go from the int8 screen through the grid and the int16 screen to float32 panels.
SearchMethod choose_method(SearchShape shape, SearchMethod failed = SearchMethod::automatic);

/// Whether a bound for each pair of a row and a centre fits beside the codes, and repays its
/// upkeep.
bool pairs_pay(kernels::CodeType type, Index cols, Index k, Index bytes_per_row);

/// Whether panels with bounding boxes would repay sorting the rows.
bool sorting_pays(SearchShape shape);

}  // namespace covey::kmeans
