#include "covey/parts.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include "covey/file_parts.h"
#include "covey/parts_fit.h"
#include "sequences.h"

namespace covey::python {
namespace {

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

/// Parts behind a Python function from a task to the sum of its results.
class FunctionParts final : public Parts {
 public:
  explicit FunctionParts(nb::handle function) : function_(function) {}

  std::string run(const std::string& task, const Execution& /*execution*/) override {
    const nb::gil_scoped_acquire gil;
    try {
      return std::string(view_of(nb::cast<nb::bytes>(function_(to_bytes(task)))));
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_KeyboardInterrupt)) throw;
      error.restore();
      throw Interrupted();
    }
  }

 private:
  nb::handle function_;
};

/// Leaves the model on the exception that interrupted its fit, for `unchanged_on_error`.
template <class Model>
void translate_interrupt(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (InterruptedFit<Model>& interrupt) {
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
    nb::python_error error;
    nb::setattr(error.value(), "_best_model", nb::cast(std::move(interrupt.model)));
    error.restore();
  }
}

void bind_tasks(nb::module_& m) {
  m.attr("RESULTS_IN_SUM") = kResultsInSum;
  nb::class_<PartCache>(m, "PartCache").def(nb::init<>());
  const auto run_on_part = [](const nb::bytes& task, const HeldSequences& held, Index number,
                              const PartCache* cache, int n_threads) {
    const Part part = held;
    const std::string_view bytes = view_of(task);
    return to_bytes(run(n_threads, [&](auto& execution) {
      return run_task(bytes, part, number, cache, execution);
    }));
  };
  m.def("run_task", run_on_part, "task"_a, "part"_a, "number"_a, "cache"_a.none(), "n_threads"_a);
  m.def("add_results", [](const std::vector<nb::bytes>& results) {
    std::vector<std::string> copies;
    copies.reserve(results.size());
    for (const nb::bytes& result : results) copies.emplace_back(view_of(result));
    return to_bytes(add_results(copies));
  });
}

void bind_sources(nb::module_& m) {
  nb::class_<PartPlace>(m, "PartPlace")
      .def_ro("first_row", &PartPlace::first_row)
      .def_ro("rows", &PartPlace::rows)
      .def_ro("first_sequence", &PartPlace::first_sequence)
      .def_ro("sequences", &PartPlace::sequences)
      .def("locate", &PartPlace::locate);
  m.attr("PART_VALUES") = kPartValues;
  m.def("exceeds_memory", exceeds_memory);
  m.def("cut_into_parts", [](Index rows, Index cols, const VectorIn<Index>& lengths, Index values) {
    return cut_into_parts(rows, cols, view(lengths), values);
  });

  const auto open = [](FileParts* self, const std::vector<std::string>& paths,
                       std::vector<std::string> columns, std::string weights, bool sequences,
                       const VectorIn<Index>& lengths, std::string sequence_column,
                       Index part_values, int n_threads) {
    const FileOptions options{.columns = std::move(columns),
                              .weight_column = std::move(weights),
                              .sequences = sequences,
                              .lengths = owned(lengths),
                              .sequence_column = std::move(sequence_column),
                              .part_values = part_values};
    run(n_threads, [&](auto& execution) { new (self) FileParts(paths, options, execution); });
  };
  // The rows keep their mapping alive. The lengths and the weights are copies.
  const auto read = [](const FileParts& self, Index number) {
    auto* part = new LoadedPart(self.read(number));
    const nb::capsule owner(part, [](void* p) noexcept { delete static_cast<LoadedPart*>(p); });
    const nb::object rows = part->observations.visit([&]<class T>(MatrixView<T> values) {
      const auto count = static_cast<std::size_t>(values.rows());
      return nb::cast(Array<const T>(values.data(), {count, values.size() / count}, owner));
    });
    return std::tuple(rows, to_array(owned(part->lengths)), to_array(owned(part->weights)));
  };
  nb::class_<FileParts>(m, "FileParts")
      .def("__init__", open)
      .def("read", read)
      .def("places", &FileParts::places, nb::rv_policy::copy)
      .def("columns", &FileParts::columns)
      .def("has_header", &FileParts::has_header)
      .def("notes", &FileParts::notes);
}

void bind_fits(nb::module_& m) {
  nb::class_<PartsOptions>(m, "PartsOptions")
      .def(nb::init<std::string, std::optional<Index>>(), "checkpoint"_a, "sample_rows"_a.none());
  m.def("fit_kmeans_in_parts", [](nb::handle function, const KMeansOptions& options,
                                  const PartsOptions& parts, int n_threads) {
    FunctionParts data(function);
    KMeansFit fit = run(
        n_threads, [&](auto& execution) { return fit_kmeans(data, options, parts, execution); });
    return std::tuple(fit.sse, std::move(fit.model), std::move(fit.summary));
  });
  m.def("fit_mixture_in_parts", [](nb::handle function, const MixtureOptions& options,
                                   const PartsOptions& parts, int n_threads) {
    FunctionParts data(function);
    return run(n_threads,
               [&](auto& execution) { return fit_mixture(data, options, parts, execution); });
  });
  m.def("fit_hmm_in_parts", [](const HmmModel& outline, nb::handle function,
                               const HmmOptions& options, const PartsOptions& parts,
                               int n_threads) {
    FunctionParts data(function);
    return run(n_threads,
               [&](auto& execution) { return fit_hmm(outline, data, options, parts, execution); });
  });
}

const Bindings bindings([](nb::module_& m) {
  nb::register_exception_translator(translate_interrupt<KMeansModel>);
  nb::register_exception_translator(translate_interrupt<MixtureModel>);
  nb::register_exception_translator(translate_interrupt<HmmModel>);
  bind_tasks(m);
  bind_sources(m);
  bind_fits(m);
});

}  // namespace
}  // namespace covey::python
