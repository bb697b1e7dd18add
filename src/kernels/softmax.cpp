#include "kernels/softmax.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Vectors of rows in a tile: enough independent exponentials to hide their latency.
constexpr int kVectors = 4;

template <class T>
void softmax(MatrixSpan<T> table, Index rows, const T* log_weights, const T* row_weights,
             bool normalize, T* log_sums) {
  for (Index i = 0; i < table_width(rows); i += kVectors * kLanes<T>) {
    const auto at = [&](Index j, int v) { return table.row(j) + i + v * kLanes<T>; };
    Vec<T> largest[kVectors], sums[kVectors];
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      largest[v] = broadcast(std::numeric_limits<T>::lowest());
      sums[v] = broadcast<T>(0);
    }
    for (Index j = 0; j < table.rows(); ++j) {
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        largest[v] = hn::Max(largest[v], load(at(j, v)) + broadcast(log_weights[j]));
      }
    }
    for (Index j = 0; j < table.rows(); ++j) {
      const auto log_weight = broadcast(log_weights[j]);
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto term = exp_no_overflow(load(at(j, v)) + log_weight - largest[v]);
        sums[v] += term;
        store(term, at(j, v));
      }
    }
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(largest[v] + fast_log(sums[v]), log_sums + i + v * kLanes<T>);
    }
    if (!normalize) continue;
    COVEY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto weight = row_weights ? load(row_weights + i + v * kLanes<T>) : broadcast<T>(1);
      sums[v] = hn::IfThenElseZero(sums[v] > broadcast<T>(0), weight / sums[v]);
    }
    for (Index j = 0; j < table.rows(); ++j) {
      COVEY_UNROLL
      for (int v = 0; v < kVectors; ++v) store(load(at(j, v)) * sums[v], at(j, v));
    }
  }
}

template <class T>
void best_components(MatrixView<T> table, Index rows, const T* log_weights, Label* labels,
                     T* scores) {
  using Number = hwy::MakeSigned<T>;
  for (Index i = 0; i < rows; i += kLanes<T>) {
    auto largest = load(table.row(0) + i) + broadcast(log_weights[0]);
    auto best = broadcast<Number>(0);
    for (Index j = 1; j < table.rows(); ++j) {
      const auto score = load(table.row(j) + i) + broadcast(log_weights[j]);
      const auto better = score > largest;
      largest = hn::IfThenElse(better, score, largest);
      best = hn::IfThenElse(hn::RebindMask(Tag<Number>(), better), broadcast<Number>(j), best);
    }
    store(largest, scores + i);
    Number lanes[kLanes<T>];
    store(best, lanes);
    std::copy_n(lanes, std::min(kLanes<T>, rows - i), labels + i);
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void softmax(MatrixSpan<T> table, Index rows, const T* log_weights, const T* row_weights,
             T* log_sums) {
  COVEY_DISPATCH(softmax<T>)(table, rows, log_weights, row_weights, true, log_sums);
}

template <class T>
void log_sum_exp(MatrixSpan<T> table, Index rows, const T* log_weights, T* log_sums) {
  COVEY_DISPATCH(softmax<T>)(table, rows, log_weights, nullptr, false, log_sums);
}

template <class T>
void best_components(MatrixView<T> table, Index rows, const T* log_weights, Label* labels,
                     T* scores) {
  COVEY_DISPATCH(best_components<T>)(table, rows, log_weights, labels, scores);
}

#define COVEY_INSTANTIATE(T)                                           \
  template void softmax(MatrixSpan<T>, Index, const T*, const T*, T*); \
  template void log_sum_exp(MatrixSpan<T>, Index, const T*, T*);       \
  template void best_components(MatrixView<T>, Index, const T*, Label*, T*);
COVEY_INSTANTIATE(float)
COVEY_INSTANTIATE(double)

}  // namespace covey::kernels
#endif
