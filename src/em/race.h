// Restarts that spend most of their iterations on the starts that look best.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "core/executor.h"
#include "core/keep_best.h"
#include "covey/em.h"
#include "covey/emissions.h"

namespace covey {

/// What one EM iteration reports.
struct StepResult {
  double objective = 0;  ///< of the model that the step started from
  Repairs repairs{};
  double penalty = 0;  ///< taken off the objective when runs are compared
};

/// A run of EM that can be paused.
template <class Model>
struct EmRun {
  Model model;
  EmMonitor monitor;
  Repairs repairs{};  ///< of the last update
  double penalty = 0;

  /// Calls `step(model)`, which returns a `StepResult`, until done or `count` times.
  template <class Step>
  void advance(const Step& step, int count = std::numeric_limits<int>::max()) {
    for (; count > 0 && !monitor.done(); --count) {
      const StepResult result = keeping_best([&] { return step(model); }, [&] { return &model; });
      monitor.record(result.objective);
      repairs = result.repairs;
      penalty = result.penalty;
    }
  }

  /// A collapsed component buys any likelihood, so fewer floored variances count for more.
  bool beats(const EmRun& other, double margin = 0) const {
    if (repairs.floored != other.repairs.floored) return repairs.floored < other.repairs.floored;
    return monitor.objective() - penalty > other.monitor.objective() - other.penalty + margin;
  }
};

/// Successive halving: every run takes `first_round` iterations, the better half take as many
/// again and half as many more, and so on. The last one runs until it is done. With `first_round`
/// at `max_iter`, these are plain restarts. `start(i)` gives the i-th model; it and `step` are
/// called from several threads at once.
template <class Start, class Step>
auto race(Index n_starts, int first_round, const Start& start, const Step& step,
          const EmOptions& options, const Executor& executor) {
  using Run = EmRun<std::invoke_result_t<Start, Index>>;
  std::vector<std::optional<Run>> runs(n_starts);
  std::vector<Index> alive(n_starts);
  const auto halve = [&] {
    executor.for_each(n_starts, [&](Index i) {
      runs[i].emplace(Run{start(i), EmMonitor(options)});
      runs[i]->advance(step, first_round);
      alive[i] = i;
    });
    for (double round = first_round; alive.size() > 1;) {
      std::ranges::stable_sort(alive, [&](Index a, Index b) { return runs[a]->beats(*runs[b]); });
      alive.resize((alive.size() + 1) / 2);
      round = std::min<double>(1.5 * round, options.max_iter);
      executor.for_each(std::ssize(alive),
                        [&](Index i) { runs[alive[i]]->advance(step, static_cast<int>(round)); });
    }
  };
  keeping_best(halve, [&] {
    const Run* best = nullptr;
    for (const std::optional<Run>& run : runs) {
      if (run && (best == nullptr || run->beats(*best))) best = &*run;
    }
    return best != nullptr ? &best->model : nullptr;
  });
  runs[alive[0]]->advance(step);
  return std::move(*runs[alive[0]]);
}

}  // namespace covey
