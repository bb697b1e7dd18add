#pragma once

#include <limits>
#include <optional>

#include "kernels/direct.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

/// Points as `kernels::direct_distances` takes them: in the type of the rows.
template <class T>
class DirectPoints {
 public:
  /// Underflow may have spoilt a squared distance below this.
  static constexpr T kFloor = std::is_same_v<T, float> ? 0x1p-100 : 0x1p-960;

  explicit DirectPoints(MatrixView<double> points);

  /// Whether `T` holds the points exactly. If not, they must not be used.
  bool are_exact() const { return exact_; }
  void distances(MatrixView<T> rows, Range block, T* table) const {
    kernels::direct_distances<T>({rows.data(), rows.cols()}, block, points_, all_, table);
  }

 private:
  AlignedMatrix<T> points_;
  std::vector<Label> all_;
  bool exact_ = true;
};

/// Labels rows with no set-up, where that is the quickest way. Gives nothing where it is not, and
/// for values that are out of range.
std::optional<Assignment> assign_directly(const KMeansModel& model, const DataView& data,
                                          Weights weights, bool with_sse, const Executor& executor);

}  // namespace covey::kmeans
