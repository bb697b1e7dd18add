#include "covey/emissions.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "emissions/discrete.h"
#include "emissions/gaussian.h"
#include "emissions/starts.h"
#include "kernels/softmax.h"
#include "support/testing.h"

namespace covey {
namespace {

using enum CovarianceType;
const Executor kSerial({1});

GaussianEmission random_gaussian(CovarianceType type, Index k, Index d, Index count,
                                 Random& random) {
  GaussianEmission model{type, Matrix<double>(k, d),
                         Matrix<double>(count, covariance_size(type, d))};
  for (double& mean : model.means.values()) mean = random.normal();
  for (Index g = 0; g < count; ++g) {
    if (is_diagonal(type)) {
      std::generate(model.covariances.row(g), model.covariances.row(g + 1),
                    [&] { return 0.5 + random.uniform(); });
      continue;
    }
    const auto root = testing::blobs<double>(d + 3, d, 1, 0, random);
    for (Index at = 0; at < d * d; ++at) {
      model.covariances(g, at) = at / d == at % d ? 0.3 : 0;
      for (Index i = 0; i < root.rows(); ++i)
        model.covariances(g, at) += root(i, at / d) * root(i, at % d) / d;
    }
  }
  return model;
}

/// A row's distribution given its present values, found by conditioning on one at a time.
struct Conditioned {
  std::vector<double> mean;
  Matrix<double> covariance;
  double log_density = 0;
  bool empty = true;
};

template <class T>
Conditioned condition_naively(const GaussianEmission& model, Index j, const T* row) {
  const Index d = model.n_features();
  const Index g = model.covariance_of(j);
  Conditioned result{{model.means.row(j), model.means.row(j + 1)}, Matrix<double>(d, d)};
  auto& [mean, covariance, log_density, empty] = result;
  for (Index c = 0; c < d; ++c) covariance(c, c) = variance_of(model, g, c);
  if (!is_diagonal(model.covariance_type))
    std::copy_n(model.covariances.row(g), d * d, covariance.data());
  for (Index c = 0; c < d; ++c) {
    if (std::isnan(row[c])) continue;
    empty = false;
    const std::vector<double> link(covariance.row(c), covariance.row(c + 1));
    const double surprise = row[c] - mean[c];
    log_density -= 0.5 * (std::log(2 * std::numbers::pi * link[c]) + surprise * surprise / link[c]);
    for (Index a = 0; a < d; ++a) {
      const double slope = link[a] / link[c];
      mean[a] += slope * surprise;
      for (Index b = 0; slope != 0 && b < d; ++b) covariance(a, b) -= slope * link[b];
    }
  }
  return result;
}

void expect_near(std::span<const double> actual, std::span<const double> expected,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance) << i;
}

/// Densities and expected statistics by their definitions.
template <class T>
GaussianStatistics naive_statistics(const GaussianEmission& model, const Matrix<T>& data,
                                    const Matrix<T>& weights, Matrix<double>& densities) {
  const Index d = model.n_features();
  const bool diagonal = is_diagonal(model.covariance_type);
  GaussianStatistics sums = empty_statistics(model);
  for (Index j = 0; j < model.n_components(); ++j) {
    double* scatter = sums.scatters.row(model.covariance_of(j));
    const auto add_products = [&](double weight, const double* x, const Matrix<double>& extra) {
      for (Index at = 0; at < d * d; at += diagonal ? d + 1 : 1) {
        scatter[diagonal ? at / d : at] += weight * (x[at / d] * x[at % d] + extra.data()[at]);
      }
    };
    for (Index i = 0; i < data.rows(); ++i) {
      const Conditioned row = condition_naively(model, j, data.row(i));
      densities(j, i) = row.log_density;
      const double weight = row.empty ? 0 : weights(j, i);
      sums.weights[j] += weight;
      for (Index c = 0; c < d; ++c) sums.means(j, c) += weight * row.mean[c];
      add_products(weight, row.mean.data(), row.covariance);
    }
    for (Index c = 0; c < d; ++c) sums.means(j, c) /= sums.weights[j];
    add_products(-sums.weights[j], sums.means.row(j), Matrix<double>(d, d));
  }
  return sums;
}

template <class T>
void check_gaussian(const GaussianEmission& model, double missing_share, double tolerance,
                    Random& random) {
  const Index k = model.n_components();
  const Index n = 257 + random.below(100);
  auto data = testing::blobs<T>(n, model.n_features(), 3, 1, random);
  for (T& value : data.values()) value = random.uniform() < missing_share ? NAN : value;
  if (missing_share > 0) std::fill(data.row(5), data.row(6), NAN);
  Matrix<T> weights(k, table_width(n), NAN);
  for (Index j = 0; j < k; ++j) {
    std::generate_n(weights.row(j), n, [&] { return std::pow(random.uniform(), 12); });
  }
  Matrix<double> densities(k, n);
  const GaussianStatistics expected = naive_statistics(model, data, weights, densities);

  testing::on_every_instruction_set([&] {
    const PreparedGaussian<T> prepared(model, factorize(model, kSerial));
    GaussianWorker<T> worker(prepared);
    Matrix<T> table(k, table_width(n));
    worker.log_densities(data, table.span());
    for (Index at = 0; at < k * n; ++at) {
      const double density = densities.data()[at];
      ASSERT_NEAR(table(at / n, at % n), density, tolerance * (1 + std::abs(density)));
    }
    // Whole, and then in two parts that are added.
    for (const Index cut : {n, 1 + random.below(n - 1)}) {
      worker.accumulate(data.view().slice(0, cut), weights);
      GaussianStatistics actual = worker.take_statistics();
      worker.accumulate(data.view().slice(cut, n), {weights.data() + cut, k, weights.cols()});
      actual += worker.take_statistics();
      expect_near(actual.weights, expected.weights, tolerance);
      expect_near(actual.means.values(), expected.means.values(), tolerance);
      expect_near(actual.scatters.values(), expected.scatters.values(), tolerance * n);
    }
  });
}

TEST(Gaussian, DensitiesAndStatisticsMatchTheirDefinitions) {
  Random random(1);
  constexpr Index k = 6;
  const std::pair<CovarianceType, Index> kinds[] = {
      {full, k}, {tied, 1}, {tied, 2}, {diag, k}, {spherical, k}};
  for (const auto& [type, count] : kinds) {
    for (const Index d : {1, 2, 3, 5, 8, 14, 19, is_diagonal(type) ? 70 : 35}) {
      SCOPED_TRACE(std::string(name(type)) + " " + std::to_string(d));
      const GaussianEmission model = random_gaussian(type, k, d, count, random);
      for (const double missing_share : {0.0, 0.2}) {
        check_gaussian<double>(model, missing_share, 1e-11, random);
        check_gaussian<float>(model, missing_share, 2e-5, random);
      }
    }
  }
}

TEST(Gaussian, MissingValuesMatchTheirDefinitionsAcrossBundlesOfComponents) {
  Random random(4);
  for (const auto& [type, count] : {std::pair{full, 19}, {tied, 1}, {diag, 19}}) {
    // Most values are missing, so that rows are sorted and share factorisations.
    check_gaussian<double>(random_gaussian(type, 19, 7, count, random), 0.8, 1e-11, random);
  }
}

TEST(Gaussian, DrawsFollowTheDistribution) {
  Random random(5);
  std::vector<Label> components(40'001);
  for (std::size_t i = 0; i < components.size(); i += 2) components[i] = 1;
  testing::on_every_instruction_set([&] {
    for (const auto& [type, count] : {std::pair{full, 2}, {tied, 1}, {diag, 2}, {spherical, 2}}) {
      const GaussianEmission model = random_gaussian(type, 2, 9, count, random);
      const GaussianFactors factors = factorize(model, kSerial);
      const Matrix<double> draws = sample(model, components, random);
      Matrix<double> products(9, 9);
      std::array<double, 17> below{};  // the shares under -4, -3.5, ..., 4
      for (Index i = 0; i < draws.rows(); ++i) {
        const Index g = model.covariance_of(components[i]);
        const auto gap = [&](Index c) { return draws(i, c) - model.means(components[i], c); };
        std::array<double, 9> z{};
        for (Index a = 0; a < 9; ++a) {
          if (is_diagonal(type)) z[a] = gap(a) / std::sqrt(variance_of(model, g, a));
          for (Index b = 0; b <= a && !is_diagonal(type); ++b) {
            z[a] += factors.whiteners(g, a * 9 + b) * gap(b);
          }
          for (Index b = 0; b <= a; ++b) products(a, b) += z[a] * z[b] / draws.rows();
          for (int at = 0; at < 17; ++at) below[at] += (z[a] < at / 2.0 - 4) / (9.0 * draws.rows());
        }
      }
      for (Index at = 0; at < 81; ++at) EXPECT_NEAR(products.data()[at], at % 10 == 0, 0.032);
      for (int at = 0; at < 17; ++at) {
        const double share = std::erfc((4 - at / 2.0) / std::numbers::sqrt2) / 2;
        EXPECT_NEAR(below[at], share, 4.5 * std::sqrt(share * (1 - share) / draws.size()));
      }
    }
  });
}

TEST(Gaussian, AnOrderMustNameItsComponents) {
  Random random(6);
  const GaussianEmission model = random_gaussian(diag, 2, 3, 2, random);
  EXPECT_TRUE(testing::fails_with("entry 1 of the order is 2",
                                  [&] { reordered(model, std::vector<Index>{0, 2}); }));
}

TEST(Gaussian, ALightFarRowAtTheStartCancelsNothing) {
  for (const Index d : {1, 20}) {
    Matrix<float> data(2000, d), weights(1, table_width(2000), 1);
    for (Index at = 0; at < data.size(); ++at)
      data.data()[at] = at < 256 * d ? 0 : 1e6F + at / d % 2 * 2;
    std::fill_n(weights.data(), 256, 1e-20F);
    const GaussianEmission model{diag, Matrix<double>(1, d), Matrix<double>(1, d, 1.0)};
    const PreparedGaussian<float> prepared(model, factorize(model, kSerial));
    GaussianWorker<float> worker(prepared);
    worker.accumulate(data, weights);
    const GaussianStatistics statistics = worker.take_statistics();
    EXPECT_NEAR(statistics.means(0, 0), 1e6 + 1, 1e-6);
    EXPECT_NEAR(statistics.scatters(0, 0) / statistics.weights[0], 1, 1e-6);
  }
}

/// Checks that EM on an equally weighted mixture never lowers log-likelihood plus log-prior.
template <class Emission, class Options>
void expect_ascent(Emission model, const Matrix<double>& data, const Options& options) {
  double previous = -HUGE_VAL, first = 0;
  for (int iteration = 0; iteration < 25; ++iteration) {
    const auto prepared = prepare(model, kSerial);
    typename decltype(prepared)::Worker worker(prepared);
    Matrix<double> table(model.n_components(), table_width(data.rows()));
    std::vector<double> zeros(table.rows()), log_sums(table.cols());
    worker.log_densities(data, table.span());
    kernels::softmax<double>(table.span(), data.rows(), zeros.data(), nullptr, log_sums.data());
    worker.accumulate(data, table);
    const double objective =
        std::accumulate(log_sums.data(), log_sums.data() + data.rows(), log_prior(model, options));
    // The start need not respect the floor.
    if (iteration > 1) {
      ASSERT_GE(objective, previous - 1e-9) << iteration;
    }
    if (iteration == 0) first = objective;
    previous = objective;
    update(model, worker.take_statistics(), options);
    validate(model);
  }
  EXPECT_GT(previous, first);
}

TEST(Update, NeverLowersTheObjective) {
  Random random(2);
  for (int trial = 0; trial < 48; ++trial) {
    SCOPED_TRACE(trial);
    const auto type = static_cast<CovarianceType>(trial % 4);
    const Index k = 2 + random.below(3), d = 1 + random.below(7), count = type == tied ? 1 : k;
    auto data = testing::blobs<double>(60, d, 3, 3, random);
    for (double& value : data.values())
      value = trial % 3 == 0 && random.uniform() < 0.2 ? NAN : value;
    GaussianUpdate options{.means = trial % 5 != 0, .min_variance = std::vector<double>(d, 0.4)};
    if (trial >= 24) {
      const GaussianEmission prior = random_gaussian(type, k, d, count, random);
      options.mean_prior = prior.means;
      options.mean_weight.assign(k, 0.7);
      options.scatter_prior = prior.covariances;
      options.covariance_weight = type == diag ? prior.covariances : Matrix<double>(count, 1, 2.5);
    }
    expect_ascent(random_gaussian(type, k, d, count, random), data, options);

    for (double& value : data.values()) value = std::fmod(std::floor(std::abs(value)), 4);
    const Matrix<double> prior(k, d, trial / 24.0);
    PoissonEmission poisson{Matrix<double>(k, d)};
    for (double& rate : poisson.rates.values()) rate = 0.1 + random.uniform();
    expect_ascent(poisson, data, PoissonUpdate{true, prior, prior});

    CategoricalEmission categorical{std::vector(d, Matrix<double>(k, 4, 0.25))};
    CategoricalStatistics noise = empty_statistics(categorical);
    for (auto& column : noise.counts)
      std::ranges::generate(column.values(), [&] { return random.uniform(); });
    update(categorical, noise);
    expect_ascent(categorical, data,
                  CategoricalUpdate{true, std::vector(d, Matrix<double>(k, 4, trial / 24.0))});
  }
}

TEST(Update, KeepsWhatTheDataSaysNothingAboutAndFloorsTheRest) {
  GaussianEmission model{full, Matrix<double>(2, 2, 9.0),
                         Matrix<double>(2, 4, {1, 0, 0, 1, 3, 0, 0, 3})};
  GaussianStatistics statistics = empty_statistics(model);
  statistics.weights[0] = 1;
  std::fill_n(statistics.scatters.row(0), 4, 2.0);
  const Repairs repairs = update(model, statistics, {.min_variance = {1, 1}});
  EXPECT_EQ(repairs.starved, 1);
  EXPECT_EQ(repairs.floored, 1);
  expect_near(model.means.values(), std::vector{0., 0., 9., 9.}, 0);
  expect_near(model.covariances.values(), std::vector{2.5, 1.5, 1.5, 2.5, 3., 0., 0., 3.}, 1e-14);
}

template <class Emission>
std::vector<double> log_densities_of(const Emission& model, const Matrix<double>& data) {
  const auto prepared = prepare(model, kSerial);
  Matrix<double> table(1, table_width(data.rows()));
  typename decltype(prepared)::Worker(prepared).log_densities(data, table.span());
  return {table.data(), table.data() + data.rows()};
}

TEST(Discrete, DensitiesHandleZerosAndMissingValues) {
  testing::on_every_instruction_set([] {
    const Matrix<double> rows(5, 2, {2, 0, NAN, 0, NAN, NAN, 2000, NAN, 1, 1});
    auto densities = log_densities_of(PoissonEmission{Matrix<double>(1, 2, {3, 0})}, rows);
    EXPECT_EQ(densities.back(), -HUGE_VAL);
    densities.pop_back();
    expect_near(densities,
                std::vector{std::log(4.5) - 3, 0., 0., 2000 * std::log(3) - 3 - std::lgamma(2001)},
                1e-11);

    const CategoricalEmission symbols{
        {Matrix<double>(1, 3, {0.5, 0.3, 0.2}), Matrix<double>(1, 2, {1, 0})}};
    densities = log_densities_of(symbols, Matrix<double>(4, 2, {2, 0, 1, NAN, NAN, NAN, 1, 1}));
    EXPECT_EQ(densities, (std::vector{std::log(0.2), std::log(0.3), 0., -HUGE_VAL}));
  });
}

TEST(Discrete, PoissonDrawsFollowTheDistribution) {
  Random random(3);
  const std::vector<Label> components(100'000);
  for (const double rate : {0.3, 9.0, 10.0, 250.0}) {
    const auto draws = sample(PoissonEmission{Matrix<double>(1, 1, rate)}, components, random);
    for (int count = 0; count < 400; ++count) {
      const double expected =
          draws.size() * std::exp(count * std::log(rate) - rate - std::lgamma(count + 1));
      ASSERT_NEAR(std::ranges::count(draws.values(), count), expected,
                  2 + 4.5 * std::sqrt(expected));
    }
  }
}

TEST(Discrete, PoissonDrawsKeepTheirVarianceAtHugeRates) {
  Random random(7);
  const std::vector<Label> components(20'000);
  for (const double rate : {1e4, 1e15}) {
    const auto draws = sample(PoissonEmission{Matrix<double>(1, 1, rate)}, components, random);
    double squares = 0;
    for (const double draw : draws.values()) squares += (draw - rate) * (draw - rate);
    EXPECT_NEAR(squares / draws.size() / rate, 1, 0.045);
  }
}

template <class T>
void check_softmax(double reach, double tolerance) {
  constexpr Index n = 4096;
  Matrix<T> table(2, n), log_sums(1, n);
  for (Index i = 0; i < n; ++i) table(1, i) = static_cast<T>(-reach * std::pow(i / double{n}, 3));
  table(1, 1) = table(0, 2) = table(1, 2) = -HUGE_VALF;
  table(1, 3) = NAN;
  const Matrix<T> logs = table;
  const T zeros[2] = {};
  kernels::softmax<T>(table.span(), n, zeros, nullptr, log_sums.data());
  EXPECT_EQ(table(1, 1), 0);
  EXPECT_EQ(table(0, 2), 0);
  EXPECT_EQ(log_sums(0, 2), -HUGE_VALF);
  EXPECT_TRUE(std::isnan(log_sums(0, 3)));
  for (Index i = 4; i < n; ++i) {
    const double term = std::exp(static_cast<double>(logs(1, i)));
    ASSERT_NEAR(table(1, i) / (term / (1 + term)), 1, tolerance);
    ASSERT_NEAR(log_sums(0, i), std::log1p(term), tolerance);
  }
}

TEST(Softmax, IsAccurateOverTheWholeRange) {
  testing::on_every_instruction_set([] {
    check_softmax<double>(707, 1e-15);
    check_softmax<float>(86, 4e-7);
  });
}

TEST(Columns, TheSpreadIgnoresADistantGroup) {
  Random random(4);
  auto data = testing::blobs<double>(1000, 3, 1, 0, random);
  for (Index i = 0; i < data.rows(); ++i) {
    data(i, 0) += i < 500 ? 0 : 2e6;
    data(i, 1) = i % 3 == 0 ? NAN : 0.1;
  }
  const ColumnSummary columns = summarize_columns(data, {}, kSerial);
  EXPECT_TRUE(columns.has_missing);
  EXPECT_NEAR(columns.variances[0], 1e12, 1e6);
  EXPECT_LT(columns.spreads[0], 100);
  EXPECT_EQ(columns.means[1], 0.1);
  EXPECT_EQ(columns.variances[1], 0);
  EXPECT_GT(columns.spreads[1], 0);
  data(7, 2) = HUGE_VAL;
  EXPECT_TRUE(testing::fails_with("infinity at row 7, column 2",
                                  [&] { summarize_columns(data, {}, kSerial); }));
}

}  // namespace
}  // namespace covey
