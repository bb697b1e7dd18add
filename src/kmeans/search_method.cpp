#include "kmeans/search_method.h"

#include <cmath>

#include "kernels/coded_panels.h"
#include "kernels/screen.h"
#include "kmeans/cost.h"

namespace covey::kmeans {
namespace {

using kernels::CodeType;

// These give the cycles for one row over all passes, or HUGE_VAL where a method does not apply.

double panels_cost(SearchShape shape) {
  return cost::pack_row(shape.cols) + shape.passes * cost::panel_row(shape.cols, shape.k);
}

double grid_cost(SearchShape shape) {
  const auto [rows, cols, k, passes] = shape;
  // Over many passes, boxes do better on few columns. On very few, the grid is too coarse.
  const Index fewest_cols = passes > 1 ? kMaxBoxCols + 1 : 3;
  if (cols < fewest_cols || cols > kernels::kMaxGridCols || k > kernels::kMaxGridCenters) {
    return HUGE_VAL;
  }
  // Coding the centres, and one block of open rows.
  const double fixed = 3000 + 8.0 * k * cols + kernels::kBlockRows * cost::panel_row(cols, k);
  return cost::grid_coding(cols) + passes * (cost::grid_row(cols, k) + fixed / rows);
}

double screen_cost(CodeType type, SearchShape shape) {
  const auto [rows, cols, k, passes] = shape;
  constexpr Index kMinInt16Cols = 8;
  constexpr Index kMinInt8Cols = 96;
  constexpr Index kMaxInt8Cols = 100'000;  // beyond this the sums could overflow
  constexpr Index kWide = 128;
  const bool int8 = type == CodeType::int8;
  // Even where they multiply no faster, short codes leave room for a bound on each pair.
  const bool int8_gains =
      kernels::int8_dot() == kernels::Int8Dot::fast ||
      (kernels::int8_dot() == kernels::Int8Dot::as_int16 && passes > 1 &&
       pairs_pay(type, cols, k, 4 * cols) && !pairs_pay(CodeType::int16, cols, k, 4 * cols));
  const bool applies = int8 ? int8_gains && cols >= kMinInt8Cols && cols <= kMaxInt8Cols
                            : cols >= kMinInt16Cols && cols <= kernels::Codes::kMaxCols;
  if (!applies) return HUGE_VAL;
  // Bounds save more in each later pass, and more on wide rows, which they save reading.
  const double full_passes =
      cols >= kWide ? 0.5 * (passes + 1) : std::min<double>(passes, 1.2 * std::pow(passes, 0.87));
  const double rechecks = int8 ? 150 + 0.4 * cols : 0;
  const double coding_centers = 2 * cost::quantize_row(cols) * k / rows;
  return cost::quantize_row(cols) + passes * (3 + coding_centers) +
         full_passes *
             (cost::screen_visit(type, cols) + k * cost::screen_pair(type, cols) + rechecks);
}

}  // namespace

SearchMethod choose_method(SearchShape shape, SearchMethod failed) {
  const std::pair<SearchMethod, double> finest_first[] = {
      {SearchMethod::panels, panels_cost(shape)},
      {SearchMethod::int16_screen, screen_cost(CodeType::int16, shape)},
      {SearchMethod::int16_grid, grid_cost(shape)},
      {SearchMethod::int8_screen, screen_cost(CodeType::int8, shape)}};
  auto best = finest_first[0];
  for (const auto& choice : finest_first) {
    if (choice.first == failed) break;
    if (choice.second < best.second) best = choice;
  }
  return best.first;
}

bool pairs_pay(CodeType type, Index cols, Index k, Index bytes_per_row) {
  const Index stride = kernels::Codes::stride(type, cols);
  return stride >= 128 && k >= 64 && 4 * stride + 2 * k + k / 32 <= bytes_per_row;
}

bool sorting_pays(SearchShape shape) {
  const auto [rows, cols, k, passes] = shape;
  if (cols > kMaxBoxCols) return false;
  // A block's box, widened by a cluster on each side, covers about this share of the centres.
  const double root = 1 / static_cast<double>(cols);
  const double side = 1.5 * std::pow(static_cast<double>(kernels::kBlockRows) / rows, root) +
                      1.2 * std::pow(1 / static_cast<double>(k), root);
  const double saved = (0.95 - std::pow(side, cols)) * k * cost::panel_pair(cols) * passes;
  constexpr double kSortCycles = 60;
  return panels_cost(shape) - saved + kSortCycles < std::min(panels_cost(shape), grid_cost(shape));
}

}  // namespace covey::kmeans
