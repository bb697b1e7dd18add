#include "covey/metrics.h"

#include "common.h"
#include "covey/choose_k.h"

namespace covey::python {
namespace {

template <double (*kScore)(const DataView&, std::span<const Label>, const Execution&)>
double score(nb::handle rows, const VectorIn<Label>& labels, int n_threads) {
  const DataView data = data_view(rows);
  return run(n_threads, [&](auto& execution) { return kScore(data, view(labels), execution); });
}

auto silhouettes(nb::handle rows, const VectorIn<Label>& labels, SilhouetteMetric metric,
                 int n_threads) {
  const DataView data = data_view(rows);
  return to_array(run(n_threads, [&](auto& execution) {
    return silhouette_samples(data, view(labels), metric, execution);
  }));
}

KChoice choose(nb::handle rows, Index min_k, Index max_k, std::uint64_t seed,
               const nb::callable& cluster, int n_threads) {
  const DataView data = data_view(rows);
  const Clusterer clusterer = [&](Index k) {
    const nb::gil_scoped_acquire gil;
    return owned(nb::cast<VectorIn<Label>>(cluster(k)));
  };
  return run(n_threads, [&](auto& execution) {
    return choose_k(data, {.min_k = min_k, .max_k = max_k, .seed = seed}, clusterer, execution);
  });
}

const Bindings bindings([](nb::module_& m) {
  nb::enum_<SilhouetteMetric>(m, "SilhouetteMetric")
      .value("euclidean", SilhouetteMetric::euclidean)
      .value("cosine", SilhouetteMetric::cosine)
      .value("precomputed", SilhouetteMetric::precomputed);
  m.def("silhouette_samples", silhouettes);
  m.def("calinski_harabasz_score", score<calinski_harabasz_score>);
  m.def("davies_bouldin_score", score<davies_bouldin_score>);

  nb::class_<KCriteria>(m, "KCriteria")
      .def_ro("k", &KCriteria::k)
      .def_ro("sse", &KCriteria::sse)
      .def_ro("silhouette", &KCriteria::silhouette)
      .def_ro("calinski_harabasz", &KCriteria::calinski_harabasz)
      .def_ro("davies_bouldin", &KCriteria::davies_bouldin);
  nb::class_<KChoice>(m, "KChoice")
      .def_ro("k", &KChoice::k)
      .def_ro("reason", &KChoice::reason)
      .def_ro("criteria", &KChoice::criteria);
  m.def("choose_k", choose, "X"_a, "min_k"_a, "max_k"_a, "seed"_a, "cluster"_a, "n_threads"_a);
});

}  // namespace
}  // namespace covey::python
