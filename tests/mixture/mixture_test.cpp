#include "covey/mixture.h"

#include <algorithm>
#include <cmath>

#include "support/testing.h"

namespace covey {
namespace {

/// Small whole numbers with some missing, which suit every family.
Matrix<float> counts(Index rows, Index cols, Random& random) {
  auto data = testing::blobs<float>(rows, cols, 3, 3, random);
  for (float& value : data.values())
    value = random.below(50) == 0 ? NAN : std::floor(std::abs(value));
  return data;
}

std::vector<double> scores_of(const MixtureModel& model, const Matrix<float>& data) {
  std::vector<double> scores(data.rows());
  score_samples<double>(model, data, scores);
  return scores;
}

std::vector<MixtureOptions> every_kind() {
  std::vector<MixtureOptions> all = {{.n_components = 3, .family = MixtureFamily::poisson},
                                     {.n_components = 3, .family = MixtureFamily::categorical},
                                     {.n_components = 3, .bayesian = BayesianPrior{}}};
  for (int type = 0; type < 4; ++type) {
    all.push_back({.n_components = 3, .covariance_type = static_cast<CovarianceType>(type)});
  }
  return all;
}

TEST(Mixture, StatisticsOfAnySplitAddUpToThoseOfTheWhole) {
  Random random(1);
  const Matrix<float> data = counts(700, 7, random);
  for (const MixtureOptions& options : every_kind()) {
    MixtureModel from_whole = fit_mixture(data, options).model;
    MixtureModel from_parts = from_whole;
    const auto whole = collect(from_whole, data);
    auto parts = collect(from_whole, data.view().slice(0, 1));
    for (Index begin = 1, end = 0; begin < data.rows(); begin = end) {
      end = std::min(data.rows(), begin + 1 + random.below(400));
      const auto part = collect(from_whole, data.view().slice(begin, end));
      parts.statistics += part.statistics;
      parts.objective += part.objective;
    }
    EXPECT_NEAR(parts.objective, whole.objective, 1e-8);
    update(from_whole, whole.statistics);
    update(from_parts, parts.statistics);
    const auto expected = scores_of(from_whole, data), actual = scores_of(from_parts, data);
    for (Index i = 0; i < data.rows(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-8);
  }
}

TEST(Mixture, EveryTargetGivesTheSameBitsOnAnyThreadsAndAgreesWithItself) {
  Random random(2);
  const Matrix<float> data = counts(7001, 5, random);
  for (MixtureOptions options : every_kind()) {
    options.max_iter = 6;
    testing::on_every_instruction_set([&] {
      const MixtureModel model = fit_mixture(data, options, {}, {1}).model;
      for (const int n_threads : {2, 5}) {
        EXPECT_EQ(scores_of(fit_mixture(data, options, {}, {n_threads}).model, data),
                  scores_of(model, data));
      }
      Matrix<float> probabilities(data.rows(), 3);
      predict_proba(model, data, probabilities.span());
      const std::vector<Label> labels = predict(model, data);
      for (Index i = 0; i < data.rows(); ++i) {
        const float* row = probabilities.row(i);
        ASSERT_NEAR(row[0] + row[1] + row[2], 1, 1e-6);
        ASSERT_EQ(row[labels[i]], *std::max_element(row, row + 3));
      }
    });
  }
}

TEST(Mixture, MovesCarryASpareComponentToWhereOneIsLacking) {
  Random random(3);
  Matrix<double> data(600, 1);
  for (Index i = 0; i < data.rows(); ++i) data(i, 0) = 10.0 * (i % 3) + random.normal();
  MixtureOptions options{.n_components = 3, .tol = 1e-3};
  options.start = MixtureModel{
      {}, GaussianEmission{.means = Matrix<double>(3, 1, {-1, 1, 15}), .covariances = {}}};
  const double stuck = score(fit_mixture(data, options).model, data).log_likelihood;
  options.effort = 1;
  const MixtureFit moved = fit_mixture(data, options);
  EXPECT_GE(moved.summary.improvements, 1);
  EXPECT_GT(score(moved.model, data).log_likelihood, stuck + 300);
}

TEST(Mixture, TheCallbackStopsAFit) {
  Random random(4);
  const auto data = testing::blobs<double>(20'000, 4, 5, 1, random);
  const Execution stop{2, [](const Progress&) { return false; }};
  EXPECT_THROW(fit_mixture(data, {.n_components = 8, .effort = 1e4}, {}, stop), Interrupted);
}

}  // namespace
}  // namespace covey
