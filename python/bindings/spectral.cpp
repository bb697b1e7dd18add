#include "covey/spectral.h"

#include "common.h"
#include "covey/spectral_file.h"

namespace covey::python {
namespace {

/// The affinities are an array, or the three arrays of a CSR matrix.
nb::object to_python(AffinityMatrix matrix) {
  if (matrix.row_starts.empty()) {
    return nb::cast(to_array(Matrix<double>(matrix.rows, matrix.rows, std::move(matrix.values))));
  }
  return nb::make_tuple(to_array(std::move(matrix.values)), to_array(std::move(matrix.columns)),
                        to_array(std::move(matrix.row_starts)));
}

const Bindings bindings([](nb::module_& m) {
  nb::enum_<Affinity>(m, "Affinity")
      .value("self_tuning", Affinity::self_tuning)
      .value("rbf", Affinity::rbf)
      .value("nearest_neighbors", Affinity::nearest_neighbors)
      .value("precomputed", Affinity::precomputed)
      .value("precomputed_nearest_neighbors", Affinity::precomputed_nearest_neighbors);
  nb::enum_<LabelAssignment>(m, "LabelAssignment")
      .value("kmeans", LabelAssignment::kmeans)
      .value("discretize", LabelAssignment::discretize)
      .value("cluster_qr", LabelAssignment::cluster_qr);
  nb::class_<SpectralOptions>(m, "SpectralOptions")
      .def(nb::init<>())
      .def_rw("n_clusters", &SpectralOptions::n_clusters)
      .def_rw("max_clusters", &SpectralOptions::max_clusters)
      .def_rw("n_eigenvectors", &SpectralOptions::n_eigenvectors)
      .def_rw("affinity", &SpectralOptions::affinity)
      .def_rw("gamma", &SpectralOptions::gamma)
      .def_rw("n_neighbors", &SpectralOptions::n_neighbors)
      .def_rw("assign_labels", &SpectralOptions::assign_labels)
      .def_rw("n_init", &SpectralOptions::n_init)
      .def_rw("eigen_tol", &SpectralOptions::eigen_tol)
      .def_rw("max_iter", &SpectralOptions::max_iter)
      .def_rw("seed", &SpectralOptions::seed);
  nb::class_<SpectralSummary, FitSummary>(m, "SpectralSummary")
      .def_ro("n_components", &SpectralSummary::n_components)
      .def_ro("normalized_cut", &SpectralSummary::normalized_cut);

  m.def("spectral_to_file", [](const VectorIn<double>& eigenvalues, const MatrixIn<double>& rows,
                               const VectorIn<Label>& labels) {
    return to_model_file(
        SpectralModel{.eigenvalues = owned(eigenvalues), .training = {owned(rows), owned(labels)}});
  });
  m.def("spectral_from_file", [](const ModelFile& file) {
    SpectralModel model = spectral_model(file);
    return nb::make_tuple(to_array(std::move(model.eigenvalues)),
                          to_array(std::move(model.training.rows)),
                          to_array(std::move(model.training.labels)));
  });
  m.def("check_affinities_fit", &check_affinities_fit);
  m.def("fit_spectral", [](nb::handle data, const SpectralOptions& options, int n_threads) {
    const DataView rows = data_view(data);
    SpectralFit fit =
        run(n_threads, [&](const Execution& e) { return fit_spectral(rows, options, e); });
    return nb::make_tuple(to_array(std::move(fit.model.training.labels)),
                          to_array(std::move(fit.model.eigenvalues)),
                          to_array(std::move(fit.embedding)), to_python(std::move(fit.affinity)),
                          std::move(fit.summary));
  });
});

}  // namespace
}  // namespace covey::python
