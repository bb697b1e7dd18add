#pragma once

#include <functional>
#include <future>
#include <latch>
#include <vector>

#include "support/testing.h"

namespace covey::testing {

using Numbers = std::vector<double>;

template <class Values>
Numbers numbers(const Values& values) {
  return {values.begin(), values.end()};
}

/// Callers with 1, 2 and 3 threads each get the bits of a call that runs alone. That call comes
/// last, so that whatever a model makes on first use is made concurrently.
inline void expect_as_alone(const char* what,
                            const std::function<Numbers(const Execution&)>& call) {
  constexpr int kCallers = 3;
  std::latch ready(kCallers);
  std::vector<std::future<Numbers>> results;
  for (int n_threads = 1; n_threads <= kCallers; ++n_threads) {
    results.push_back(std::async(std::launch::async, [&, n_threads] {
      ready.arrive_and_wait();
      return call({n_threads, [](const Progress&) { return true; }});
    }));
  }
  for (const auto& result : results) result.wait();
  const Numbers alone = call({1});
  ASSERT_FALSE(alone.empty()) << what;
  for (auto& result : results) EXPECT_TRUE(result.get() == alone) << what;
}

}  // namespace covey::testing
