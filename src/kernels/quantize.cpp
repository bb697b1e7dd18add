#include "kernels/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantize.cpp"
#include <hwy/foreach_target.h>

#include "kernels/frame-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

template <class Code, class T>
bool quantize_as(RowSet<T> rows, Range range, Frame<T> frame, Index stride, float* scratch,
                 Codes codes) {
  constexpr Index kStep = kLanes<float>;
  constexpr float kLargestCode = std::numeric_limits<Code>::max() - 0.25F;
  constexpr float kLongestCode = 45000;  // its square, with rounding, stays below 2^31
  constexpr float kSmallestStep = 0x1p-50F;
  constexpr float kLargestSquaredNorm = 0x1p100F;
  const hn::Rebind<Code, Tag<float>> code_tag;
  const Index cols = rows.cols;
  const Index ahead = rows_ahead<T>(cols);
  for (Index i = 0; i < range.size(); ++i) {
    const T* upcoming = rows.row(std::min(range.begin + i + ahead, range.end - 1));
    const T* row = rows.row(range.begin + i);
    Vec<float> squares = broadcast(0.0F);
    Vec<float> largest = squares;
    const auto measure = [&](Index j, Index count) HWY_ATTR {
      const Vec<float> value = load_framed(row, frame, j, count);
      store(value, scratch + j);
      squares = squares + value * value;
      largest = hn::Max(largest, hn::Abs(value));
    };
    Index j = 0;
    for (; j + kStep <= cols; j += kStep) measure(j, kStep);
    if (j < cols) measure(j, cols - j);
    const float squared_norm = sum_of_lanes(squares);
    if (!(squared_norm < kLargestSquaredNorm)) return false;

    const float norm = std::sqrt(squared_norm);
    const float step = std::max(
        {max_of_lanes(largest) * (1 / kLargestCode), norm * (1 / kLongestCode), kSmallestStep});
    const Vec<float> inverse = broadcast(1 / step);
    codes.values[i * stride + (cols - 1) * Index{sizeof(Code)} / 4] = 0;
    auto* out = reinterpret_cast<Code*>(codes.values + i * stride);
    Vec<float> misses = broadcast(0.0F);
    for (j = 0; j < cols; j += kStep) {
      prefetch_vector(upcoming + j);
      const Vec<float> value = load(scratch + j);
      const auto code = hn::NearestInt(value * inverse);
      const auto miss = hn::NegMulAdd(hn::ConvertTo(Tag<float>(), code), broadcast(step), value);
      misses = misses + miss * miss;
      hn::StoreU(hn::DemoteTo(code_tag, code), code_tag, out + j);
    }
    codes.step[i] = step;
    codes.squared_norm[i] = squared_norm;
    // The extra terms cover the rounding of this sum and of the framing, and underflow.
    codes.residual[i] = std::sqrt(sum_of_lanes(misses)) * (1 + 0x1p-23F * (cols + 8)) +
                        0x1p-22F * norm + kSmallestStep;
  }
  return true;
}

template <class T>
bool quantize(RowSet<T> rows, Range range, Frame<T> frame, CodeType type, float* scratch,
              Codes codes) {
  const Index stride = Codes::stride(type, rows.cols);
  return type == CodeType::int8
             ? quantize_as<std::int8_t>(rows, range, frame, stride, scratch, codes)
             : quantize_as<std::int16_t>(rows, range, frame, stride, scratch, codes);
}

template <class T>
float framed_distance(const T* row, Frame<T> frame, const float* point, Index cols,
                      const T* upcoming) {
  constexpr Index kStep = kLanes<float>;
  Vec<float> squares = broadcast(0.0F);
  const auto add = [&](Index j, Index count) HWY_ATTR {
    prefetch_vector(upcoming + j);
    const Vec<float> gap = load_framed(row, frame, j, count) - load(point + j);
    squares = squares + gap * gap;
  };
  Index j = 0;
  for (; j + kStep <= cols; j += kStep) add(j, kStep);
  if (j < cols) add(j, cols - j);
  return std::sqrt(sum_of_lanes(squares));
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
bool quantize(RowSet<T> rows, Range range, Frame<T> frame, CodeType type, float* scratch,
              Codes codes) {
  return COVEY_DISPATCH(quantize<T>)(rows, range, frame, type, scratch, codes);
}

template <class T>
float framed_distance(const T* row, Frame<T> frame, const float* point, Index cols,
                      const T* upcoming) {
  return COVEY_DISPATCH(framed_distance<T>)(row, frame, point, cols, upcoming);
}

template float framed_distance(const float*, Frame<float>, const float*, Index, const float*);
template float framed_distance(const double*, Frame<double>, const float*, Index, const double*);
template bool quantize(RowSet<float>, Range, Frame<float>, CodeType, float*, Codes);
template bool quantize(RowSet<double>, Range, Frame<double>, CodeType, float*, Codes);

}  // namespace covey::kernels
#endif
