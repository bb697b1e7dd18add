#pragma once

#include <cstdint>

#include "core/range.h"
#include "kernels/row_set.h"

namespace covey::kernels {

enum class CodeType { int8, int16 };

/// Framed rows as `step` times a vector of small integers, which are packed in 32-bit words.
/// No dot product of two such vectors overflows 32 bits.
struct Codes {
  static constexpr Index kMaxCols = Index{1} << 20;
  static constexpr Index per_word(CodeType type) { return type == CodeType::int8 ? 4 : 2; }
  static constexpr Index words(CodeType type, Index cols) {
    return divide_up(cols, per_word(type));
  }
  /// Words from one row to the next. The array needs 16 more after its last row.
  static constexpr Index stride(CodeType type, Index cols) {
    const Index whole_vectors = round_up(cols, 16) / per_word(type);
    return whole_vectors < 48 ? whole_vectors : round_up(whole_vectors, 16);  // whole cache lines
  }

  std::int32_t* values;
  float* step;
  float* squared_norm;
  float* residual;  ///< at least the distance from the true framed row to its code
};

/// Codes row `range.begin + i` as row i. `scratch` takes cols rounded up to 16. Returns false if
/// some row is not finite, or too large to compute with in float32.
template <class T>
bool quantize(RowSet<T> rows, Range range, Frame<T> frame, CodeType type, float* scratch,
              Codes codes);

/// The float32 distance from a framed row to a point that `quantize` left in its scratch.
/// Prefetches the row `upcoming` meanwhile.
template <class T>
float framed_distance(const T* row, Frame<T> frame, const float* point, Index cols,
                      const T* upcoming);

}  // namespace covey::kernels
