#include "io/pipeline.h"

#include <fmt/core.h>

#include <ranges>
#include <thread>

#include "support/testing.h"

namespace covey {
namespace {

TEST(Pipeline, FinishesInOrderAndThrowsTheEarliestError) {
  for (const int threads : {1, 2, 5}) {
    std::vector<Index> finished;
    const auto work = [&](Range run) -> std::function<void()> {
      // The later errors come sooner.
      if (run.begin == 40) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (run.begin >= 40) throw DataError(fmt::format("job {}", run.begin));
      return [&finished, run] { finished.push_back(run.begin); };
    };
    const Executor executor({.n_threads = threads});
    EXPECT_TRUE(
        testing::fails_with("job 40", [&] { io::in_ordered_runs(99, 1 << 20, executor, work); }));
    EXPECT_TRUE(std::ranges::equal(finished, std::views::iota(0, 40)));
  }
}

}  // namespace
}  // namespace covey
