#include "kernels/discrete.h"

#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/discrete.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

void linear_scores(MatrixView<double> columns, Index rows, const double* coefficients,
                   double constant, const double* row_terms, double* scores) {
  constexpr int kVectors = 8;
  for (Index i = 0; i < table_width(rows); i += kVectors * kLanes<double>) {
    Vec<double> sums[kVectors];
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = load(row_terms + i + v * kLanes<double>) + broadcast(constant);
    }
    for (Index c = 0; c < columns.rows(); ++c) {
      const auto coefficient = broadcast(coefficients[c]);
      const bool impossible = std::isinf(coefficients[c]);
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto x = load(columns.row(c) + i + v * kLanes<double>);
        sums[v] = impossible ? hn::IfThenElse(x > broadcast(0.0), coefficient, sums[v])
                             : hn::MulAdd(x, coefficient, sums[v]);
      }
    }
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[v], scores + i + v * kLanes<double>);
  }
}

void gather_sums(MatrixView<double> source, MatrixView<Index> picks, MatrixSpan<double> sums) {
  for (Index i = 0; i < picks.rows(); ++i) {
    for (Index j = 0; j < source.cols(); j += kLanes<double>) {
      auto sum = broadcast(0.0);
      for (Index c = 0; c < picks.cols(); ++c) sum += load(source.row(picks(i, c)) + j);
      store(sum, sums.row(i) + j);
    }
  }
}

void scatter_add(MatrixView<double> values, MatrixView<Index> picks, MatrixSpan<double> target) {
  for (Index i = 0; i < picks.rows(); ++i) {
    for (Index j = 0; j < target.cols(); j += kLanes<double>) {
      const auto value = load(values.row(i) + j);
      for (Index c = 0; c < picks.cols(); ++c) {
        double* sum = target.row(picks(i, c)) + j;
        store(load(sum) + value, sum);
      }
    }
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void linear_scores(MatrixView<double> columns, Index rows, const double* coefficients,
                   double constant, const double* row_terms, double* scores) {
  COVEY_DISPATCH(linear_scores)(columns, rows, coefficients, constant, row_terms, scores);
}

void gather_sums(MatrixView<double> source, MatrixView<Index> picks, MatrixSpan<double> sums) {
  COVEY_DISPATCH(gather_sums)(source, picks, sums);
}

void scatter_add(MatrixView<double> values, MatrixView<Index> picks, MatrixSpan<double> target) {
  COVEY_DISPATCH(scatter_add)(values, picks, target);
}

}  // namespace covey::kernels
#endif
