// What the fits on parts share: passes, samples, checkpoints and the EM loop.
#pragma once

#include "core/keep_best.h"
#include "em/race.h"
#include "parts/checkpoint.h"
#include "parts/tasks.h"

namespace covey::parts {

/// How an EM fit stands between two iterations.
template <class Model>
struct EmState {
  Model model;
  Index starts = 1;
  Index improvements = 0;
  Repairs repairs{};
  std::vector<double> history{};
};

template <class Model>
void fields(Archive& archive, EmState<Model>& state) {
  archive(state.model, state.starts, state.improvements, state.repairs, state.history);
}

class Session {
 public:
  /// Counts the data.
  Session(Parts& data, bool sequences, std::uint64_t seed, const PartsOptions& options,
          const Execution& execution);
  Session(const Session&) = delete;

  const Count::Result& count() const { return count_; }
  const Executor& executor() const { return executor_; }
  /// For calls that are a stage of this one.
  const Execution& execution() const { return nested_; }

  template <class Kind>
  typename Kind::Result run(Kind task) const {
    return std::get<typename Kind::Result>(run_on_all(data_, std::move(task), nested_));
  }

  /// The rows that a sample should have: as the options say, or else `usual`.
  Index sample_rows(Index usual) const { return options_.sample_rows.value_or(usual); }
  /// What is usual for `k` clusters: enough for each, and 32 MiB unless that is too few.
  Index rows_for_clusters(Index k) const;
  /// Whether a sample of that size has all rows.
  bool is_all(Index rows) const { return count_.counted_rows <= rows; }
  Sample draw_evenly(Index rows) const;
  /// A third of it is drawn evenly, a third equally from the guide's groups, and a third by misfit.
  /// So a small or distant group is in it, with the weight that it has in the data.
  Sample draw_by_misfit(Index rows, const Guide& guide) const;
  Sample draw_sequences(Index rows, bool may_cut) const;

  /// Returns `work()`, which uses a sample. An error in it would name a row of the sample, so then
  /// `check` looks for the bad value in the data itself.
  template <class Work>
  auto on_sample(const CheckValues& check, const Work& work) const {
    try {
      return work();
    } catch (const DataError& error) {
      run(check);
      fail<DataError>("in a sample of the rows, {}", error.what());
    }
  }

  /// The state in the checkpoint, or else `start()`. `options` and `sample` identify the fit.
  template <class Start>
  auto resume_or(const std::string& options, const Sample& sample, const Start& start) {
    const std::optional<std::string> saved = open_checkpoint(options, sample);
    auto state = saved ? from_bytes<decltype(start())>(*saved) : start();
    note(state);
    return state;
  }

  /// Call it wherever the fit could be resumed from `state`.
  template <class State>
  void note(const State& state) {
    if (checkpoint_->is_wanted()) checkpoint_->offer(to_bytes(state));
  }

  /// Runs `work`, and saves the last state that was noted however it ends. An interrupt keeps
  /// `best`.
  template <class Model>
  void iterate(FunctionRef<void()> work, const Model& best) {
    try {
      keeping_best(work, [&] { return &best; });
    } catch (...) {
      checkpoint_->flush();
      throw;
    }
    checkpoint_->flush();
  }

  /// Calls `step(model)`, which returns a `StepResult`, until `em` or `enough(monitor)` says to
  /// stop.
  template <class Model, class Step, class Enough>
  EmRun<Model> iterate_em(EmState<Model>& state, const EmOptions& em, const Step& step,
                          const Enough& enough) {
    EmMonitor monitor(em);
    for (const double objective : state.history) monitor.record(objective);
    const auto work = [&] {
      while (!monitor.done() && !enough(monitor)) {
        executor_.report({"iterating", monitor.iterations(), em.max_iter});
        const StepResult result = step(state.model);
        monitor.record(result.objective);
        state.history.push_back(result.objective);
        state.repairs = result.repairs;
        note(state);
      }
    };
    iterate(work, state.model);
    return {std::move(state.model), std::move(monitor), state.repairs};
  }

 private:
  std::optional<std::string> open_checkpoint(const std::string& options, const Sample& sample);
  double chance_for(Index rows) const;

  Parts& data_;
  std::uint64_t seed_;
  PartsOptions options_;
  Executor executor_;
  Execution nested_;
  Count::Result count_;
  std::optional<Checkpoint> checkpoint_;
};

/// A stand-in for an emission that is still to be started, against which values can be checked.
HmmEmission any_symbols_below(std::span<const Index> n_symbols);

}  // namespace covey::parts
