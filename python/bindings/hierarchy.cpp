#include "covey/hierarchy.h"

#include <nanobind/stl/pair.h>

#include "common.h"
#include "covey/hierarchy_file.h"

namespace covey::python {
namespace {

using PairsIn = std::optional<MatrixIn<std::int32_t>>;

Dendrogram from_matrix(const MatrixIn<double>& matrix) { return dendrogram_of(view(matrix)); }

Array<double> to_matrix(const Dendrogram& tree) { return to_array(linkage_matrix(tree)); }

template <class Enum>
void bind_enum(nb::module_& m, const char* name, std::span<const std::string_view> members) {
  nb::enum_<Enum> type(m, name);
  for (std::size_t i = 0; i < members.size(); ++i) {
    type.value(std::string(members[i]).c_str(), static_cast<Enum>(i));
  }
}

template <class Input>
std::pair<Array<double>, HierarchySummary> build(const Input& input, Linkage method,
                                                 Distance distance, const PairsIn& pairs,
                                                 int n_threads) {
  LinkageOptions options{method, distance};
  if (pairs) options.connectivity = view(*pairs);
  LinkageFit fit = run(n_threads, [&](const Execution& e) { return linkage(input, options, e); });
  return {to_matrix(fit.tree), std::move(fit.summary)};
}

void bind_neighbors(nb::module_& m) {
  bind_enum<Distance>(m, "Distance", kDistanceNames);
  m.def("nearest_rows", [](nb::handle rows, nb::handle queries, Distance distance, int n_threads) {
    const DataView reference = data_view(rows);
    const DataView asked = data_view(queries);
    return to_array(run(n_threads, [&](const Execution& e) {
      return nearest_neighbors(reference, asked, 1, distance, e).rows;
    }));
  });
}

void bind_files(nb::module_& m) {
  m.def("hierarchy_to_file", [](Linkage method, Distance distance, const MatrixIn<double>& tree,
                                const MatrixIn<double>& rows, const VectorIn<Label>& labels) {
    return to_model_file(HierarchyModel{.linkage = method,
                                        .tree = from_matrix(tree),
                                        .training = {owned(rows), owned(labels), distance}});
  });
  m.def("hierarchy_from_file", [](const ModelFile& file) {
    HierarchyModel model = hierarchy_model(file);
    return nb::make_tuple(model.linkage, model.training.distance, to_matrix(model.tree),
                          to_array(std::move(model.training.rows)),
                          to_array(std::move(model.training.labels)));
  });
}

const Bindings bindings([](nb::module_& m) {
  bind_files(m);
  bind_neighbors(m);
  bind_enum<Linkage>(m, "Linkage", kLinkageNames);
  nb::class_<HierarchySummary, FitSummary>(m, "HierarchySummary")
      .def_ro("method", &HierarchySummary::method)
      .def_ro("n_components", &HierarchySummary::n_components);

  m.def(
      "linkage_of_rows",
      [](const DenseIn& rows, Linkage method, Distance distance, const PairsIn& pairs,
         int n_threads) { return build(view(rows), method, distance, pairs, n_threads); },
      "rows"_a, "method"_a, "distance"_a, "pairs"_a.none(), "n_threads"_a);
  m.def(
      "linkage_of_distances",
      [](const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& values, Linkage method,
         const PairsIn& pairs, int n_threads) {
        const PairwiseDistances distances =
            values.ndim() == 2 ? PairwiseDistances(view(MatrixIn<double>(values)))
                               : PairwiseDistances(std::span(values.data(), values.size()));
        return build(distances, method, Distance::euclidean, pairs, n_threads);
      },
      "distances"_a, "method"_a, "pairs"_a.none(), "n_threads"_a);
  m.def("check_distances_fit", &check_distances_fit);
  m.def("cut_by_count", [](const MatrixIn<double>& tree, Index n_clusters) {
    return to_array(cut_by_count(from_matrix(tree), n_clusters));
  });
  m.def("cut_by_height", [](const MatrixIn<double>& tree, double height) {
    return to_array(cut_by_height(from_matrix(tree), height));
  });
  m.def("leaf_order",
        [](const MatrixIn<double>& tree) { return to_array(leaf_order(from_matrix(tree))); });
  m.def("cophenetic_distances",
        [](const MatrixIn<double>& tree, const VectorOut<double>& out, int n_threads) {
          const Dendrogram parsed = from_matrix(tree);
          run(n_threads, [&](auto& e) { cophenetic_distances(parsed, writable(out), e); });
        });
});

}  // namespace
}  // namespace covey::python
