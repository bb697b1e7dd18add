#pragma once

#include "common.h"
#include "covey/hmm.h"

namespace covey::python {

/// Of any type that `Observations` has.
using AnyMatrix = DenseIn;

template <class T, class... Others>
Observations observations_of(const AnyMatrix& array) {
  if (array.dtype() == nb::dtype<T>()) return view(MatrixIn<T>(array));
  if constexpr (sizeof...(Others) > 0) return observations_of<Others...>(array);
  throw nb::type_error("the observations are of an unsupported type");
}

/// Keeps the arrays alive that `sequences` looks at.
struct HeldSequences {
  AnyMatrix rows;
  std::optional<VectorIn<std::int64_t>> lengths;
  WeightsIn weights;
  std::optional<VectorIn<Label>> states;
  std::optional<double> missing_value;

  operator Sequences() const {
    using namespace std;
    return {observations_of<double, float, int64_t, int32_t, int16_t, uint8_t>(rows),
            lengths ? view(*lengths) : span<const Index>(), view(weights),
            states ? view(*states) : span<const Label>(), missing_value};
  }
};

}  // namespace covey::python
