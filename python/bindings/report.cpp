#include "covey/report.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "common.h"

namespace covey::python {
namespace {

template <class Class>
void def_matrix(nb::class_<Class>& type, const char* name, Matrix<double> Class::* member) {
  type.def_prop_rw(
      name, array_of(member),
      [member](Class& self, const MatrixIn<double>& values) { self.*member = owned(values); },
      nb::rv_policy::automatic);
}

void bind_parts(nb::module_& m) {
  nb::class_<KEvidence>(m, "KEvidence")
      .def(nb::init<>())
      .def_rw("k", &KEvidence::k)
      .def_rw("reason", &KEvidence::reason)
      .def("add", [](KEvidence& self, std::string name, std::vector<double> values) {
        self.criteria.push_back({std::move(name), std::move(values)});
      });
  nb::class_<Comparison>(m, "Comparison")
      .def_ro("min_k", &Comparison::min_k)
      .def_ro("max_k", &Comparison::max_k)
      .def_ro("rows", &Comparison::rows)
      .def_ro("preface", &Comparison::preface);
  m.def("plan_comparison", plan_comparison);
  m.def("evidence_of", [](const KChoice& choice) { return evidence_of(choice); });

  nb::class_<MethodDetails> details(m, "MethodDetails");
  details.def_rw("silhouettes", &MethodDetails::silhouettes)
      .def_rw("cosine", &MethodDetails::cosine)
      .def_rw("leaf_labels", &MethodDetails::leaf_labels)
      .def_rw("eigenvalues", &MethodDetails::eigenvalues)
      .def("add_covariance", [](MethodDetails& self, const MatrixIn<double>& covariance) {
        self.covariances.emplace_back(view(covariance));
      });
  def_matrix(details, "means", &MethodDetails::means);
  def_matrix(details, "linkage", &MethodDetails::linkage);
  def_matrix(details, "transitions", &MethodDetails::transitions);
  def_matrix(details, "probabilities", &MethodDetails::probabilities);
}

void add_categories(Report& report, std::string name, std::vector<std::string> names,
                    const VectorIn<Label>& codes) {
  report.categories.emplace_back(std::move(name), Categories{std::move(names), owned(codes)});
}

std::string render(Report report, const VectorIn<Label>& labels, const std::optional<DenseIn>& rows,
                   int n_threads) {
  report.labels = view(labels);
  if (rows) report.data = view(*rows);
  return run(n_threads,
             [&](const Execution& execution) { return render_report(report, execution); });
}

const Bindings bindings([](nb::module_& m) {
  bind_parts(m);
  nb::class_<Report>(m, "Report")
      .def(nb::init<>())
      .def_rw("title", &Report::title)
      .def_rw("facts", &Report::facts)
      .def_rw("notes", &Report::notes)
      .def_rw("k", &Report::k)
      .def_rw("label_name", &Report::label_name)
      .def_rw("cluster_names", &Report::cluster_names)
      .def_rw("columns", &Report::columns)
      .def_rw("scaling", &Report::scaling)
      .def_rw("evidence", &Report::evidence)
      .def_rw("objective_history", &Report::objective_history)
      .def_rw("details", &Report::details)
      .def("add_categories", add_categories)
      .def("render", render, "labels"_a, "rows"_a.none(), "n_threads"_a);
  m.def("write_text", [](const std::string& path, std::string_view text) {
    OutputFile file(path);
    file.write(text);
    file.commit();
  });
});

}  // namespace
}  // namespace covey::python
