#include "hmm/reference.h"
#include "hmm/trainer.h"

namespace covey::testing {
namespace {

const Matrix<double> kMoves(3, 3, {0.9, 0.07, 0.03, 0.05, 0.9, 0.05, 0.1, 0.1, 0.8});
const MarkovChain kChain{{0.3, 0.3, 0.4}, kMoves};

/// Each with its states in the order that a fit gives them.
std::vector<std::pair<HmmEmission, HmmEmission>> truths_and_outlines() {
  const Matrix<double> shares(3, 4, {.8, .1, .05, .05, .1, .4, .45, .05, .05, .05, .1, .8});
  const Matrix<double> means(3, 2, {0, 0, 3, -1, 6, 2});
  const Matrix<double> pairs(6, 1, {-9, -3, 2, 7, 13, 19});
  using enum CovarianceType;
  return {
      {CategoricalEmission{{shares}}, CategoricalEmission{}},
      {MultinomialEmission{shares, 50}, MultinomialEmission{}},
      {PoissonEmission{Matrix<double>(3, 1, {1, 8, 20})}, PoissonEmission{}},
      {GaussianEmission{diag, means, Matrix<double>(3, 2, 1.0)}, GaussianEmission{diag, {}, {}}},
      {GaussianEmission{tied, means, Matrix<double>(1, 4, {1, .5, .5, 1})},
       GaussianEmission{tied, {}, {}}},
      {GaussianEmission{spherical, means, Matrix<double>(3, 1, 1.0)},
       GaussianEmission{spherical, {}, {}}},
      {GaussianMixtureEmission{Matrix<double>(3, 2, 0.5), {tied, pairs, Matrix<double>(3, 1, 1.0)}},
       GaussianMixtureEmission{{}, {tied, {}, {}}}},
  };
}

void expect_ascent(const FitSummary& summary) {
  const std::vector<double>& history = summary.objective_history;
  for (std::size_t i = 1; i < history.size(); ++i) {
    EXPECT_GE(history[i], history[i - 1] - 1e-10 * std::abs(history[i])) << "iteration " << i;
  }
}

TEST(Fit, RecoversEveryKindOfModel) {
  Random random(0);
  for (const auto& [truth, outline] : truths_and_outlines()) {
    SCOPED_TRACE(truth.index());
    Matrix<double> rows = sample({kChain, truth}, 4000, random).observations;
    for (Index i = 0; i < rows.size(); i += 37) rows.data()[i] = NAN;
    const HmmFit fit = fit_hmm({.emission = outline}, {rows}, {.n_states = 3, .n_mix = 2});
    EXPECT_TRUE(fit.summary.converged());
    expect_ascent(fit.summary);
    EXPECT_GT(log_likelihood(fit.model, {rows}), log_likelihood({kChain, truth}, {rows}));
    expect_close(fit.model.chain.transitions.dense().values(), kMoves.values(), 0.04,
                 "transition ");
    expect_close(expected_observations(fit.model.emission).values(),
                 expected_observations(truth).values(), 0.15, "mean ");
  }
}

TEST(Leaps, FollowTheGradientOfTheLikelihood) {
  Random random(1);
  for (const auto& [emission, outline] : truths_and_outlines()) {
    SCOPED_TRACE(emission.index());
    const Matrix<double> rows = sample({kChain, emission}, 20'000, random).observations;
    hmm::Iterate iterate{{kChain, emission}};
    HmmModel& model = iterate.model;
    std::vector<double> position = hmm::coordinates_of(iterate, {}).position();
    position[4] *= -1.1;  // a root may have either sign, and a row any length
    const auto likelihood_at = [&](const std::vector<double>& point) {
      hmm::coordinates_of(iterate, {}).move_to(point);
      return log_likelihood(model, {rows});
    };
    const double objective = likelihood_at(position);
    iterate.statistics = collect(model, {rows}).statistics;
    update(model, iterate.statistics);
    const double after_step = log_likelihood(model, {rows});
    const Bearing bearing = hmm::coordinates_of(iterate, {}).bearing_at(position, objective);
    const auto along_step = [&](double share, std::size_t first, std::size_t end) {
      std::vector<double> point = position;
      for (std::size_t i = first; i < end; ++i) point[i] += share * bearing.step[i];
      return likelihood_at(point);
    };
    EXPECT_NEAR(along_step(1, 0, position.size()), after_step, 1e-7);
    // The chain's 12 coordinates, then the emission's. A Gaussian's gradient is of first order.
    for (const auto& [first, end] :
         {std::pair<std::size_t, std::size_t>(0, 12), {12, position.size()}}) {
      double slope = 0;
      for (std::size_t i = first; i < end; ++i) slope += bearing.gradient[i] * bearing.step[i];
      const double measured = (along_step(0.01, first, end) - along_step(-0.01, first, end)) / 0.02;
      EXPECT_NEAR(slope, measured, (first == 0 ? 1e-3 : 0.05) * measured);
    }
  }
}

TEST(Leaps, ReachTheMaximumThatEmCrawlsTo) {
  Random random(2);
  const PoissonEmission overlapping{Matrix<double>(3, 1, {4, 5.5, 7})};
  const Matrix<double> rows = sample({kChain, overlapping}, 3000, random).observations;
  const HmmModel outline{.emission = PoissonEmission{}};
  const HmmModel start = fit_hmm(outline, {rows}, {.n_states = 3, .max_iter = 0}).model;
  const HmmFit plain = fit_hmm(start, {rows}, {.max_iter = 10'000});
  const HmmFit leaping = fit_hmm(outline, {rows}, {.n_states = 3, .effort = 0});
  ASSERT_TRUE(plain.summary.converged() && leaping.summary.converged());
  expect_ascent(leaping.summary);
  EXPECT_NEAR(log_likelihood(leaping.model, {rows}), log_likelihood(plain.model, {rows}), 2e-3);
  EXPECT_LT(4 * leaping.summary.iterations, plain.summary.iterations);
}

TEST(Fit, FindsNarrowStatesBesideWideOnes) {
  // K-means would rather cut the wide states than part the narrow ones.
  constexpr Index kStates = 6;
  const GaussianEmission emission{CovarianceType::diag,
                                  Matrix<double>(kStates, 1, {-300, -3, -1, 1, 3, 300}),
                                  Matrix<double>(kStates, 1, {3600, .04, .04, .04, .04, 3600})};
  const HmmModel truth{
      {std::vector(kStates, 1.0 / kStates), Matrix<double>(kStates, kStates, 1.0 / kStates)},
      emission};
  Random random(3);
  const Matrix<double> rows = sample(truth, 3000, random).observations;
  const HmmFit fit = fit_hmm({.emission = GaussianEmission{CovarianceType::diag, {}, {}}}, {rows},
                             {.n_states = kStates});
  EXPECT_GT(log_likelihood(fit.model, {rows}), log_likelihood(truth, {rows}));
}

TEST(Fit, AWeightIsSoManyCopies) {
  Random random(1);
  for (const auto& [truth, outline] : truths_and_outlines()) {
    const HmmModel start{kChain, truth};
    const Matrix<double> rows = sample(start, 5200, random).observations;
    Matrix<double> copied(2 * 5000 + 80, rows.cols());
    std::copy(rows.row(0), rows.row(5000), copied.row(0));
    std::copy(rows.row(0), rows.row(5080), copied.row(5000));
    const std::vector<Index> lengths{5000, 80, 120}, copied_lengths{5000, 5000, 80};
    const std::vector<double> weights{2, 1, 0};
    for (const Training training : {Training::baum_welch, Training::viterbi}) {
      const HmmOptions options{.training = training, .max_iter = 3, .tol = 0};
      const HmmFit weighted = fit_hmm(start, {rows, lengths, weights}, options);
      expect_ascent(weighted.summary);
      expect_close(weighted.summary.objective_history,
                   fit_hmm(start, {copied, copied_lengths}, options).summary.objective_history,
                   1e-11, "objective ");
    }
  }
}

TEST(Fit, ARaceOnSomeRowsRulesOutNoneOfTheOthers) {
  Random random(2);
  Matrix<double> rows =
      sample({kChain, truths_and_outlines()[0].first}, 400'000, random).observations;
  rows(399'999, 0) = 4;
  const auto fit_on = [&](int threads) {
    return fit_hmm({.emission = CategoricalEmission{}}, {rows}, {.n_states = 3, .effort = 0.3},
                   {threads});
  };
  const HmmFit fit = fit_on(2);
  expect_close(fit.model.chain.transitions.dense().values(), kMoves.values(), 0.01, "transition ");
  EXPECT_EQ(fit.summary.objective_history, fit_on(5).summary.objective_history);
}

TEST(Fit, TheStationaryFitIsAMaximumUnderItsTie) {
  Random random(3);
  const HmmModel truth{{{1, 0, 0}, kMoves}, truths_and_outlines()[2].first};
  Matrix<double> rows(600, 1);
  for (Index i = 0; i < 600; i += 6)
    std::ranges::copy(sample(truth, 6, random).observations.values(), rows.row(i));
  const std::vector<Index> lengths(100, 6);
  const HmmFit fit =
      fit_hmm(truth, {rows, lengths}, {.update = {{.stationary_start = true}}, .tol = 1e-11});
  expect_ascent(fit.summary);
  expect_close(step_forward(fit.model.chain.transitions, fit.model.chain.start),
               fit.model.chain.start, 1e-13, "start ");
  const double best = log_likelihood(fit.model, {rows, lengths});
  for (int trial = 0; trial < 50; ++trial) {
    Matrix<double> moves = fit.model.chain.transitions.dense();
    const Index i = random.below(3), from = random.below(3);
    const double shift = 1e-3 * moves(i, from);
    moves(i, from) -= shift;
    moves(i, random.below(3)) += shift;
    const HmmModel nearby{{stationary_distribution(moves), moves}, fit.model.emission};
    EXPECT_LE(log_likelihood(nearby, {rows, lengths}), best + 1e-9);
  }
}

TEST(Fit, OnlineUpdatesApproachTheBatchFit) {
  Random random(4);
  for (const auto& [truth, outline] : truths_and_outlines()) {
    OnlineHmm online{{.emission = outline}};
    for (int batch = 0; batch < 30; ++batch) {
      partial_fit(online, {sample({kChain, truth}, 600, random).observations},
                  {.n_states = 3, .n_mix = 2});
    }
    expect_close(online.model.chain.transitions.dense().values(), kMoves.values(), 0.04,
                 "transition ");
  }
}

TEST(Chain, StationaryDistributions) {
  expect_close(stationary_distribution(Matrix<double>(2, 2, {1, 1e-200, 3e-200, 1})),
               {{0.75, 0.25}}, 1e-15, "rare ");
  expect_close(stationary_distribution(make_chain(3, Topology::left_to_right()).transitions),
               {{0, 0, 1}}, 0, "absorbing ");
  EXPECT_TRUE(fails_with("several stationary",
                         [] { stationary_distribution(make_chain(2, {0, 0}).transitions); }));
}

TEST(Chain, SampledPathsFollowTheEndStates) {
  const MarkovChain chain{kChain.start, kMoves, {0, 0.5, 1}};
  const Truth truth = enumerate(chain, Matrix<double>(4, 3));
  Matrix<double> shares(4, 3);
  Random random(5);
  for (int draw = 0; draw < 20'000; ++draw) {
    const std::vector<Label> path = sample_path(chain, 4, random);
    for (Index t = 0; t < 4; ++t) shares(t, path[t]) += 1.0 / 20'000;
  }
  expect_close(shares.values(), truth.posteriors.values(), 0.01, "share ");
  EXPECT_EQ(shares(3, 0), 0);
}

TEST(Emissions, MultinomialDrawsHaveBinomialMoments) {
  Random random(6);
  const MultinomialEmission model{Matrix<double>(1, 4, {0.2, 0, 0.8, 0}), 1000};
  const Matrix<double> rows = sample(model, std::vector<Label>(20'000), random);
  double mean = 0, variance = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    ASSERT_EQ(rows(i, 0) + rows(i, 2), 1000);
    mean += rows(i, 0) / rows.rows();
    variance += std::pow(rows(i, 0) - 200, 2) / rows.rows();
  }
  EXPECT_NEAR(mean, 200, 0.4);
  EXPECT_NEAR(variance, 160, 7);
}

}  // namespace
}  // namespace covey::testing
