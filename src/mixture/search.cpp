#include "mixture/search.h"

#include <atomic>

#include "mixture/moves.h"

namespace covey {
namespace {

/// Iterations after which starts are first compared.
constexpr int kFirstRound = 4;
/// Roughly the iterations that one more start costs, with its partition and its later rounds.
constexpr double kIterationsPerStart = 22;
/// Roughly the iterations that k-means costs.
constexpr Index kPartitionCost = 6;
/// More than these, for each unit of effort, seldom find anything new.
constexpr double kMaxStarts = 40;
/// Iterations in which a move must overtake the model it came from.
constexpr int kTrialIterations = 15;
/// A challenger must be better by this much per row, or it has just found the same maximum.
constexpr double kMargin = 1e-4;

/// A move that gains this much per row shows that more may be found, and is not charged for.
constexpr double kLargeGain = 5e-3;

bool any_frozen(const MixtureOptions& options) {
  return options.frozen.weights || options.frozen.means || options.frozen.covariances;
}

std::uint64_t seed_of(const MixtureProblem& problem, Index number) {
  return number == 0 ? problem.options().seed : Random(problem.options().seed, number + 1).bits();
}

/// Rows that are enough to tell good models from poor ones.
Index sample_size(const MixtureProblem& problem) {
  const Index k = problem.options().n_components;
  const Index n_parameters =
      std::visit([](const auto& components) { return count_parameters(components); },
                 problem.blank().components);
  return std::max<Index>({2000, 100 * k, 10 * n_parameters});
}

/// Improves one run by challenging it. Work is counted, not timed, so a seed fixes the result.
class Search {
 public:
  Search(Arena& arena, MixtureModel start, const EmOptions& em, double budget)
      : arena_(arena),
        problem_(arena.problem()),
        em_(em),
        iteration_cost_(PassCost(start).of(arena.rows().size())),
        budget_(budget / iteration_cost_),
        best_{std::move(start), EmMonitor(em_)} {
    best_.advance(stepper());
    // What is slow to converge is also worth more tries, and a collapse is worth many more.
    const double first_run = static_cast<double>(spent_);
    iterations_per_start_ = std::min(kIterationsPerStart, kPartitionCost + 1.5 * first_run);
    least_for_moves_ =
        std::min(2.0 * kTrialIterations, 3 * first_run) * std::min(problem_.effort(), 1.0);
    budget_ = first_run +
              (budget_ + 0.75 * problem_.effort() * first_run) * (collapse_is_avoidable() ? 3 : 1);
  }

  MixtureRun& best() { return best_; }

  /// Races new starts, on a share of the budget that is left. Returns their number.
  Index restart(double share) {
    const auto affordable = static_cast<Index>(std::min<double>(
        share * left() / iterations_per_start_, std::min(kMaxStarts * problem_.effort(), 1e4)));
    const Index count = std::max<Index>(affordable, problem_.options().n_init.value_or(1) - 1);
    if (count < 1 || problem_.given().means) return 0;
    const auto start = [&](Index i) {
      spent_ += kPartitionCost;

      // Partitions about random rows are more varied, and k-means' are better on average.
      constexpr MixtureInit kKinds[] = {MixtureInit::kmeans, MixtureInit::random_from_data,
                                        MixtureInit::kmeans_plus_plus};
      const MixtureInit init =
          problem_.options().init.value_or(kKinds[(starts_ + i) % std::size(kKinds)]);
      return arena_.start_from(init, seed_of(problem_, starts_ + i));
    };
    challenge(race(count, kFirstRound, start, stepper(), em_, problem_.executor()));
    starts_ += count;
    return count;
  }

  /// Tries moves, on a share of the budget that is left, until none helps. Returns those kept.
  Index move(double share) {
    double limit = spent_ + std::max(share * left(), least_for_moves_);
    const auto affordable = [&] { return spent_ + 0.5 * kTrialIterations <= limit; };
    Index kept = 0;
    for (bool improved = !any_frozen(problem_.options()); improved && affordable();) {
      const MixtureModel from = best_.model;
      const double objective = best_.monitor.objective();
      const Index spent = spent_;
      const Moves moves(arena_, from, seed_of(problem_, spent_ += kPartitionCost));
      improved = false;
      for (const Move& move : moves.ranked(3 + static_cast<Index>(2 * problem_.effort()))) {
        spent_ += 3;
        improved = try_model(moves.apply(move));
        if (improved || !affordable()) break;
      }
      kept += improved;
      if (best_.monitor.objective() > objective + kLargeGain) {
        limit += spent_ - spent;
        budget_ += spent_ - spent;
      }
    }
    return kept;
  }

 private:
  std::function<StepResult(MixtureModel&)> stepper() {
    return [this](MixtureModel& model) {
      problem_.executor().report({"searching", spent_++, static_cast<Index>(budget_)});
      return problem_.step(model, arena_.rows(), true);
    };
  }

  bool collapse_is_avoidable() const {
    const MixtureOptions& options = problem_.options();
    const Index rows_needed =
        options.covariance_type == CovarianceType::full ? 2 * arena_.rows().data.cols() : 2;
    return arena_.rows().size() >= rows_needed * options.n_components &&
           problem_.is_collapsed(best_);
  }

  double left() const { return budget_ - spent_; }

  bool try_model(MixtureModel model) {
    MixtureRun run{std::move(model), EmMonitor(em_)};
    for (int i = 0;
         i < kTrialIterations && !run.monitor.done() && (i < 2 || !run.beats(best_, kMargin));
         ++i) {
      const double before = run.monitor.objective();
      run.advance(stepper(), 1);
      const double reach =
          run.monitor.objective() + (run.monitor.objective() - before) * (kTrialIterations - i);
      if (i > 1 && reach < best_.monitor.objective() && best_.repairs.floored == 0) return false;
    }
    if (!run.beats(best_, kMargin)) return false;
    run.advance(stepper());
    return challenge(std::move(run));
  }

  bool challenge(MixtureRun run) {
    if (!run.beats(best_, kMargin)) return false;
    best_ = std::move(run);
    return true;
  }

  Arena& arena_;
  const MixtureProblem& problem_;
  EmOptions em_;
  double iteration_cost_;
  double budget_;  ///< in iterations
  std::atomic<Index> spent_ = 0;
  double least_for_moves_ = 0;
  double iterations_per_start_ = 0;
  Index starts_ = 1;
  MixtureRun best_;
};

MixtureRun improve(Arena& arena, MixtureModel start, const EmOptions& em, MixtureSummary& summary) {
  const MixtureProblem& problem = arena.problem();
  arena.points();
  Search search(arena, std::move(start), em, problem.effort() * unit_of_effort(problem));
  // With many components, a new start is unlikely to place all of them better.
  const bool many = problem.options().n_components > 8;
  const auto challenge = [&] {
    if (many) summary.improvements += search.move(0.7);
    const Index starts = search.restart(0.65);
    summary.starts += starts;
    if (starts > 0 || !many) summary.improvements += search.move(1);
  };
  keeping_best(challenge, [&] { return &search.best().model; });
  return std::move(search.best());
}

}  // namespace

double unit_of_effort(const MixtureProblem& problem) {
  constexpr double kFixed = 700'000, kPerRowAndComponent = 25, kPasses = 2;
  const Index rows = problem.rows().size();
  const double work = kFixed + kPerRowAndComponent * rows * problem.options().n_components +
                      kPasses * PassCost(problem.blank()).of(rows);
  // Where components can turn, k-means is a poorer guide and there are more local maxima.
  const bool turning = problem.options().family == MixtureFamily::gaussian &&
                       !is_diagonal(problem.options().covariance_type);
  return turning ? 2.5 * work : work;
}

MixtureModel plain_start(Arena& arena, Index number) {
  const MixtureProblem& problem = arena.problem();
  if (problem.given().means) return arena.start_from_given_means();
  return arena.start_from(problem.options().init.value_or(MixtureInit::kmeans),
                          seed_of(problem, number));
}

std::vector<MixtureRun> search(Arena& all, double tol, int patience, MixtureSummary& summary) {
  const MixtureProblem& problem = all.problem();
  const MixtureOptions& options = problem.options();
  const EmOptions em{std::min(options.max_iter, patience), tol};
  const bool own_start = !problem.given().means && !options.init;
  // k-means sees every row, so that a small, distant group gets a component.
  const std::vector<Label> groups = own_start ? all.kmeans_groups(problem.effort(), options.seed)
                                              : std::vector<Label>(all.rows().size());
  MixtureModel start = own_start ? all.start_from(groups) : plain_start(all, 0);
  const auto count =
      static_cast<Index>(sample_size(problem) * std::sqrt(std::max(problem.effort(), 1.0)));
  if (all.rows().size() < 3 * count) return {improve(all, std::move(start), em, summary)};
  Arena sample(all, groups, count);
  MixtureModel favourite = improve(sample, start, em, summary).model;
  if (options.family != MixtureFamily::gaussian && options.pseudo_count == 0) {
    // A symbol that the sample lacks must not be impossible.
    favourite = problem.model_from(collect(favourite, sample.rows(), problem.executor()).statistics,
                                   options.frozen);
  }
  return {{std::move(favourite), EmMonitor({})}, {std::move(start), EmMonitor({})}};
}

std::optional<MixtureModel> step_off_saddle(Arena& arena, const MixtureRun& run) {
  const MixtureProblem& problem = arena.problem();
  if (any_frozen(problem.options()) || run.model.n_components() < 2) return {};
  const Moves moves(arena, run.model, problem.options().seed);
  const std::optional<Move> move = moves.between_twins();
  if (!move) return {};
  arena.points();
  MixtureRun trial{moves.apply(*move), EmMonitor({kFirstRound, 0})};
  trial.advance(
      [&](MixtureModel& model) { return problem.step(model, arena.rows(), run.penalty > 0); });
  if (!trial.beats(run, 10 * kConvergedGain)) return {};
  return std::move(trial.model);
}

}  // namespace covey
