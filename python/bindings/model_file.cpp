#include "covey/model_file.h"

#include <nanobind/stl/string_view.h>

#include "common.h"
#include "covey/kmeans_file.h"
#include "covey/table.h"

namespace covey::python {
namespace {

void bind_scaling(nb::module_& m) {
  nb::enum_<ScalingKind>(m, "ScalingKind")
      .value("none", ScalingKind::none)
      .value("standard", ScalingKind::standard)
      .value("log", ScalingKind::log);
  nb::class_<Scaling>(m, "Scaling")
      .def(nb::init<ScalingKind, std::vector<double>, std::vector<double>, std::vector<double>>(),
           "kind"_a, "offset"_a, "scale"_a, "shift"_a)
      .def_ro("kind", &Scaling::kind)
      .def_ro("offset", &Scaling::offset)
      .def_ro("scale", &Scaling::scale)
      .def_ro("shift", &Scaling::shift)
      .def("apply",
           [](const Scaling& scaling, const MatrixIn<double>& rows,
              const std::vector<std::string>& names) {
             Matrix<double> scaled(view(rows));
             run(0, [&](const Execution& execution) {
               apply_scaling(scaling, scaled.span(), names, execution);
             });
             return to_array(std::move(scaled));
           })
      .def("undo", [](const Scaling& scaling,
                      const MatrixIn<double>& rows) { return to_array(scaling.undo(view(rows))); })
      .def("log_jacobians", [](const Scaling& scaling, const MatrixIn<double>& scaled) {
        std::vector<double> sums;
        for (Index i = 0; i < view(scaled).rows(); ++i) {
          sums.push_back(scaling.log_jacobian(view(scaled), i));
        }
        return to_array(std::move(sums));
      });
}

void bind_kmeans_files(nb::module_& m) {
  m.def("kmeans_file", nb::overload_cast<const KMeansModel&>(to_model_file));
  m.def("kmeans_file", nb::overload_cast<const BisectingModel&>(to_model_file));
  m.def("kmeans_file", nb::overload_cast<const MiniBatchState&>(to_model_file));
  m.def("kmeans_model", kmeans_model);
  m.def("bisecting_model", bisecting_model);
  m.def("minibatch_state", minibatch_state);
}

const Bindings bindings([](nb::module_& m) {
  bind_scaling(m);
  bind_kmeans_files(m);
  nb::class_<ModelFile>(m, "ModelFile")
      .def_ro("kind", &ModelFile::kind)
      .def_rw("columns", &ModelFile::columns)
      .def_rw("scaling", &ModelFile::scaling)
      .def_prop_rw(
          "fit_json", [](const ModelFile& file) { return file.fit.dump(); },
          [](ModelFile& file, std::string_view text) { file.fit = Json::parse(text); });
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  m.def("save_model", save_model, no_gil);
  m.def("load_model", load_model, no_gil);
  m.def("match_column", [](const std::vector<std::string>& names, std::string_view wanted) {
    return match_column(names, wanted);
  });
});

}  // namespace
}  // namespace covey::python
