#include "covey/em.h"

#include <cmath>

#include "em/race.h"
#include "support/testing.h"

namespace covey {
namespace {

/// A run whose objective approaches 0 from -1, shrinking by `ratio` in each iteration.
FitSummary geometric_run(double ratio, const EmOptions& options) {
  double gap = 1;
  return iterate_em([&] { return -(gap *= ratio); }, options);
}

TEST(Em, ASlowCrawlIsNotConvergence) {
  const FitSummary plain = geometric_run(0.9995, {100'000, 1e-3, StoppingRule::last_gain});
  EXPECT_LT(plain.objective_history.back(), -0.9);
  const FitSummary careful = geometric_run(0.9995, {100'000, 1e-3});
  EXPECT_TRUE(careful.converged());
  EXPECT_NEAR(careful.objective_history.back(), -1e-3, 1e-5);
}

TEST(Em, GrowingGainsAreNotConvergence) {
  double objective = 1e-5;
  EXPECT_FALSE(iterate_em([&] { return objective *= 1.1; }, {50, 1e-3}).converged());
}

TEST(Em, ZeroToleranceTakesEveryIteration) {
  for (const auto rule : {StoppingRule::remaining_gain, StoppingRule::last_gain}) {
    const FitSummary summary = geometric_run(0, {7, 0, rule});
    EXPECT_EQ(summary.iterations, 7);
    EXPECT_FALSE(summary.converged());
  }
}

// The genetic linkage example of Dempster, Laird and Rubin, whose maximum is a quadratic's root.
TEST(Em, FitsAUsersModel) {
  const auto collect = [](double p) {
    return Expectation<double>{125 * p / (2 + p),
                               125 * std::log(2 + p) + 38 * std::log(1 - p) + 34 * std::log(p)};
  };
  const auto update = [](double, double hidden) { return (hidden + 34) / (hidden + 72); };
  const auto fit = run_em(0.5, collect, update, {.tol = 1e-12});
  EXPECT_TRUE(fit.summary.converged());
  EXPECT_NEAR(fit.model, (15 + std::sqrt(53809.0)) / 394, 1e-7);
}

TEST(Em, BadOptionsAndObjectivesAreNamed) {
  EXPECT_TRUE(testing::fails_with("max_iter is -1", [] { geometric_run(0.5, {-1}); }));
  EXPECT_TRUE(testing::fails_with("tol is nan", [] { geometric_run(0.5, {1, NAN}); }));
  EXPECT_TRUE(testing::fails_with("NaN in iteration 1", [] { geometric_run(NAN, {}); }));
}

TEST(Race, TheBestRunWithoutACollapseWins) {
  const auto step = [](Index& start) {
    return StepResult{static_cast<double>(start), {.floored = start > 6 ? 1 : 0}};
  };
  const auto winner = race(10, 3, [](Index i) { return i; }, step, {}, Executor({2}));
  EXPECT_EQ(winner.model, 6);
  EXPECT_TRUE(winner.monitor.converged());
}

}  // namespace
}  // namespace covey
