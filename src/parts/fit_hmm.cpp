#include "hmm/iteration.h"
#include "parts/session.h"

namespace covey {
namespace parts {
namespace {

using hmm::Iterate;

/// What the outline and the sample need to know of all rows.
struct Survey {
  Survey(const Session& session, const HmmModel& given, const HmmOptions& options)
      : check{given.emission} {
    const auto* symbols = std::get_if<CategoricalEmission>(&given.emission);
    if (symbols != nullptr && symbols->probabilities.empty()) {
      n_symbols = options.n_symbols > 0 ? std::vector(session.count().cols, options.n_symbols)
                                        : session.run(Inspect{}).n_symbols;
      check.emission = any_symbols_below(n_symbols);
    } else if (symbols != nullptr) {
      require<DataError>(symbols->n_features() == session.count().cols,
                         "the data has {} columns; the model expects {}", session.count().cols,
                         symbols->n_features());
    }
    if (const auto* multinomial = std::get_if<MultinomialEmission>(&given.emission)) {
      n_trials = session.run(Inspect{multinomial->n_trials}).n_trials;
    }
  }

  /// Adds each column's largest symbol, without a weight, so that the alphabets are complete.
  void complete(Sample& sample) const {
    if (n_symbols.empty()) return;
    Sample largest{sample.cols, {}, {0}, {1}, {}};
    for (const Index count : n_symbols) largest.values.push_back(static_cast<double>(count - 1));
    sample += largest;
  }

  CheckValues check;
  std::vector<Index> n_symbols;
  Index n_trials = 0;
};

}  // namespace
}  // namespace parts

HmmFit fit_hmm(const HmmModel& outline, Parts& data, const HmmOptions& options,
               const PartsOptions& parts_options, const Execution& execution) {
  using namespace parts;
  Session session(data, true, options.seed, parts_options, execution);
  const Index rows = session.sample_rows(
      std::clamp<Index>(kPartValues / 2 / session.count().cols, 1 << 14, 1 << 19));
  // Whether the chain lets sequences be cut is known only once the outline is complete.
  Sample sample = session.draw_sequences(rows, true);
  const Survey survey(session, outline, options);
  survey.complete(sample);
  const hmm::Outline complete = session.on_sample(survey.check, [&] {
    return hmm::complete_outline(outline, sample.sequences(), options, session.executor());
  });

  const auto start = [&]() -> EmState<Iterate> {
    const bool one_start = options.n_init.value_or(1) == 1 && options.effort.value_or(0) == 0;
    if (complete.has_emission && (complete.has_transitions || one_start)) return {{complete.model}};
    session.executor().report({"starting"});
    if (!hmm::may_cut(complete)) survey.complete(sample = session.draw_sequences(rows, false));
    HmmFit found = session.on_sample(survey.check, [&] {
      return fit_hmm(outline, sample.sequences(), options, session.execution());
    });
    if (!session.is_all(rows)) hmm::open_to_all_rows(found.model, complete, sample.rows().rows());
    return {{std::move(found.model)}, found.summary.starts};
  };
  EmState<Iterate> state = session.resume_or(to_bytes(outline) + to_bytes(options), sample, start);
  if (auto* multinomial = std::get_if<MultinomialEmission>(&state.model.model.emission)) {
    multinomial->n_trials = survey.n_trials;
  }

  const auto collect = [&](const HmmModel& model) {
    return session.run(CollectHmm{model, options.training});
  };
  const auto step = [&](Iterate& iterate) {
    return hmm::finish_step(iterate, collect(iterate.model), complete.update);
  };
  const double weight = session.count().weight;
  EmRun<Iterate> run = hmm::keeping_model([&] {
    return session.iterate_em(state, hmm::stopping_for(options, weight), step,
                              [](const EmMonitor&) { return false; });
  });
  auto& [model, statistics, climb] = run.model;
  if (hmm::order_states(model, complete, sample.sequences(), options) && options.max_iter > 0) {
    statistics = collect(model).statistics;
  }
  return hmm::conclude(std::move(run), complete, options, weight, state.starts, session.executor());
}

}  // namespace covey
