// Jobs that are taken in order, worked on side by side, and finished in order.
#pragma once

#include <functional>
#include <optional>

#include "core/executor.h"

namespace covey::io {

/// One thread's part in a pipeline. It holds one job at a time, so its buffers stay in its cache:
///
///     while (lane.take(read)) { work(); lane.finish(write); }
class Lane {
 public:
  struct Shared;
  explicit Lane(Shared& shared) : shared_(shared) {}

  /// Calls `step` with the next job's number, on one lane at a time. False once a step has said
  /// that there is no such job.
  bool take(FunctionRef<bool(Index job)> step);
  /// Calls `step` once all earlier jobs are finished.
  void finish(FunctionRef<void()> step);
  /// Ends the pipeline with the exception being handled, unless an earlier job ends it.
  void fail();

 private:
  void await_turn() const;
  void pass_turn();

  Shared& shared_;
  std::optional<Index> job_;
};

/// Calls `run` on as many threads as about `jobs` jobs can use. Throws the earliest job's
/// exception.
void run_pipeline(Index jobs, const Executor& executor, FunctionRef<void(Lane&)> run);

/// Calls `work` on runs of `rows` rows, on any thread, and then what it returns, in the rows'
/// order.
void in_ordered_runs(Index rows, Index cols, const Executor& executor,
                     FunctionRef<std::function<void()>(Range)> work);

}  // namespace covey::io
