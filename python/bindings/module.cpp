#include <nanobind/stl/string_view.h>

#include "common.h"
#include "covey/error.h"
#include "covey/summary.h"

namespace covey::python {
namespace {

std::vector<void (*)(nb::module_&)>& all_bindings() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    // The signal handler has already set its exception, which is usually KeyboardInterrupt.
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

void bind_core(nb::module_& m) {
  nb::register_exception_translator(translate_error);
  nb::class_<FitSummary>(m, "FitSummary")
      .def_prop_ro("converged", &FitSummary::converged)
      .def_ro("iterations", &FitSummary::iterations)
      .def_ro("objective_history", &FitSummary::objective_history)
      .def_prop_ro("instruction_set", [](const FitSummary& s) { return name(s.instruction_set); })
      .def_ro("n_threads", &FitSummary::n_threads)
      .def_ro("warnings", &FitSummary::warnings);
}

}  // namespace

Bindings::Bindings(void (*bind)(nb::module_&)) { all_bindings().push_back(bind); }

}  // namespace covey::python

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param)
  covey::python::bind_core(m);
  for (const auto bind : covey::python::all_bindings()) bind(m);
}
