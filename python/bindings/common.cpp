#include "common.h"

namespace covey::python {
namespace {

// No conversion: a converted copy would be gone before the view is used.
template <class T>
std::span<const T> attribute_view(nb::handle object, const char* name) {
  return view(nb::cast<VectorIn<T>>(object.attr(name), false));
}

template <class T>
CsrView<T> csr_view(nb::handle matrix) {
  return {attribute_view<T>(matrix, "data"), attribute_view<std::int32_t>(matrix, "indices"),
          attribute_view<std::int64_t>(matrix, "indptr"), nb::cast<Index>(matrix.attr("shape")[1])};
}

}  // namespace

DenseView view(const DenseIn& array) {
  if (array.dtype() == nb::dtype<float>()) return view(MatrixIn<float>(array));
  if (array.dtype() == nb::dtype<double>()) return view(MatrixIn<double>(array));
  throw nb::type_error("expected an array of float32 or float64");
}

DataView data_view(nb::handle data) {
  // `Csr` is a named tuple.
  if (!nb::isinstance<nb::tuple>(data)) return view(nb::cast<DenseIn>(data, false));
  if (nb::cast<nb::ndarray<nb::ro>>(data.attr("data")).dtype() == nb::dtype<float>()) {
    return csr_view<float>(data);
  }
  return csr_view<double>(data);
}

}  // namespace covey::python
