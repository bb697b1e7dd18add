#include "core/require.h"
#include "mixture/conclusion.h"
#include "mixture/search.h"

namespace covey {
namespace {

/// Runs that crawl are compared after this many iterations, and only the winner goes on.
constexpr int kSearchIterations = 40;

/// Takes runs to their end on all rows.
class Finisher {
 public:
  explicit Finisher(const MixtureProblem& problem)
      : problem_(problem),
        stopping_(problem.options(), problem.rows().size(), problem.rows().total_weight) {}

  MixtureRun begin(MixtureModel model) const { return {std::move(model), EmMonitor(stopping_.em)}; }

  /// Goes on under this stopping rule.
  MixtureRun resume(MixtureRun run) const {
    FitSummary so_far;
    std::exchange(run.monitor, EmMonitor(stopping_.em)).describe(so_far);
    for (const double objective : so_far.objective_history) run.monitor.record(objective);
    return run;
  }

  void advance(MixtureRun& run, int count, bool judging) const {
    const auto step = [&](MixtureModel& model) {
      problem_.executor().report({"iterating", run.monitor.iterations(), stopping_.em.max_iter});
      return problem_.step(model, problem_.rows(), judging);
    };
    run.advance(step, count);
  }

  void finish(MixtureRun& run, bool judging) const {
    const double cheap = run.monitor.iterations() + cheap_iterations(problem_);
    while (!run.monitor.done() && !(run.monitor.iterations() >= cheap && converged(run)))
      advance(run, 1, judging);
  }

  const MixtureStopping& stopping() const { return stopping_; }
  bool converged(const MixtureRun& run) const { return run.monitor.is_within(stopping_.tol); }

 private:
  const MixtureProblem& problem_;
  MixtureStopping stopping_;
};

/// Whether runs are so cheap that each may as well converge.
bool is_small(const MixtureProblem& problem) {
  return PassCost(problem.blank()).of(problem.rows().size()) * kSearchIterations <
         unit_of_effort(problem);
}

MixtureRun best_of_search(Arena& arena, const Finisher& finisher, MixtureSummary& summary,
                          bool patient = false) {
  const double tol = patient ? 10 * kPolishedGain : kConvergedGain;
  const int patience =
      patient || is_small(arena.problem()) ? arena.problem().options().max_iter : kSearchIterations;
  std::vector<MixtureRun> runs;
  for (MixtureRun& run : search(arena, tol, patience, summary))
    runs.push_back(finisher.resume(std::move(run)));
  // What a sample favoured has to hold up on all rows.
  for (MixtureRun& run : runs) finisher.advance(run, runs.size() > 1 ? 2 : 0, true);
  MixtureRun& run = runs.back().beats(runs.front(), kConvergedGain) ? runs.back() : runs.front();
  const Index floored = run.repairs.floored;
  finisher.finish(run, false);
  if (run.repairs.floored > floored && !patient) {
    // The winner was slowly collapsing. A search with more patience sees that.
    MixtureRun other = best_of_search(arena, finisher, summary, true);
    if (other.beats(run)) return other;
  }
  return std::move(run);
}

MixtureRun best_of_starts(Arena& arena, const Finisher& finisher, MixtureSummary& summary) {
  const MixtureProblem& problem = arena.problem();
  summary.starts = problem.given().means ? 1 : problem.options().n_init.value_or(1);
  std::optional<MixtureRun> best;
  for (Index number = 0; number < summary.starts; ++number) {
    const auto try_start = [&] {
      MixtureRun run = finisher.begin(plain_start(arena, number));
      finisher.finish(run, summary.starts > 1);
      if (!best || run.beats(*best)) best = std::move(run);
    };
    keeping_best(try_start, [&] { return best ? &best->model : nullptr; });
  }
  // No rule on the gains alone can tell a flat saddle from a maximum.
  while (!problem.options().tol && finisher.converged(*best)) {
    std::optional<MixtureModel> better = step_off_saddle(arena, *best);
    if (!better) break;
    MixtureRun run = finisher.begin(std::move(*better));
    finisher.finish(run, summary.starts > 1);
    if (!run.beats(*best, kConvergedGain)) break;
    best = std::move(run);
    ++summary.improvements;
  }
  return std::move(*best);
}

bool is_better(const MixtureCandidate& a, const MixtureCandidate& b) {
  return std::pair(a.collapsed, a.bic) < std::pair(b.collapsed, b.bic);
}

}  // namespace

MixtureFit fit_mixture(const DenseView& data, const MixtureOptions& options, Weights weights,
                       const Execution& execution) {
  const Executor executor(execution);
  const MixtureProblem problem(data, weights, options, executor);
  Arena arena(problem);
  const Finisher finisher(problem);
  MixtureSummary summary;
  const bool searching = problem.effort() > 0 && options.n_components > 1 && options.max_iter > 0;
  MixtureRun run = searching ? best_of_search(arena, finisher, summary)
                             : best_of_starts(arena, finisher, summary);

  return conclude(problem, std::move(run), finisher.stopping(), std::move(summary));
}

MixtureChoice choose_mixture(const DenseView& data, const MixtureOptions& options,
                             std::span<const Index> counts, std::span<const CovarianceType> types,
                             Weights weights, const Execution& execution) {
  constexpr Index kPatience = 3, kMaxCount = 100;
  require<ParameterError>(
      !options.bayesian,
      "a Bayesian mixture drops spare components itself; give one count and type");
  require<ParameterError>(!options.start,
                          "a start fixes the count of components and the covariance type");
  if (types.empty() || options.family != MixtureFamily::gaussian)
    types = {&options.covariance_type, 1};
  const Index n_counts =
      counts.empty() ? std::clamp<Index>(data.rows(), 1, kMaxCount) : std::ssize(counts);

  MixtureChoice choice;
  std::optional<MixtureCandidate> best;
  MixtureOptions settings = options;
  for (Index i = 0;
       i < n_counts && !(counts.empty() && best && i >= best->n_components + kPatience); ++i) {
    for (const CovarianceType type : types) {
      settings.n_components = counts.empty() ? i + 1 : counts[i];
      settings.covariance_type = type;
      MixtureFit fit = keeping_best([&] { return fit_mixture(data, settings, weights, execution); },
                                    [&] { return best ? &choice.model : nullptr; });
      const MixtureScore fitness = score(fit.model, data, weights, {}, execution);
      choice.candidates.push_back({settings.n_components, type, fitness.log_likelihood,
                                   fitness.bic(), fit.summary.collapsed});
      if (best && !is_better(choice.candidates.back(), *best)) continue;
      best = choice.candidates.back();
      static_cast<MixtureFit&>(choice) = std::move(fit);
    }
  }
  return choice;
}

}  // namespace covey
