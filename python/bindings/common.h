// What every file of bindings uses: arrays in and out, and running without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A file adds its names to the module with `const Bindings bindings([](nb::module_& m) {...});`.
/// The files run in no set order, after the types of module.cpp.
struct Bindings {
  explicit Bindings(void (*bind)(nb::module_&));
};

template <class T>
using VectorIn = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using MatrixIn = nb::ndarray<const T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
/// float32 or float64.
using DenseIn = nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using WeightsIn = std::optional<VectorIn<double>>;
template <class T>
using VectorOut = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using MatrixOut = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <class T>
using Array = nb::ndarray<nb::numpy, T>;

template <class T>
std::span<const T> view(const VectorIn<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
MatrixView<T> view(const MatrixIn<T>& array) {
  return {array.data(), static_cast<Index>(array.shape(0)), static_cast<Index>(array.shape(1))};
}

inline Weights view(const WeightsIn& weights) { return weights ? view(*weights) : Weights{}; }

DenseView view(const DenseIn& array);

/// A view of what `covey._validation.as_data` returns: an array or a CSR matrix.
DataView data_view(nb::handle data);

template <class T>
std::span<T> writable(const VectorOut<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
MatrixSpan<T> writable(const MatrixOut<T>& array) {
  return {array.data(), static_cast<Index>(array.shape(0)), static_cast<Index>(array.shape(1))};
}

template <class T>
std::vector<T> owned(std::span<const T> values) {
  return {values.begin(), values.end()};
}

template <class T>
std::vector<T> owned(const VectorIn<T>& array) {
  return owned(view(array));
}

template <class T>
Matrix<T> owned(const MatrixIn<T>& array) {
  return Matrix<T>(view(array));
}

/// None gives an empty vector or matrix.
template <class Given>
auto owned(const std::optional<Given>& array) {
  return array ? owned(*array) : decltype(owned(*array))();
}

/// Hands a container's memory to NumPy.
template <class Container>
auto to_array(Container values, std::initializer_list<std::size_t> shape) {
  auto* owned = new Container(std::move(values));
  const nb::capsule owner(owned, [](void* p) noexcept { delete static_cast<Container*>(p); });
  return Array<std::remove_pointer_t<decltype(owned->data())>>(owned->data(), shape, owner);
}

template <class T>
Array<T> to_array(std::vector<T> values) {
  const std::size_t size = values.size();
  return to_array(std::move(values), {size});
}

template <class T>
Array<T> to_array(Matrix<T> values) {
  const auto rows = static_cast<std::size_t>(values.rows());
  const auto cols = static_cast<std::size_t>(values.cols());
  return to_array(std::move(values), {rows, cols});
}

/// For `def_prop_ro`, with `nb::rv_policy::automatic`: a copy of the member as an array.
template <class Class, class Member>
auto array_of(Member Class::* member) {
  return [member](const Class& self) { return to_array(self.*member); };
}

/// Runs `work(execution)` with the GIL released. Ctrl-C stops it and raises KeyboardInterrupt.
template <class Work>
auto run(int n_threads, const Work& work) {
  const Execution execution{n_threads, [](const Progress&) {
                              const nb::gil_scoped_acquire gil;
                              return PyErr_CheckSignals() == 0;
                            }};
  const nb::gil_scoped_release no_gil;
  return work(execution);
}

}  // namespace covey::python
