#include "core/executor.h"

#include <pthread.h>
#include <sched.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>

#include "core/cpu_quota.h"
#include "core/require.h"

namespace covey {
namespace {

constexpr int kMaxThreads = 4096;
constexpr std::chrono::milliseconds kPollInterval{50};

// The workers do not survive a fork, and the scheduler's locks may be held by the vanished threads.
std::atomic<bool> workers_started = false;
std::atomic<bool> workers_lost = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { workers_lost = workers_started.load(); });

std::atomic<int> starting_cpu = 0;  // of the thread that last made an arena

/// Linux may start a worker on its creator's CPU, and as neither sleeps, leave both there for tens
/// of milliseconds. So at their first blocks the creator gives way, and such a worker moves.
void spread_out() {
  thread_local bool done = false;
  if (std::exchange(done, true)) return;
  if (tbb::this_task_arena::current_thread_index() == 0) return std::this_thread::yield();
#ifdef __linux__
  const int cpu = sched_getcpu();
  cpu_set_t allowed;
  if (cpu != starting_cpu || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
#endif
}

class Arena {
 public:
  explicit Arena(int n_threads) : arena_(n_threads) {
    const std::scoped_lock lock(controls_mutex_);
#ifdef __linux__
    starting_cpu = sched_getcpu();
#endif
    // oneTBB starts no more threads than there are CPUs unless it is told to.
    if (n_threads > tbb::info::default_concurrency()) {
      oversubscription_.emplace(tbb::global_control::max_allowed_parallelism, n_threads);
    }
    arena_.initialize();
  }
  ~Arena() {
    arena_.terminate();
    const std::scoped_lock lock(controls_mutex_);
    oversubscription_.reset();
  }
  tbb::task_arena& get() { return arena_; }

 private:
  /// oneTBB reads its list of controls without a lock when it starts an arena.
  static inline std::mutex controls_mutex_;
  std::optional<tbb::global_control> oversubscription_;
  tbb::task_arena arena_;
};

struct ReleaseUnlessForked {
  void operator()(Arena* arena) const {
    if (!workers_lost) delete arena;
  }
};

// Each calling thread keeps an arena, so that concurrent calls never wait for each other's slots.
tbb::task_arena& arena_of_this_thread(int n_threads) {
  thread_local std::unique_ptr<Arena, ReleaseUnlessForked> arena;
  if (!arena || arena->get().max_concurrency() != n_threads) {
    workers_started = true;
    arena.reset();
    arena.reset(new Arena(n_threads));
  }
  return arena->get();
}

/// The executor whose block this thread is running, if any.
thread_local const Executor* running = nullptr;

class RunningScope {
 public:
  explicit RunningScope(const Executor* executor) : outer_(std::exchange(running, executor)) {
    spread_out();
  }
  ~RunningScope() { running = outer_; }

 private:
  const Executor* outer_;
};

void run_in_arena(const Executor* executor, FunctionRef<void(tbb::task_group_context&)> loop) {
  const auto work = [loop] {
    // Isolated, or an error in an outer loop would make this one return with blocks left undone.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    loop(context);
  };
  if (running == executor) {
    tbb::this_task_arena::isolate(work);
  } else {
    arena_of_this_thread(executor->n_threads()).execute(work);
  }
}

int usable_threads(int requested) {
  require<ParameterError>(requested >= 0 && requested <= kMaxThreads,
                          "n_threads is {}; expected 1 to {}", requested, kMaxThreads);
  // A call made from inside another call's block, by a user's callback say, stays on its thread.
  if (workers_lost || running != nullptr) return 1;
  return requested == 0 ? default_thread_count() : requested;
}

}  // namespace

int default_thread_count() {
  static const int cpus =
      std::min(tbb::info::default_concurrency(),
               read_cpu_quota(std::ifstream("/sys/fs/cgroup/cpu.max")).value_or(kMaxThreads));
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long cap = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  return cap > 0 && cap < cpus ? static_cast<int>(cap) : cpus;
}

Executor::Executor(const Execution& execution)
    : n_threads_(usable_threads(execution.n_threads)), on_progress_(execution.on_progress) {}

int Executor::worker() const {
  return running == this ? tbb::this_task_arena::current_thread_index() : 0;
}

void Executor::for_blocks(Index count, Index block_size, FunctionRef<void(Range)> body) const {
  const auto run_block = [&](Index block) {
    poll();
    body({block * block_size, std::min(count, (block + 1) * block_size)});
  };
  const Index n_blocks = divide_up(count, block_size);
  if (n_blocks <= 1 || n_threads_ == 1) {
    for (Index block = 0; block < n_blocks; ++block) run_block(block);
    return;
  }
  run_in_arena(this, [&](tbb::task_group_context& context) {
    const auto task = [&](Index block) {
      const RunningScope scope(this);
      run_block(block);
    };
    tbb::parallel_for(Index{0}, n_blocks, task, context);
  });
}

void Executor::fork_join(FunctionRef<void()> left, FunctionRef<void()> right) const {
  if (n_threads_ == 1) {
    left();
    right();
    return;
  }
  const auto task = [this](FunctionRef<void()> half) {
    return [this, half] {
      const RunningScope scope(this);
      half();
    };
  };
  // parallel_invoke runs its last function first, on this thread.
  run_in_arena(this, [&](tbb::task_group_context& context) {
    tbb::parallel_invoke(task(right), task(left), context);
  });
}

void Executor::report(const Progress& progress) const {
  if (std::this_thread::get_id() != caller_) return;
  progress_ = progress;
  poll();
}

void Executor::poll() const {
  if (interrupted_) throw Interrupted();
  if (!on_progress_ || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  interrupted_ = !on_progress_(progress_);
  if (interrupted_) throw Interrupted();
}

void Executor::describe(FitSummary& summary) const {
  summary.n_threads = n_threads_;
  summary.instruction_set = instruction_set();
}

}  // namespace covey
