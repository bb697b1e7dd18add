#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "core/function_ref.h"
#include "core/range.h"
#include "covey/execution.h"
#include "covey/summary.h"

namespace covey {

/// The threads and the progress callback of one call.
///
/// Work is cut into blocks by its size alone and summed along a fixed tree, so results do not
/// depend on the thread count. Never derive a block size from `n_threads()` where sums are taken.
/// One block runs inline at no cost. Loops may nest: an inner loop uses whichever threads are idle.
class Executor {
 public:
  explicit Executor(const Execution& execution);

  int n_threads() const { return n_threads_; }
  /// The running thread's number, below `n_threads()`.
  int worker() const;

  /// Calls `body` on each block of [0, count), and checks for an interrupt between blocks.
  void for_blocks(Index count, Index block_size, FunctionRef<void(Range)> body) const;

  /// Calls `body` on each index of [0, count), as a task of its own.
  void for_each(Index count, FunctionRef<void(Index)> body) const {
    for_blocks(count, 1, [&](Range range) { body(range.begin); });
  }

  /// The sum, by `+=`, of `body` over the blocks of [0, count). At most
  /// O(threads x log(blocks)) partial sums exist at a time.
  template <class Body>
  auto sum_blocks(Index count, Index block_size, const Body& body) const {
    return sum_tree(Range{0, count}, block_size, body);
  }

  /// Sets what the callback is shown, and polls. Does nothing on a worker thread.
  void report(const Progress& progress) const;
  /// Runs the callback if it is due, and throws `Interrupted` if it says to stop.
  void poll() const;

  /// Records the threads and the instruction set.
  void describe(FitSummary& summary) const;

 private:
  void fork_join(FunctionRef<void()> left, FunctionRef<void()> right) const;

  template <class Body>
  std::invoke_result_t<Body, Range> sum_tree(Range range, Index block_size,
                                             const Body& body) const {
    if (range.size() <= block_size) {
      poll();
      return body(range);
    }
    const Index middle = range.begin + divide_up(range.size(), block_size) / 2 * block_size;
    std::optional<std::invoke_result_t<Body, Range>> left, right;
    fork_join([&] { left.emplace(sum_tree({range.begin, middle}, block_size, body)); },
              [&] { right.emplace(sum_tree({middle, range.end}, block_size, body)); });
    *left += *right;
    return std::move(*left);
  }

  int n_threads_;
  std::function<bool(const Progress&)> on_progress_;
  std::thread::id caller_ = std::this_thread::get_id();
  mutable std::atomic<bool> interrupted_ = false;
  mutable Progress progress_;
  mutable std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
};

/// Scratch space for each thread, made on first use. A thread that waits on an inner loop runs only
/// that loop's blocks, so its entry stays its own.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Executor& executor)
      : executor_(executor), slots_(executor.n_threads()) {}

  /// The running thread's entry, constructed from `args` if it has none yet.
  template <class... Args>
  T& local(const Args&... args) {
    std::optional<T>& slot = slots_[executor_.worker()].value;
    if (!slot) slot.emplace(args...);
    return *slot;
  }

 private:
  struct alignas(128) Slot {
    std::optional<T> value;
  };
  const Executor& executor_;
  std::vector<Slot> slots_;
};

}  // namespace covey
