#include "covey/hierarchy.h"

#include <nanobind/stl/pair.h>

#include <cmath>

#include "common.h"
#include "covey/error.h"

namespace covey::python {
namespace {

using PairsIn = std::optional<MatrixIn<std::int32_t>>;

Dendrogram from_matrix(const MatrixIn<double>& array) {
  const MatrixView<double> matrix = view(array);
  if (matrix.cols() != 4) throw DataError("a linkage matrix has 4 columns");
  // What is not a whole number becomes -1, which the tree's own check names.
  const auto whole = [](double value) {
    return value >= 0 && value < 0x1p53 && value == std::floor(value) ? Index(value) : -1;
  };
  Dendrogram tree;
  tree.merges.reserve(matrix.rows());
  for (Index i = 0; i < matrix.rows(); ++i) {
    const double* row = matrix.row(i);
    tree.merges.push_back({whole(row[0]), whole(row[1]), row[2], whole(row[3])});
  }
  return tree;
}

Array<double> to_matrix(const Dendrogram& tree) {
  Matrix<double> matrix(std::ssize(tree.merges), 4);
  double* out = matrix.data();
  for (const Merge& merge : tree.merges) {
    *out++ = static_cast<double>(merge.left);
    *out++ = static_cast<double>(merge.right);
    *out++ = merge.height;
    *out++ = static_cast<double>(merge.size);
  }
  return to_array(std::move(matrix));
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
  nb::enum_<Distance>(m, "Distance")
      .value("euclidean", Distance::euclidean)
      .value("sqeuclidean", Distance::sqeuclidean)
      .value("manhattan", Distance::manhattan)
      .value("chebyshev", Distance::chebyshev)
      .value("cosine", Distance::cosine)
      .value("correlation", Distance::correlation);
  m.def("nearest_rows", [](nb::handle rows, nb::handle queries, Distance distance, int n_threads) {
    const DataView reference = data_view(rows);
    const DataView asked = data_view(queries);
    return to_array(run(n_threads, [&](const Execution& e) {
      return nearest_neighbors(reference, asked, 1, distance, e).rows;
    }));
  });
}

const Bindings bindings([](nb::module_& m) {
  bind_neighbors(m);
  nb::enum_<Linkage>(m, "Linkage")
      .value("single", Linkage::single)
      .value("complete", Linkage::complete)
      .value("average", Linkage::average)
      .value("weighted", Linkage::weighted)
      .value("ward", Linkage::ward)
      .value("centroid", Linkage::centroid)
      .value("median", Linkage::median);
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
  m.def("cophenetic_distances", [](const MatrixIn<double>& tree, int n_threads) {
    const Dendrogram parsed = from_matrix(tree);
    return to_array(
        run(n_threads, [&](const Execution& e) { return cophenetic_distances(parsed, e); }));
  });
});

}  // namespace
}  // namespace covey::python
