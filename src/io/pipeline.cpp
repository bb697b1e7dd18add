#include "io/pipeline.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "covey/error.h"

namespace covey::io {

struct Lane::Shared {
  const Executor& executor;
  std::mutex taking{};
  Index taken = 0;
  bool exhausted = false;
  std::atomic<Index> finished = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error{};
};

bool Lane::take(FunctionRef<bool(Index job)> step) {
  shared_.executor.poll();
  const std::scoped_lock lock(shared_.taking);
  if (shared_.exhausted || shared_.failed) return false;
  job_ = shared_.taken++;
  shared_.exhausted = true;  // and stays so if the step throws
  shared_.exhausted = !step(*job_);
  if (shared_.exhausted) job_.reset();
  return job_.has_value();
}

void Lane::finish(FunctionRef<void()> step) {
  await_turn();
  if (shared_.failed) throw Interrupted();  // only unwinds this lane
  step();
  pass_turn();
}

void Lane::fail() {
  if (job_) await_turn();
  if (!shared_.failed.exchange(true)) shared_.error = std::current_exception();
  if (job_) pass_turn();
}

// Only a running lane holds a job, so the wait ends however few threads there are.
void Lane::await_turn() const {
  for (Index seen = 0; (seen = shared_.finished) != job_;) shared_.finished.wait(seen);
}

void Lane::pass_turn() {
  job_.reset();
  ++shared_.finished;
  shared_.finished.notify_all();
}

void run_pipeline(Index jobs, const Executor& executor, FunctionRef<void(Lane&)> run) {
  constexpr Index kMostLanes = 16;  // more would only wait for the steps that are made in order
  Lane::Shared shared{executor};
  const Index lanes = std::min<Index>(kMostLanes, executor.n_threads());
  executor.for_each(std::clamp<Index>(jobs / 2, 1, lanes), [&](Index) {
    Lane lane(shared);
    try {
      run(lane);
    } catch (...) {
      lane.fail();
    }
  });
  if (shared.error) std::rethrow_exception(shared.error);
}

void in_ordered_runs(Index rows, Index cols, const Executor& executor,
                     FunctionRef<std::function<void()>(Range)> work) {
  const Index size = std::max<Index>(1, (1 << 13) / std::max<Index>(cols, 1));
  run_pipeline(divide_up(rows, size), executor, [&](Lane& lane) {
    Range run;
    const auto next_run = [&](Index job) {
      run = {job * size, std::min(rows, (job + 1) * size)};
      return run.begin < rows;
    };
    while (lane.take(next_run)) lane.finish(work(run));
  });
}

}  // namespace covey::io
