#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <algorithm>

#include "covey/error.h"
#include "covey/forward_backward.h"
#include "covey/hmm_file.h"
#include "covey/hmm_fit.h"
#include "sequences.h"

namespace covey::python {
namespace {

using MaybeMatrix = std::optional<MatrixIn<double>>;
using MaybeVector = std::optional<VectorIn<double>>;
/// One for each column of symbols. A None, which stands for a table that is not given, is left out.
using Tables = std::vector<MaybeMatrix>;

std::vector<Matrix<double>> owned_tables(const Tables& tables) {
  std::vector<Matrix<double>> copies;
  for (const MaybeMatrix& table : tables) {
    if (table) copies.push_back(owned(table));
  }
  return copies;
}

/// Every array of the statistics, so that Python can keep them as one.
std::vector<std::span<double>> arrays_of(HmmStatistics& statistics) {
  std::vector<std::span<double>> all{statistics.starts, statistics.arcs};
  if (auto* own = std::get_if<GaussianStatistics>(&statistics.emission)) {
    all.insert(all.end(), {own->weights, own->means.values(), own->scatters.values()});
  } else if (auto* own = std::get_if<PoissonStatistics>(&statistics.emission)) {
    all.insert(all.end(), {own->weights, own->counts.values(), own->exposures.values()});
  } else if (auto* own = std::get_if<CategoricalStatistics>(&statistics.emission)) {
    all.emplace_back(own->weights);
    for (Matrix<double>& column : own->counts) all.push_back(column.values());
  }
  return all;
}

Array<double> packed_average(const OnlineHmm& state) {
  HmmStatistics average = state.average;
  // Python's matrix does not keep the arcs that have fallen to 0.
  const double* probability = state.model.chain.transitions.probabilities().data();
  average.arcs.clear();
  for (const double count : state.average.arcs) {
    if (*probability++ > 0) average.arcs.push_back(count);
  }
  std::vector<double> packed;
  for (const std::span<double> part : arrays_of(average))
    packed.insert(packed.end(), part.begin(), part.end());
  return to_array(std::move(packed));
}

HmmStatistics unpacked(const HmmModel& model, std::span<const double> packed) {
  HmmStatistics statistics{std::vector<double>(model.n_states()),
                           std::vector<double>(model.chain.transitions.n_arcs()),
                           empty_statistics(model.emission)};
  std::size_t at = 0;
  for (const std::span<double> part : arrays_of(statistics)) {
    if (at + part.size() <= packed.size()) std::copy_n(&packed[at], part.size(), part.begin());
    at += part.size();
  }
  if (at != packed.size()) {
    throw ParameterError("the model's shape or zeros have changed since it was last fitted");
  }
  return statistics;
}

nb::dict parameters_of(const HmmEmission& emission) {
  nb::dict named;
  const GaussianEmission* gaussian = std::get_if<GaussianEmission>(&emission);
  if (const auto* mixture = std::get_if<GaussianMixtureEmission>(&emission)) {
    named["weights"] = to_array(mixture->weights);
    gaussian = &mixture->components;
  } else if (const auto* poisson = std::get_if<PoissonEmission>(&emission)) {
    named["rates"] = to_array(poisson->rates);
  } else if (const auto* multinomial = std::get_if<MultinomialEmission>(&emission)) {
    named["probabilities"] = to_array(multinomial->probabilities);
    named["n_trials"] = multinomial->n_trials;
  } else if (const auto* symbols = std::get_if<CategoricalEmission>(&emission)) {
    nb::list tables;
    for (const Matrix<double>& column : symbols->probabilities) tables.append(to_array(column));
    named["tables"] = tables;
  }
  if (gaussian != nullptr) {
    named["covariance_type"] = std::string(name(gaussian->covariance_type));
    named["means"] = to_array(gaussian->means);
    named["covariances"] = to_array(gaussian->covariances);
  }
  return named;
}

void bind_model(nb::module_& m) {
  nb::class_<HmmModel>(m, "HmmModel")
      .def(
          "__init__",
          [](HmmModel* self, const MaybeVector& start, nb::handle transitions,
             const MaybeVector& end) {
            MarkovChain chain{owned(start), {}, owned(end)};
            if (!transitions.is_none()) {
              data_view(transitions).visit([&]<class View>(const View& matrix) {
                if constexpr (std::is_same_v<typename View::Value, double>)
                  chain.transitions = Transitions(matrix);
              });
            }
            const TabulatedEmission table{chain.n_states()};
            new (self) HmmModel{std::move(chain), table};
          },
          "start"_a.none(), "transitions"_a.none(), "end"_a.none())
      .def("set_categorical",
           [](HmmModel& self, const Tables& columns) {
             self.emission = CategoricalEmission{owned_tables(columns)};
           })
      .def(
          "set_multinomial",
          [](HmmModel& self, const MaybeMatrix& probabilities, Index n_trials) {
            self.emission = MultinomialEmission{owned(probabilities), n_trials};
          },
          "probabilities"_a.none(), "n_trials"_a)
      .def(
          "set_poisson",
          [](HmmModel& self, const MaybeMatrix& rates) {
            self.emission = PoissonEmission{owned(rates)};
          },
          "rates"_a.none())
      .def(
          "set_gaussian",
          [](HmmModel& self, CovarianceType type, const MaybeMatrix& means,
             const MaybeMatrix& covariances) {
            self.emission = GaussianEmission{type, owned(means), owned(covariances)};
          },
          "type"_a, "means"_a.none(), "covariances"_a.none())
      .def(
          "set_mixture_weights",
          [](HmmModel& self, const MaybeMatrix& weights) {
            self.emission =
                GaussianMixtureEmission{owned(weights), std::get<GaussianEmission>(self.emission)};
          },
          "weights"_a.none())
      .def("set_start",
           [](HmmModel& self, const VectorIn<double>& start) { self.chain.start = owned(start); })
      .def("start", [](const HmmModel& self) { return to_array(self.chain.start); })
      .def("end", [](const HmmModel& self) { return to_array(self.chain.end); })
      .def("n_arcs", [](const HmmModel& self) { return self.chain.transitions.n_arcs(); })
      .def("dense_transitions",
           [](const HmmModel& self) { return to_array(self.chain.transitions.dense()); })
      .def("sparse_transitions",
           [](const HmmModel& self) {
             const CsrView<double> arcs = self.chain.transitions.sparse();
             return std::tuple(to_array(owned(arcs.values)), to_array(owned(arcs.columns)),
                               to_array(owned(arcs.row_starts)));
           })
      .def("emission", [](const HmmModel& self) { return parameters_of(self.emission); })
      .def("validate", [](const HmmModel& self) { validate(self); })
      .def("validate_emission", [](const HmmModel& self) { validate(self.emission); })
      .def("n_features", [](const HmmModel& self) { return n_features(self.emission); })
      .def("stationary_distribution",
           [](const HmmModel& self) {
             return to_array(stationary_distribution(self.chain.transitions));
           })
      .def("expected_durations", [](const HmmModel& self) {
        validate(self.chain);
        return to_array(expected_durations(self.chain.transitions));
      });
  nb::class_<HeldSequences>(m, "Sequences")
      .def(nb::init<AnyMatrix, std::optional<VectorIn<std::int64_t>>, WeightsIn,
                    std::optional<VectorIn<Label>>, std::optional<double>>(),
           "rows"_a, "lengths"_a.none(), "weights"_a.none(), "states"_a.none(),
           "missing_value"_a.none());
  nb::class_<SavedHmm>(m, "SavedHmm")
      .def(nb::init<HmmModel, std::vector<std::string>, std::vector<ColumnSymbols>, bool,
                    std::string>())
      .def_ro("model", &SavedHmm::model)
      .def_ro("states", &SavedHmm::states)
      .def_ro("symbols", &SavedHmm::symbols)
      .def_ro("unknown_is_missing", &SavedHmm::unknown_is_missing)
      .def_ro("sequence_column", &SavedHmm::sequence_column);
  m.def("hmm_to_file", [](const SavedHmm& saved) { return to_model_file(saved); });
  m.def("hmm_from_file", hmm_model);
}

auto to_arrays(Forecast forecast) {
  return std::pair(to_array(std::move(forecast.states)),
                   to_array(std::move(forecast.observations)));
}

void bind_inference(nb::module_& m) {
  using Data = const HeldSequences&;
  nb::enum_<Decoder>(m, "Decoder").value("viterbi", Decoder::viterbi).value("map", Decoder::map);
  m.def("hmm_score", [](const HmmModel& model, Data data, int threads) {
    return run(threads, [&](auto& execution) { return log_likelihood(model, data, execution); });
  });
  m.def("hmm_scores", [](const HmmModel& model, Data data, int threads) {
    return to_array(
        run(threads, [&](auto& execution) { return log_likelihoods(model, data, execution); }));
  });
  m.def("hmm_probabilities", [](const HmmModel& model, Data data, bool causal,
                                const MatrixOut<double>& out, int threads) {
    return to_array(run(threads, [&](auto& execution) {
      return (causal ? filter : smooth)(model, data, writable(out), execution);
    }));
  });
  m.def("hmm_decode", [](const HmmModel& model, Data data, Decoder decoder,
                         const VectorOut<std::int64_t>& out, int threads) {
    return to_array(run(threads, [&](auto& execution) {
      return decode_into(model, data, writable(out), decoder, execution);
    }));
  });
  m.def("hmm_best_paths", [](const HmmModel& model, Data data, Index count, int threads) {
    std::vector<std::pair<double, Array<Label>>> paths;
    for (ScoredPath& path :
         run(threads, [&](auto& execution) { return best_paths(model, data, count, execution); })) {
      paths.emplace_back(path.log_probability, to_array(std::move(path.states)));
    }
    return paths;
  });
  m.def("hmm_log_densities", [](const HmmModel& model, Data data, int threads) {
    return to_array(run(
        threads, [&](auto& execution) { return log_densities(model.emission, data, execution); }));
  });
  m.def("hmm_forward_backward", [](const HmmModel& model, const MatrixIn<double>& log_densities) {
    auto tables = run(1, [&](auto&) { return forward_backward(model.chain, view(log_densities)); });
    return std::pair(to_array(std::move(tables.forward)), to_array(std::move(tables.backward)));
  });
  m.def("hmm_forecast", [](const HmmModel& model, Data data, Index steps, int threads) {
    return to_arrays(
        run(threads, [&](auto& execution) { return forecast(model, data, steps, execution); }));
  });
  m.def("hmm_sample_path", [](const HmmModel& model, Index length, std::uint64_t seed) {
    Random random(seed);
    return to_array(sample_path(model.chain, length, random));
  });
  m.def("hmm_sample_rows",
        [](const HmmModel& model, const VectorIn<Label>& states, std::uint64_t seed) {
          validate(model.emission);
          Random random(seed, 1);
          return to_array(sample(model.emission, view(states), random));
        });
  // The filter keeps the GIL, which stops two threads from updating it at once.
  nb::class_<HmmFilter>(m, "HmmFilter")
      .def(nb::init<HmmModel>())
      .def("update", [](HmmFilter& self, Data rows) { return to_array(self.update(rows)); })
      .def("forecast",
           [](const HmmFilter& self, Index steps) { return to_arrays(self.forecast(steps)); })
      .def("log_likelihood", &HmmFilter::log_likelihood)
      .def("reset", &HmmFilter::reset);
}

void bind_options(nb::module_& m) {
  nb::enum_<Training>(m, "Training")
      .value("baum_welch", Training::baum_welch)
      .value("viterbi", Training::viterbi);
  nb::class_<HmmOptions>(m, "HmmOptions")
      .def(nb::init<>())
      .def_rw("n_states", &HmmOptions::n_states)
      .def_rw("n_mix", &HmmOptions::n_mix)
      .def_rw("n_symbols", &HmmOptions::n_symbols)
      .def_rw("training", &HmmOptions::training)
      .def_rw("max_iter", &HmmOptions::max_iter)
      .def_rw("tol", &HmmOptions::tol)
      .def_rw("n_init", &HmmOptions::n_init)
      .def_rw("effort", &HmmOptions::effort)
      .def_rw("seed", &HmmOptions::seed)
      .def("default_floor",
           [](HmmOptions& self, std::vector<double> floor) {
             std::vector<double>& own = self.update.emission.gaussian.min_variance;
             if (own.empty()) own = std::move(floor);
           })
      .def("set_band",
           [](HmmOptions& self, Index back, Index ahead) { self.topology = {back, ahead}; })
      .def(
          "set_chain",
          [](HmmOptions& self, bool start, bool transitions, bool stationary,
             const MaybeVector& start_counts, const MaybeMatrix& arc_counts) {
            self.update.chain = {start, transitions, stationary, owned(start_counts),
                                 owned(arc_counts)};
          },
          "start"_a, "transitions"_a, "stationary"_a, "start_counts"_a.none(),
          "arc_counts"_a.none())
      .def("set_categorical",
           [](HmmOptions& self, bool free, const Tables& counts) {
             self.update.emission.categorical = {free, owned_tables(counts)};
           })
      .def(
          "set_poisson",
          [](HmmOptions& self, bool free, const MaybeMatrix& counts, const MaybeMatrix& exposures) {
            self.update.emission.poisson = {free, owned(counts), owned(exposures)};
          },
          "free"_a, "counts"_a.none(), "exposures"_a.none())
      .def(
          "set_gaussian",
          [](HmmOptions& self, bool means, bool covariances, const MaybeVector& floor,
             const MaybeMatrix& mean, const MaybeVector& mean_weight, const MaybeMatrix& scatter,
             const MaybeMatrix& weight) {
            self.update.emission.gaussian = {means,          covariances,  {},
                                             owned(floor),   owned(mean),  owned(mean_weight),
                                             owned(scatter), owned(weight)};
          },
          "means"_a, "covariances"_a, "floor"_a.none(), "mean"_a.none(), "mean_weight"_a.none(),
          "scatter"_a.none(), "weight"_a.none());
}

void bind_fitting(nb::module_& m) {
  using Data = const HeldSequences&;
  nb::class_<HmmSummary, FitSummary>(m, "HmmSummary")
      .def_ro("starts", &HmmSummary::starts)
      .def_prop_ro("starved", [](const HmmSummary& self) { return self.repairs.starved; })
      .def_prop_ro("floored", [](const HmmSummary& self) { return self.repairs.floored; });
  nb::class_<OnlineHmm>(m, "OnlineHmm")
      .def("__init__",
           [](OnlineHmm* self, const HmmModel& model, const VectorIn<double>& average,
              double weight, std::vector<double> floor) {
             new (self)
                 OnlineHmm{model, weight > 0 ? unpacked(model, view(average)) : HmmStatistics(),
                           weight, std::move(floor)};
           })
      .def_ro("model", &OnlineHmm::model)
      .def("average", packed_average)
      .def_ro("weight_seen", &OnlineHmm::weight_seen)
      .def_ro("min_variance", &OnlineHmm::min_variance);
  nb::class_<HmmFit, OnlineHmm>(m, "HmmFit").def_ro("summary", &HmmFit::summary);
  nb::class_<HmmCriteria>(m, "HmmCriteria")
      .def_ro("n_states", &HmmCriteria::n_states)
      .def_rw("n_parameters", &HmmCriteria::n_parameters)
      .def_ro("log_likelihood", &HmmCriteria::log_likelihood)
      .def("aic", &HmmCriteria::aic)
      .def("bic", &HmmCriteria::bic);
  m.def("hmm_fit", [](const HmmModel& outline, Data data, const HmmOptions& options, int threads) {
    return run(threads,
               [&](auto& execution) { return fit_hmm(outline, data, options, execution); });
  });
  m.def("hmm_partial_fit",
        [](OnlineHmm& state, Data data, const HmmOptions& options, double decay, int threads) {
          return run(threads, [&](auto& execution) {
            return partial_fit(state, data, options, decay, execution);
          });
        });
  m.def("hmm_criteria", [](const HmmModel& model, Data data, const HmmOptions& options,
                           int threads) {
    return run(threads, [&](auto& execution) { return criteria(model, data, options, execution); });
  });
  m.def("hmm_count_parameters", [](const HmmModel& model, const HmmOptions& options) {
    return count_parameters(model, options.update, options.topology);
  });
  m.def("hmm_choose", [](const HmmModel& outline, Data data, const std::vector<Index>& counts,
                         const HmmOptions& options, int threads) {
    HmmChoice choice = run(threads, [&](auto& execution) {
      return choose_states(outline, data, counts, options, execution);
    });
    return std::pair(std::move(choice.best), std::move(choice.candidates));
  });
  m.def("hmm_collect", [](const HmmModel& model, Data data, Training training,
                          const MatrixOut<double>& posteriors, int threads) {
    auto result = run(threads, [&](auto& execution) {
      return collect(model, data, training, writable(posteriors), execution);
    });
    return std::tuple(result.objective, to_array(std::move(result.statistics.starts)),
                      to_array(std::move(result.statistics.arcs)));
  });
  m.def("hmm_update",
        [](HmmModel& model, const VectorIn<double>& starts, const VectorIn<double>& arcs, Data data,
           const MatrixIn<double>& posteriors, const HmmOptions& options) {
          const bool own = std::holds_alternative<TabulatedEmission>(model.emission);
          update(model,
                 {owned(starts), owned(arcs),
                  own ? EmissionStatistics() : collect(model.emission, data, view(posteriors))},
                 options.update);
        });
}

const Bindings bindings([](nb::module_& m) {
  bind_model(m);
  bind_inference(m);
  bind_options(m);
  bind_fitting(m);
});

}  // namespace
}  // namespace covey::python
