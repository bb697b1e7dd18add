#include "covey/mixture.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "common.h"
#include "covey/mixture_file.h"

namespace covey::python {
namespace {

using OptionalMatrix = std::optional<MatrixIn<double>>;

void bind_models(nb::module_& m) {
  nb::enum_<CovarianceType>(m, "CovarianceType")
      .value("full", CovarianceType::full)
      .value("tied", CovarianceType::tied)
      .value("diag", CovarianceType::diag)
      .value("spherical", CovarianceType::spherical);
  nb::enum_<WeightPrior>(m, "WeightPrior")
      .value("dirichlet_process", WeightPrior::dirichlet_process)
      .value("dirichlet_distribution", WeightPrior::dirichlet_distribution);
  constexpr auto kOwned = nb::rv_policy::automatic;

  nb::class_<GaussianEmission>(m, "GaussianEmission")
      .def(
          "__init__",
          [](GaussianEmission* self, CovarianceType type, const OptionalMatrix& means,
             const OptionalMatrix& covariances) {
            new (self) GaussianEmission{type, owned(means), owned(covariances)};
          },
          "covariance_type"_a, "means"_a.none(), "covariances"_a.none())
      .def_ro("covariance_type", &GaussianEmission::covariance_type)
      .def_prop_ro("means", array_of(&GaussianEmission::means), kOwned)
      .def_prop_ro("covariances", array_of(&GaussianEmission::covariances), kOwned)
      .def("precisions", [](const GaussianEmission& self) {
        Precisions result = precisions(self);
        return std::pair(to_array(std::move(result.matrices)), to_array(std::move(result.factors)));
      });
  nb::class_<PoissonEmission>(m, "PoissonEmission")
      .def(
          "__init__",
          [](PoissonEmission* self, const OptionalMatrix& rates) {
            new (self) PoissonEmission{owned(rates)};
          },
          "rates"_a.none())
      .def_prop_ro("rates", array_of(&PoissonEmission::rates), kOwned);
  nb::class_<CategoricalEmission>(m, "CategoricalEmission")
      .def("__init__",
           [](CategoricalEmission* self, const std::vector<MatrixIn<double>>& columns) {
             new (self) CategoricalEmission;
             for (const auto& column : columns) self->probabilities.emplace_back(view(column));
           })
      .def("probabilities", [](const CategoricalEmission& self) {
        std::vector<Array<double>> columns;
        columns.reserve(self.probabilities.size());
        for (const auto& column : self.probabilities) columns.push_back(to_array(column));
        return columns;
      });

  using Numbers = std::vector<double>;
  using Maybe = std::optional<double>;
  nb::class_<BayesianPrior>(m, "BayesianPrior")
      .def(nb::init<WeightPrior, Maybe, double, Numbers, Maybe, Numbers>(), "weight_prior"_a,
           "weight_concentration"_a.none(), "mean_precision"_a, "mean"_a,
           "degrees_of_freedom"_a.none(), "covariance"_a)
      .def_ro("weight_prior", &BayesianPrior::weight_prior)
      .def_ro("weight_concentration", &BayesianPrior::weight_concentration)
      .def_ro("mean_precision", &BayesianPrior::mean_precision)
      .def_ro("mean", &BayesianPrior::mean)
      .def_ro("degrees_of_freedom", &BayesianPrior::degrees_of_freedom)
      .def_ro("covariance", &BayesianPrior::covariance);
  nb::class_<BayesianPosterior>(m, "BayesianPosterior")
      .def(nb::init<BayesianPrior, Numbers, Numbers, Numbers, Numbers>())
      .def_ro("prior", &BayesianPosterior::prior)
      .def_ro("concentrations", &BayesianPosterior::concentrations)
      .def_ro("rest_concentrations", &BayesianPosterior::rest_concentrations)
      .def_ro("mean_precisions", &BayesianPosterior::mean_precisions)
      .def_ro("degrees_of_freedom", &BayesianPosterior::degrees_of_freedom);
  nb::class_<MixtureModel>(m, "MixtureModel")
      .def("__init__",
           [](MixtureModel* self, Numbers weights, MixtureComponents components) {
             new (self) MixtureModel{std::move(weights), std::move(components)};
           })
      .def_ro("weights", &MixtureModel::weights)
      .def_ro("components", &MixtureModel::components)
      .def_rw("posterior", &MixtureModel::posterior)
      .def_rw("weight_seen", &MixtureModel::weight_seen)
      .def_rw("min_variance", &MixtureModel::min_variance)
      .def_prop_ro("n_components", &MixtureModel::n_components)
      .def_prop_ro("n_features", &MixtureModel::n_features)
      .def("validate", [](const MixtureModel& self) { validate(self); });
}

void bind_fitting(nb::module_& m) {
  nb::enum_<MixtureFamily>(m, "MixtureFamily")
      .value("gaussian", MixtureFamily::gaussian)
      .value("poisson", MixtureFamily::poisson)
      .value("categorical", MixtureFamily::categorical);
  nb::enum_<MixtureInit>(m, "MixtureInit")
      .value("kmeans", MixtureInit::kmeans)
      .value("kmeans_plus_plus", MixtureInit::kmeans_plus_plus)
      .value("random", MixtureInit::random)
      .value("random_from_data", MixtureInit::random_from_data);
  nb::class_<Frozen>(m, "Frozen").def(nb::init<bool, bool, bool>());
  nb::class_<MixtureOptions>(m, "MixtureOptions")
      .def(nb::init<>())
      .def_rw("n_components", &MixtureOptions::n_components)
      .def_rw("family", &MixtureOptions::family)
      .def_rw("covariance_type", &MixtureOptions::covariance_type)
      .def_rw("bayesian", &MixtureOptions::bayesian)
      .def_rw("n_symbols", &MixtureOptions::n_symbols)
      .def_rw("reg_covar", &MixtureOptions::reg_covar)
      .def_rw("pseudo_count", &MixtureOptions::pseudo_count)
      .def_rw("max_iter", &MixtureOptions::max_iter)
      .def_rw("tol", &MixtureOptions::tol)
      .def_rw("start", &MixtureOptions::start)
      .def_rw("earlier_objectives", &MixtureOptions::earlier_objectives)
      .def_rw("frozen", &MixtureOptions::frozen)
      .def_rw("init", &MixtureOptions::init)
      .def_rw("n_init", &MixtureOptions::n_init)
      .def_rw("effort", &MixtureOptions::effort)
      .def_rw("seed", &MixtureOptions::seed);
  nb::class_<MixtureSummary, FitSummary>(m, "MixtureSummary")
      .def_ro("starts", &MixtureSummary::starts)
      .def_ro("improvements", &MixtureSummary::improvements)
      .def_ro("starved", &MixtureSummary::starved)
      .def_ro("floored", &MixtureSummary::floored)
      .def_ro("collapsed", &MixtureSummary::collapsed);
  nb::class_<MixtureFit>(m, "MixtureFit")
      .def_ro("model", &MixtureFit::model)
      .def_ro("summary", &MixtureFit::summary);
  nb::class_<MixtureCandidate>(m, "MixtureCandidate")
      .def_ro("n_components", &MixtureCandidate::n_components)
      .def_ro("covariance_type", &MixtureCandidate::covariance_type)
      .def_ro("log_likelihood", &MixtureCandidate::log_likelihood)
      .def_ro("bic", &MixtureCandidate::bic)
      .def_ro("collapsed", &MixtureCandidate::collapsed);
  nb::class_<MixtureChoice, MixtureFit>(m, "MixtureChoice")
      .def_ro("candidates", &MixtureChoice::candidates);

  m.def(
      "fit_mixture",
      [](const DenseIn& data, const MixtureOptions& options, const WeightsIn& weights,
         int n_threads) {
        const DenseView rows = view(data);
        return run(n_threads, [&](auto& execution) {
          return fit_mixture(rows, options, view(weights), execution);
        });
      },
      "data"_a, "options"_a, "weights"_a.none(), "n_threads"_a);
  m.def(
      "choose_mixture",
      [](const DenseIn& data, const MixtureOptions& options, const std::vector<Index>& counts,
         const std::vector<CovarianceType>& types, const WeightsIn& weights, int n_threads) {
        const DenseView rows = view(data);
        return run(n_threads, [&](auto& execution) {
          return choose_mixture(rows, options, counts, types, view(weights), execution);
        });
      },
      "data"_a, "options"_a, "counts"_a, "types"_a, "weights"_a.none(), "n_threads"_a);
  m.def(
      "mixture_partial_fit",
      [](const MixtureModel& model, const DenseIn& data, const MixtureOptions& options,
         double decay, const WeightsIn& weights, int n_threads) {
        const DenseView rows = view(data);
        return run(n_threads, [&](auto& execution) {
          return partial_fit(model, rows, options, decay, view(weights), execution);
        });
      },
      "model"_a, "data"_a, "options"_a, "decay"_a, "weights"_a.none(), "n_threads"_a);
}

/// These write into arrays that NumPy has allocated.
template <class T>
void bind_outputs(nb::module_& m) {
  m.def("mixture_predict_proba", [](const PreparedMixture& model, const MatrixIn<T>& data,
                                    const MatrixOut<T>& out, int n_threads) {
    run(n_threads,
        [&](auto& execution) { predict_proba(model, view(data), writable(out), execution); });
  });
  m.def("mixture_score_samples", [](const PreparedMixture& model, const MatrixIn<T>& data,
                                    const VectorOut<T>& out, int n_threads) {
    run(n_threads,
        [&](auto& execution) { score_samples(model, view(data), writable(out), execution); });
  });
  m.def("mixture_impute",
        [](const PreparedMixture& model, const MatrixOut<T>& data, int n_threads) {
          run(n_threads, [&](auto& execution) { impute(model, writable(data), execution); });
        });
}

void bind_scoring(nb::module_& m) {
  nb::class_<PreparedMixture>(m, "PreparedMixture").def(nb::init<MixtureModel>());
  nb::class_<MixtureScore>(m, "MixtureScore")
      .def_ro("log_likelihood", &MixtureScore::log_likelihood)
      .def_ro("total_weight", &MixtureScore::total_weight)
      .def("aic", &MixtureScore::aic)
      .def("bic", &MixtureScore::bic);
  m.def(
      "mixture_score",
      [](const PreparedMixture& model, const DenseIn& data, const WeightsIn& weights,
         const Frozen& frozen, int n_threads) {
        const DenseView rows = view(data);
        return run(n_threads, [&](auto& execution) {
          return score(model, rows, view(weights), frozen, execution);
        });
      },
      "model"_a, "data"_a, "weights"_a.none(), "frozen"_a, "n_threads"_a);
  m.def("mixture_predict", [](const PreparedMixture& model, const DenseIn& data, int n_threads) {
    const DenseView rows = view(data);
    return to_array(
        run(n_threads, [&](auto& execution) { return predict(model, rows, execution); }));
  });
  m.def("mixture_sample", [](const MixtureModel& model, Index count, std::uint64_t seed) {
    MixtureSample drawn =
        run(1, [&](auto&) { return sample(model, count, seed, SampleOrder::by_component); });
    return std::pair(to_array(std::move(drawn.rows)), to_array(std::move(drawn.components)));
  });
  bind_outputs<float>(m);
  bind_outputs<double>(m);
}

const Bindings bindings([](nb::module_& m) {
  bind_models(m);
  bind_fitting(m);
  bind_scoring(m);
  m.def("mixture_to_file",
        [](const MixtureModel& model, const std::vector<ColumnSymbols>& symbols) {
          return to_model_file(model, symbols);
        });
  m.def("mixture_from_file", [](const ModelFile& file) {
    SavedMixture saved = mixture_model(file);
    return std::pair(std::move(saved.model), std::move(saved.symbols));
  });
  nb::enum_<StoppingRule>(m, "StoppingRule")
      .value("remaining_gain", StoppingRule::remaining_gain)
      .value("last_gain", StoppingRule::last_gain);
  m.def("iterate_em", [](const std::function<double()>& step, int max_iter, double tol,
                         StoppingRule rule) { return iterate_em(step, {max_iter, tol, rule}); });
});

}  // namespace
}  // namespace covey::python
