#include "emissions/arrays.h"
#include "mixture/conclusion.h"
#include "parts/session.h"

namespace covey {
namespace parts {
namespace {

class MixtureFitter {
 public:
  MixtureFitter(Parts& data, const MixtureOptions& options, const PartsOptions& parts_options,
                const Execution& execution)
      : session_(data, false, options.seed, parts_options, execution), options_(options) {
    const Index k = std::max<Index>(options.n_components, 1);
    const bool turning =
        options.family == MixtureFamily::gaussian && !is_diagonal(options.covariance_type);
    const Index usual =
        std::max(session_.rows_for_clusters(k), turning ? 8 * k * session_.count().cols : 0);
    rows_ = std::max(session_.sample_rows(usual), 4 * k + 32);
    even_ = session_.draw_evenly(rows_);
    if (options.family == MixtureFamily::categorical && options.n_symbols.empty()) {
      options_.n_symbols = session_.run(Inspect{}).n_symbols;
    }
  }

  MixtureFit fit() {
    const std::optional<GaussianStatistics> whole = whole_statistics();
    // The sample sets the variance floor, and completes a start.
    std::optional<MixtureProblem> problem;
    on_sample([&] {
      problem.emplace(even_.rows(), even_.weights, options_, session_.executor(), whole);
    });
    EmState<MixtureModel> state =
        session_.resume_or(to_bytes(options_), even_, [&] { return start(*problem); });
    const double weight = session_.count().weight;
    state.model.weight_seen = weight;
    state.model.min_variance = problem->blank().min_variance;

    const MixtureStopping stopping(options_, session_.count().rows, weight);
    const double cheap = cheap_iterations(*problem);
    const auto step = [&](MixtureModel& model) {
      return problem->finish_step(model, session_.run(CollectMixture{model}), weight);
    };
    const auto enough = [&](const EmMonitor& monitor) {
      return monitor.iterations() >= cheap && monitor.is_within(stopping.tol);
    };
    MixtureSummary summary;
    summary.starts = state.starts;
    summary.improvements = state.improvements;
    return conclude(*problem, session_.iterate_em(state, stopping.em, step, enough), stopping,
                    std::move(summary));
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> on_sample(const Work& work) const {
    HmmEmission kind = GaussianEmission();
    if (options_.family == MixtureFamily::poisson) kind = PoissonEmission();
    if (std::ssize(options_.n_symbols) == even_.cols) kind = any_symbols_below(options_.n_symbols);
    return session_.on_sample({std::move(kind)}, work);
  }

  /// A Bayesian mixture's default prior is the mean and the covariance of all rows.
  std::optional<GaussianStatistics> whole_statistics() const {
    if (!options_.bayesian) return {};
    const ColumnSummary columns = on_sample(
        [&] { return summarize_columns(even_.rows(), even_.weights, session_.executor()); });
    const MixtureModel one{{1.0}, broad_gaussian(columns, 1, options_.covariance_type)};
    return std::get<GaussianStatistics>(session_.run(CollectMixture{one}).statistics.components);
  }

  MixtureFit fit_sample(const Sample& sample, MixtureOptions options) const {
    std::vector<double> weights = sample.weights;
    const double share = static_cast<double>(weights.size()) / session_.count().counted_rows;
    // A variational fit would take the sample's noise for evidence if it weighed as much as all
    // rows.
    if (options.bayesian) scale(weights, share);
    // A symbol that the sample lacks must not be impossible.
    if (!session_.is_all(rows_)) {
      options.pseudo_count =
          std::max(options.pseudo_count, 0.01 * session_.count().weight / weights.size());
    }
    return on_sample(
        [&] { return fit_mixture(sample.rows(), options, weights, session_.execution()); });
  }

  EmState<MixtureModel> start(const MixtureProblem& problem) const {
    session_.executor().report({"starting"});
    MixtureOptions options = options_;
    const bool given = problem.given().means && problem.effort() == 0;
    if (given) options.max_iter = 0;
    std::optional<Sample> weighted;
    if (!given && !session_.is_all(rows_)) {
      const MixtureOptions rough{.n_components = options.n_components,
                                 .family = options.family,
                                 .covariance_type = CovarianceType::diag,
                                 .n_symbols = options.n_symbols,
                                 .max_iter = 5,
                                 .effort = 0,
                                 .seed = options.seed};
      const MixtureFit guide = fit_sample(even_, rough);
      weighted =
          session_.draw_by_misfit(rows_, {guide.model, guide.summary.objective_history.back()});
    }
    MixtureFit found = fit_sample(weighted ? *weighted : even_, options);
    return {std::move(found.model), found.summary.starts, found.summary.improvements};
  }

  Session session_;
  MixtureOptions options_;
  Index rows_ = 0;
  Sample even_;
};

}  // namespace
}  // namespace parts

MixtureFit fit_mixture(Parts& data, const MixtureOptions& options, const PartsOptions& parts,
                       const Execution& execution) {
  return parts::MixtureFitter(data, options, parts, execution).fit();
}

}  // namespace covey
