#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "common.h"
#include "covey/bisecting.h"
#include "covey/kmeans.h"
#include "covey/minibatch.h"

namespace covey::python {
namespace {

/// The options that all three estimators have.
template <class Options>
nb::class_<Options> bind_options(nb::module_& m, const char* name) {
  nb::class_<Options> options(m, name);
  options.def(nb::init<>())
      .def_rw("n_clusters", &Options::n_clusters)
      .def_rw("metric", &Options::metric)
      .def_rw("init", &Options::init)
      .def_rw("n_init", &Options::n_init)
      .def_rw("max_iter", &Options::max_iter)
      .def_rw("tol", &Options::tol)
      .def_rw("seed", &Options::seed);
  if constexpr (requires { &Options::initial_centers; }) {
    options.def_rw("effort", &Options::effort)
        .def("start_from", [](Options& self, const MatrixIn<double>& centers) {
          self.initial_centers = owned(centers);
        });
  }
  return options;
}

/// Binds `fit` to return (labels, sse, model, summary).
template <class Fit, class Options, class Model>
void bind_fit(nb::module_& m, const char* name,
              Fit (*fit)(const DataView&, const Options&, Weights, const Execution&),
              Model Fit::* model) {
  const auto call = [=](nb::handle rows, const Options& options, const WeightsIn& weights,
                        int n_threads) {
    const DataView data = data_view(rows);
    Fit result = run(n_threads,
                     [&](auto& execution) { return fit(data, options, view(weights), execution); });
    return std::tuple(to_array(std::move(result.labels)), result.sse, std::move(result.*model),
                      std::move(result.summary));
  };
  m.def(name, call, "X"_a, "options"_a, "weights"_a.none(), "n_threads"_a);
}

template <class Model>
void bind_labeling(nb::class_<Model>& model) {
  model.def("predict", [](const Model& self, nb::handle rows, int n_threads) {
    const DataView data = data_view(rows);
    return to_array(
        run(n_threads, [&](auto& execution) { return predict(self, data, execution); }));
  });
  const auto assign_rows = [](const Model& self, nb::handle rows, const WeightsIn& weights,
                              int n_threads) {
    const DataView data = data_view(rows);
    return run(n_threads,
               [&](auto& execution) { return assign(self, data, view(weights), execution); });
  };
  const auto labels_and_sse = [=](const Model& self, nb::handle rows, const WeightsIn& weights,
                                  int n_threads) {
    Assignment result = assign_rows(self, rows, weights, n_threads);
    return std::pair(to_array(std::move(result.labels)), result.sse);
  };
  const auto sse = [=](const Model& self, nb::handle rows, const WeightsIn& weights,
                       int n_threads) { return assign_rows(self, rows, weights, n_threads).sse; };
  model.def("assign", labels_and_sse, "X"_a, "weights"_a.none(), "n_threads"_a);
  model.def("sse", sse, "X"_a, "weights"_a.none(), "n_threads"_a);
}

using DenseOut = nb::ndarray<nb::ndim<2>, nb::c_contig, nb::device::cpu>;

void transform_into(const KMeansModel& model, nb::handle rows, const DenseOut& out, int n_threads) {
  const DataView data = data_view(rows);
  view(DenseIn(out)).visit([&]<class T>(MatrixView<T> place) {
    const MatrixSpan<T> distances(static_cast<T*>(out.data()), place.rows(), place.cols());
    run(n_threads, [&](auto& execution) { transform(model, data, distances, execution); });
  });
}

/// A member as an array that keeps its model alive. Centres of sparse rows are too large to copy.
template <class Model>
auto view_of(Matrix<double> Model::* member) {
  return [member](Model& self) {
    Matrix<double>& values = self.*member;
    return Array<double>(values.data(), {static_cast<std::size_t>(values.rows()),
                                         static_cast<std::size_t>(values.cols())});
  };
}

void bind_flat(nb::module_& m) {
  nb::enum_<KMeansInit>(m, "KMeansInit")
      .value("kmeans_plus_plus", KMeansInit::kmeans_plus_plus)
      .value("random", KMeansInit::random);
  nb::enum_<KMeansMetric>(m, "KMeansMetric")
      .value("euclidean", KMeansMetric::euclidean)
      .value("cosine", KMeansMetric::cosine);
  nb::class_<KMeansSummary, FitSummary>(m, "KMeansSummary")
      .def_ro("method", &KMeansSummary::method)
      .def_ro("relocations", &KMeansSummary::relocations)
      .def_ro("improvements", &KMeansSummary::improvements)
      .def_ro("optimal", &KMeansSummary::optimal);

  nb::class_<KMeansModel> model(m, "KMeansModel");
  model
      .def("__init__",
           [](KMeansModel* self, const DenseIn& centers, KMeansMetric metric) {
             const auto widen = [](auto values) { return Matrix<double>(values); };
             new (self) KMeansModel{view(centers).visit(widen), metric};
           })
      .def_prop_ro("centers", view_of(&KMeansModel::centers))
      .def_ro("metric", &KMeansModel::metric)
      .def("transform", transform_into);
  bind_labeling(model);
  bind_options<KMeansOptions>(m, "KMeansOptions");
  bind_fit(m, "fit_kmeans", fit_kmeans, &KMeansFit::model);

  const auto plus_plus = [](nb::handle rows, Index k, std::uint64_t seed, int n_trials,
                            const WeightsIn& weights, int n_threads) {
    const DataView data = data_view(rows);
    return to_array(run(n_threads, [&](auto& execution) {
      return kmeans_plus_plus(data, k, seed, n_trials, view(weights), execution);
    }));
  };
  m.def("kmeans_plus_plus", plus_plus, "X"_a, "n_clusters"_a, "seed"_a, "n_trials"_a,
        "weights"_a.none(), "n_threads"_a);
}

void start_splits_with(BisectingOptions& options,
                       const std::function<MatrixIn<double>(Array<Index>, std::uint64_t)>& start) {
  options.start = [start](std::span<const Index> members, std::uint64_t seed) {
    const nb::gil_scoped_acquire gil;
    return owned(start(to_array(owned(members)), seed));
  };
}

void bind_bisecting(nb::module_& m) {
  nb::enum_<BisectingStrategy>(m, "BisectingStrategy")
      .value("best_split", BisectingStrategy::best_split)
      .value("biggest_inertia", BisectingStrategy::biggest_inertia)
      .value("largest_cluster", BisectingStrategy::largest_cluster);
  nb::class_<BisectingNode>(m, "BisectingNode")
      .def(nb::init<Index, Index, Label, double, double>())
      .def_ro("left", &BisectingNode::left)
      .def_ro("right", &BisectingNode::right)
      .def_ro("label", &BisectingNode::label)
      .def_ro("weight", &BisectingNode::weight)
      .def_ro("sse", &BisectingNode::sse);
  nb::class_<BisectingModel> model(m, "BisectingModel");
  model
      .def("__init__",
           [](BisectingModel* self, KMeansModel flat, std::vector<BisectingNode> nodes,
              const MatrixIn<double>& node_centers, bool refined) {
             new (self)
                 BisectingModel{std::move(flat), std::move(nodes), owned(node_centers), refined};
           })
      .def_ro("flat", &BisectingModel::flat)
      .def_ro("nodes", &BisectingModel::nodes)
      .def_prop_ro("node_centers", view_of(&BisectingModel::node_centers))
      .def_ro("refined", &BisectingModel::refined);
  bind_labeling(model);
  bind_options<BisectingOptions>(m, "BisectingOptions")
      .def_rw("strategy", &BisectingOptions::strategy)
      .def_rw("refine", &BisectingOptions::refine)
      .def("start_with", start_splits_with);
  bind_fit(m, "fit_bisecting", fit_bisecting, &BisectingFit::model);
}

void bind_minibatch(nb::module_& m) {
  nb::class_<MiniBatchState>(m, "MiniBatchState")
      .def(nb::init<>())
      .def(nb::init<KMeansModel, std::vector<double>, Index>())
      .def_ro("model", &MiniBatchState::model)
      .def_ro("weights", &MiniBatchState::weights)
      .def_ro("steps", &MiniBatchState::steps);
  bind_options<MiniBatchOptions>(m, "MiniBatchOptions")
      .def_rw("init_size", &MiniBatchOptions::init_size)
      .def_rw("batch_size", &MiniBatchOptions::batch_size)
      .def_rw("max_no_improvement", &MiniBatchOptions::max_no_improvement)
      .def_rw("reassignment_ratio", &MiniBatchOptions::reassignment_ratio)
      .def_rw("compute_labels", &MiniBatchOptions::compute_labels);
  bind_fit(m, "fit_minibatch", fit_minibatch, &MiniBatchFit::state);
  const auto step = [](const MiniBatchState& state, nb::handle rows,
                       const MiniBatchOptions& options, const WeightsIn& weights, int n_threads) {
    const DataView data = data_view(rows);
    return run(n_threads, [&](auto& execution) {
      return partial_fit(state, data, options, view(weights), execution);
    });
  };
  m.def("minibatch_step", step, "state"_a, "X"_a, "options"_a, "weights"_a.none(), "n_threads"_a);
}

const Bindings bindings([](nb::module_& m) {
  bind_flat(m);
  bind_bisecting(m);
  bind_minibatch(m);
});

}  // namespace
}  // namespace covey::python
