#include "hmm/search.h"

#include "core/require.h"
#include "hmm/spare_state.h"
#include "hmm/starts.h"

namespace covey::hmm {
namespace {

// Work, in the units of `row_cost`.
constexpr double kFinalIterationCost = 2e6;
constexpr double kQuickRace = 1e7;
constexpr double kLongestRace = 4e8;

constexpr double kUsualStarts = 10;
constexpr double kMostStarts = 24;
constexpr int kFirstRound = 6;
/// Successive halving gives a start about this many iterations in all.
constexpr double kIterationsPerStart = 3.5 * kFirstRound;

constexpr Index kRowsPerParameter = 20;
constexpr double kLeastHeatRows = 2000;
constexpr double kHeatShare = 1.0 / 16;
/// What is gained below this on a sample is its noise.
constexpr double kSampleTolerance = 0.1;

/// Iterations after which splits are compared, and in which the best must then take the lead.
constexpr int kSplitRound = 3;
constexpr int kChallengeRound = 5;
/// A challenger that gains less in total has found the same maximum.
constexpr double kMargin = 0.01;
/// One that gains this much for each row shows that more may be found.
constexpr double kLargeGain = 1e-3;

}  // namespace

/// Runs on one sample.
class Search::Stage {
 public:
  Stage(const Search& search, Index rows, const Trainer& all)
      : search_(search),
        all_(all),
        sample_(search.data_, rows, may_cut(search.outline_)),
        starts_(search.outline_, sample_, search.options_, search.executor_) {
    if (!sample_.complete() && search.n_starts_ > 1 && !search.options_.n_init) {
      on_sample_.emplace(sample_.sequences(), search.outline_, search.options_, search.executor_);
    }
  }

  Index rows() const { return sample_.rows().rows(); }
  bool trains_on_all() const { return !on_sample_; }
  Iterate start(Index i) const { return {starts_(i)}; }

  StepResult operator()(Iterate& iterate) const {
    if (!on_sample_) return all_(iterate);
    try {
      return (*on_sample_)(iterate);
    } catch (const DataError&) {
      all_(iterate);  // an error should name the caller's sequence and row, not the sample's
      throw;
    }
  }

  /// A `favourite` joins the starts.
  EmRun<Iterate> race(Index n_starts, int first_round,
                      const std::optional<Iterate>& favourite = {}) const {
    const auto entrant = [&](Index i) { return i < n_starts ? start(i) : *favourite; };
    return covey::race(n_starts + favourite.has_value(), first_round, entrant, *this, stopping(),
                       search_.executor_);
  }

  /// Where two states share one's rows, another has those of two, and EM cannot get from there to
  /// the right fit. So the state that is least missed goes to split each of the others in turn.
  void relocate_states(EmRun<Iterate>& best) const {
    const Sequences data = sample_.sequences();
    const Index k = best.model.model.n_states();
    for (Index round = 1; round < k; ++round) {
      const std::optional<SpareState> spare =
          find_spare_state(best.model.model, data, search_.executor_);
      if (!spare) return;
      const auto split = [&](Index i) {
        return Iterate{starts_.split(spare->states, spare->others[i], spare->state, round * k + i)};
      };
      const Index count = std::min(std::ssize(spare->others), search_.n_starts_);
      const EmOptions brief{std::min(kSplitRound, search_.options_.max_iter), 0};
      EmRun<Iterate> challenger{
          covey::race(count, kSplitRound, split, *this, brief, search_.executor_).model,
          EmMonitor(stopping())};
      challenger.advance(*this, kChallengeRound);
      if (!challenger.beats(best, kMargin)) return;
      challenger.advance(*this);
      std::swap(best, challenger);
      if (!best.beats(challenger, kLargeGain * weighted_rows(data))) return;
    }
  }

  /// The winner as a start for more rows.
  Iterate promote(EmRun<Iterate> winner) const {
    open_to_all_rows(winner.model.model, search_.outline_, rows());
    return {std::move(winner.model.model)};
  }

 private:
  EmOptions stopping() const {
    if (!on_sample_) return all_.stopping();
    EmOptions options = on_sample_->stopping();
    options.tol = std::max(options.tol, kSampleTolerance);
    return options;
  }

  const Search& search_;
  const Trainer& all_;
  Subsample sample_;
  Starts starts_;
  std::optional<Trainer> on_sample_;
};

Search::Search(const Sequences& data, const Outline& outline, const HmmOptions& options,
               const Executor& executor)
    : data_(data), outline_(outline), options_(options), executor_(executor) {
  const double effort = options.effort.value_or(outline.has_emission ? 0 : 1);
  require<ParameterError>(effort >= 0 && effort <= 1e4, "effort is {}; expected 0 to 10000",
                          effort);
  require<ParameterError>(options.n_init.value_or(1) > 0 && options.n_init <= 100'000,
                          "n_init is {}; expected 1 to 100000", options.n_init.value_or(1));
  const double cost = row_cost(outline.model);
  const auto sample_of = [&](double rows) {
    return std::max(static_cast<Index>(std::max(effort, 1.0) * rows),
                    kRowsPerParameter * count_parameters(outline.model));
  };
  final_rows_ = sample_of(kFinalIterationCost / cost);
  heat_rows_ = std::min(final_rows_, sample_of(std::max(kLeastHeatRows, kHeatShare * data.rows())));

  const double start_cost =
      kIterationsPerStart * iteration_cost(outline.model, std::min(heat_rows_, data.rows()));
  const double affordable = (kLongestRace + 30 * cost * data.rows()) / start_cost;
  const double starts =
      std::clamp(kQuickRace / start_cost, std::clamp(affordable, 2.0, kUsualStarts), kMostStarts);
  n_starts_ = options.n_init.value_or(std::max(1, static_cast<int>(effort * starts)));
  n_finalists_ = std::max(1, static_cast<int>(2 * effort));
  const bool supervised = !data.states.empty() && std::ranges::min(data.states) >= 0 &&
                          !std::holds_alternative<GaussianMixtureEmission>(outline.model.emission);
  if (supervised || (outline.has_emission && outline.has_transitions) || options.max_iter == 0) {
    n_starts_ = 1;  // all would end alike
  }
}

EmRun<Iterate> Search::run(const Trainer& all) const {
  if (outline_.has_emission && n_starts_ == 1) return all.run({outline_.model});
  const Stage final(*this, final_rows_, all);
  if (n_starts_ == 1) return all.run(final.start(0));
  executor_.report({"trying starts", 0, n_starts_});
  if (options_.n_init) return final.race(n_starts_, options_.max_iter);

  std::optional<Iterate> favourite;
  if (final.rows() > 2 * heat_rows_) {
    const Stage heat(*this, heat_rows_, all);
    favourite = heat.promote(heat.race(n_starts_, kFirstRound));
  }
  // New starts join the heat's winner, since a rare state may show only among more rows.
  EmRun<Iterate> best = keeping_best(
      [&] { return final.race(favourite ? n_finalists_ : n_starts_, kFirstRound, favourite); },
      [&] { return favourite ? &*favourite : nullptr; });
  if (states_are_alike(outline_, data_, options_)) {
    try {
      final.relocate_states(best);
    } catch (const Interrupted&) {
      throw InterruptedFit(std::move(best.model));
    }
  }
  if (final.trains_on_all()) return best;
  return all.run(final.promote(std::move(best)));
}

}  // namespace covey::hmm
