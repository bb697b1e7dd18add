#include "core/executor.h"

#include <numeric>
#include <sstream>

#include "core/cpu_quota.h"
#include "support/testing.h"

namespace covey {
namespace {

TEST(Executor, SumsHaveTheSameBitsForAnyThreadCount) {
  Random random(1);
  std::vector<double> values(100'003);
  for (double& value : values) value = random.normal() * 1e6;
  const auto total = [&](int n_threads) {
    return Executor({n_threads}).sum_blocks(std::ssize(values), 100, [&](Range range) {
      return std::accumulate(values.begin() + range.begin, values.begin() + range.end, 0.0);
    });
  };
  EXPECT_NEAR(total(1), std::accumulate(values.begin(), values.end(), 0.0), 1e-3);
  EXPECT_EQ(total(1), total(2));
  EXPECT_EQ(total(1), total(5));
}

TEST(Executor, AContainersQuotaIsRoundedUp) {
  EXPECT_EQ(read_cpu_quota(std::istringstream("200000 100000\n")), 2);
  EXPECT_EQ(read_cpu_quota(std::istringstream("50000 100000\n")), 1);
  EXPECT_EQ(read_cpu_quota(std::istringstream("max 100000\n")), std::nullopt);
  EXPECT_EQ(read_cpu_quota(std::istringstream("")), std::nullopt);
}

TEST(Executor, NestedLoopsLeaveAWorkersScratchAlone) {
  const Executor executor({5});
  PerWorker<Index> scratch(executor);
  std::atomic<Index> visits = 0;
  executor.for_each(200, [&](Index outer) {
    scratch.local() = outer;
    executor.for_blocks(1000, 7, [&](Range range) { visits += range.size(); });
    EXPECT_EQ(scratch.local(), outer);
  });
  EXPECT_EQ(visits, 200 * 1000);
}

TEST(Executor, AnErrorInABlockReachesTheCaller) {
  EXPECT_TRUE(testing::fails_with<DataError>("block 70", [] {
    Executor({2}).sum_blocks(100, 1, [](Range range) {
      if (range.begin == 70) throw DataError("block 70");
      return 1;
    });
  }));
}

TEST(Executor, TheCallbackStopsALoop) {
  const Executor executor({2, [](const Progress&) { return false; }});
  const auto wait = [](Index) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  EXPECT_THROW(executor.for_each(100'000, wait), Interrupted);
}

}  // namespace
}  // namespace covey
