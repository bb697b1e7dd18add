#include "hmm/reference.h"

namespace covey::testing {
namespace {

struct Problem {
  HmmModel model;
  Matrix<double> rows;
  std::vector<Index> lengths{};
  std::vector<Label> known{};

  Sequences sequences() const { return {rows, lengths, {}, known}; }

  /// Written out for the kinds that these tests use.
  Matrix<double> densities() const {
    Matrix<double> table(rows.rows(), model.n_states());
    const auto* symbols = std::get_if<CategoricalEmission>(&model.emission);
    const auto* gaussian = std::get_if<GaussianEmission>(&model.emission);
    for (Index t = 0; t < table.rows(); ++t) {
      for (Index j = 0; j < table.cols(); ++j) {
        const double x = rows(t, symbols || gaussian ? 0 : j);
        table(t, j) = std::isnan(x) ? 0
                      : symbols     ? std::log(symbols->probabilities[0](j, static_cast<Index>(x)))
                      : gaussian
                          ? -std::pow(x - gaussian->means(j, 0), 2) / 2 - std::log(2 * M_PI) / 2
                          : x;
        if (!known.empty() && known[t] >= 0 && known[t] != j) table(t, j) = -HUGE_VAL;
      }
    }
    return table;
  }
};

GaussianEmission unit_gaussians(Index k, double spacing) {
  Matrix<double> means(k, 1);
  for (Index j = 0; j < k; ++j) means(j, 0) = spacing * j;
  return {CovarianceType::diag, means, Matrix<double>(k, 1, 1.0)};
}

/// Checks every pass against `solve` on each sequence, for each instruction set.
void expect_right(const Problem& problem, Truth (*solve)(const MarkovChain&, MatrixView<double>)) {
  const HmmModel& model = problem.model;
  const Index n = problem.rows.rows(), k = model.n_states();
  const Matrix<double> densities = problem.densities();
  std::vector<double> totals, best, posteriors, filtered, arcs(k * k), starts(k);
  std::vector<Index> firsts{0};
  for (const Index length : problem.lengths.empty() ? std::vector{n} : problem.lengths) {
    firsts.push_back(firsts.back() + length);
    const Truth truth = solve(model.chain, densities.view().slice(firsts.end()[-2], firsts.back()));
    totals.push_back(static_cast<double>(truth.log_likelihood));
    best.push_back(truth.best_scores.empty() ? -HUGE_VAL
                                             : static_cast<double>(truth.best_scores[0]));
    posteriors.insert(posteriors.end(), truth.posteriors.row(0), truth.posteriors.row(length));
    filtered.insert(filtered.end(), truth.filtered.values().begin(), truth.filtered.values().end());
    for (Index i = 0; i < k * k; ++i) arcs[i] += truth.arcs.data()[i];
    for (Index j = 0; j < k; ++j) starts[j] += truth.posteriors(0, j);
  }
  const Sequences data = problem.sequences();
  on_every_instruction_set([&] {
    Matrix<double> table(n, k);
    if (std::ranges::min(totals) == -HUGE_VAL) {
      EXPECT_EQ(log_likelihood(model, data), -HUGE_VAL);
      EXPECT_TRUE(fails_with("is impossible", [&] { decode(model, data); }));
      EXPECT_TRUE(fails_with("is impossible", [&] { collect(model, data); }));
      return;
    }
    expect_close(log_likelihoods(model, data), totals, 1e-12, "score ");
    expect_close(smooth(model, data, table.span()), totals, 1e-12, "smoothed score ");
    expect_close(table.values(), posteriors, 1e-8, "posterior ");
    if (!filtered.empty()) {
      filter(model, data, table.span());
      expect_close(table.values(), filtered, 1e-8, "filtered ");
    }
    const HmmStatistics counts = collect(model, data).statistics;
    expect_close(counts.starts, starts, 1e-8, "start count ");
    expect_close(model.chain.transitions.dense(counts.arcs).values(), arcs, 1e-8, "arc count ");
    if (const auto* symbols = std::get_if<CategoricalStatistics>(&counts.emission)) {
      Matrix<double> expected(k, symbols->counts[0].cols());
      for (Index i = 0; i < n * k; ++i) {
        const double symbol = problem.rows(i / k, 0);
        if (!std::isnan(symbol)) expected(i % k, static_cast<Index>(symbol)) += posteriors[i];
      }
      expect_close(symbols->counts[0].values(), expected.values(), 1e-8, "symbol count ");
    } else if (const auto* moments = std::get_if<GaussianStatistics>(&counts.emission)) {
      std::vector<double> expected(k), sums(k);
      for (Index i = 0; i < n * k; ++i) {
        const double x = problem.rows(i / k, 0);
        if (!std::isnan(x)) expected[i % k] += posteriors[i] * x;
      }
      for (Index j = 0; j < k; ++j) sums[j] = moments->weights[j] * moments->means(j, 0);
      expect_close(sums, expected, 1e-6, "weighted sum ");
    }
    const Decoding decoding = decode(model, data);
    expect_close(decoding.log_probabilities, best, 1e-12, "best score ");
    std::vector<double> replayed;
    replayed.reserve(best.size());
    for (std::size_t s = 0; s < best.size(); ++s) {
      replayed.push_back(static_cast<double>(
          path_score(model.chain, densities.view().slice(firsts[s], firsts[s + 1]),
                     &decoding.states[firsts[s]])));
    }
    expect_close(replayed, best, 1e-12, "path's score ");
  });
}

/// Sequences drawn from the model. A share `noise` of the rows is copied from elsewhere.
Problem drawn(HmmModel model, std::vector<Index> lengths, double noise, Random& random) {
  std::vector<double> values;
  for (const Index length : lengths) {
    const Matrix<double> rows = sample(model, length, random).observations;
    values.insert(values.end(), rows.values().begin(), rows.values().end());
  }
  for (double& value : values) {
    if (random.uniform() < noise) value = values[random.below(std::ssize(values))];
  }
  for (double& value : values) value = random.below(20) == 0 ? NAN : value;
  return {std::move(model), column(std::move(values)), std::move(lengths)};
}

Problem tiny_problem(Random& random) {
  const Index k = 1 + random.below(4);
  const double zeros = random.below(2) * 0.4;
  const double decades = random.below(2) ? 2 : 280;
  HmmModel model{random_chain(k, zeros, decades, random),
                 unit_gaussians(k, random.below(2) ? 1 : 40)};
  const Index kind = random.below(3);
  if (kind == 0) model.emission = CategoricalEmission{{random_rows(k, 3, zeros, decades, random)}};
  Problem problem = drawn(model, {1 + random.below(6), 1 + random.below(5)}, 0.5, random);
  if (kind == 1) {
    problem.model.emission = TabulatedEmission{k};
    problem.rows = Matrix<double>(problem.rows.rows(), k);
    for (double& x : problem.rows.values()) x = random.below(9) ? 500 * random.normal() : -HUGE_VAL;
  }
  if (random.below(4) == 0) {
    problem.model.chain.end.assign(k, 0);
    problem.model.chain.end[random.below(k)] = 1;
  }
  for (Index t = 0, partly = random.below(4) == 0; partly && t < problem.rows.rows(); ++t) {
    problem.known.push_back(random.below(4) ? -1 : static_cast<Label>(random.below(k)));
  }
  return problem;
}

TEST(Recursions, MatchEnumerationOnTinyModels) {
  for (int seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    expect_right(tiny_problem(random), enumerate);
  }
}

TEST(Recursions, BestPathsMatchEnumeration) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    Problem problem = tiny_problem(random);
    const Index length = problem.lengths[0];
    problem.rows = Matrix<double>(problem.rows.view().slice(0, length));
    problem.lengths.clear();
    if (!problem.known.empty()) problem.known.resize(length);
    const Truth truth = enumerate(problem.model.chain, problem.densities());
    const auto search = [&] { return best_paths(problem.model, problem.sequences(), 20); };
    if (truth.best_scores.empty()) {
      EXPECT_TRUE(fails_with("is impossible", search));
      continue;
    }
    const std::vector<ScoredPath> paths = search();
    ASSERT_EQ(paths.size(), std::min<std::size_t>(20, truth.best_scores.size()));
    for (std::size_t i = 0; i < paths.size(); ++i) {
      EXPECT_NEAR(paths[i].log_probability, truth.best_scores[i], 1e-8);
      EXPECT_NEAR(path_score(problem.model.chain, problem.densities(), paths[i].states),
                  truth.best_scores[i], 1e-8);
      for (std::size_t j = 0; j < i; ++j) EXPECT_NE(paths[i].states, paths[j].states);
    }
  }
}

TEST(Recursions, EveryLayoutMatchesTheReference) {
  Random random(1);
  for (const Index k : {5, 9, 17, 30, 61}) {
    for (const MarkovChain& chain :
         {random_chain(k, 0, 3, random), random_chain(k, 0.5, 100, random),
          random_chain(k, 1 - 1.0 / k, 2, random), make_chain(k, Topology::banded(2)),
          make_chain(k, Topology::left_to_right(2))}) {
      SCOPED_TRACE(std::to_string(k) +
                   " states, arcs: " + std::to_string(chain.transitions.n_arcs()));
      std::vector<Index> lengths(k > 20 ? 5 : 11);
      for (Index& length : lengths) length = 1 + random.below(k > 20 ? 20 : 50);
      for (const double spacing : {0.5, 12.0}) {
        expect_right(drawn({chain, unit_gaussians(k, spacing)}, lengths, 0.1, random), recurse);
      }
      const CategoricalEmission symbols{{random_rows(k, k == 9 ? 3000 : 6, 0.5, 2, random)}};
      expect_right(drawn({chain, symbols}, lengths, 0, random), recurse);
    }
  }
}

TEST(Recursions, LongSequencesMatchTheReference) {
  Random random(2);
  const MarkovChain cycle{{0.5, 0.3, 0.2}, Matrix<double>(3, 3, {0, 1, 0, 0, 0, 1, 1, 0, 0})};
  MarkovChain with_end = make_chain(3, Topology::left_to_right(), 0.999);
  with_end.end = {0, 0, 1};
  // Chains that forget at once, slowly and never, and one that takes the sparse kernels.
  for (const MarkovChain& chain :
       {random_chain(3, 0, 1, random), make_chain(2, {}, 0.9999), cycle, with_end,
        random_chain(4, 0.4, 200, random), make_chain(18, Topology::banded(), 0.9)}) {
    const Index k = chain.n_states();
    SCOPED_TRACE(std::to_string(k) +
                 " states, arcs: " + std::to_string(chain.transitions.n_arcs()));
    const std::vector<Index> lengths =
        k > 4 ? std::vector<Index>{4500} : std::vector<Index>{7 * 396 + 1, 30, 9001};
    for (const double spacing : {0.05, 9.0}) {
      expect_right(drawn({chain, unit_gaussians(k, spacing)}, lengths, 0.01, random), recurse);
    }
    const CategoricalEmission symbols{{random_rows(k, 4, 0.2, 0.2, random)}};
    expect_right(drawn({chain, symbols}, lengths, 0, random), recurse);
  }
}

TEST(Recursions, WordsOfSymbolsMatchTheReference) {
  Random random(5);
  // Long enough for words of four, and of two.
  for (const auto& [k, n_symbols] : {std::pair<Index, Index>{2, 3}, {3, 9}}) {
    for (const double decades : {1.0, 200.0}) {
      const HmmModel model{random_chain(k, 0, decades, random),
                           CategoricalEmission{{random_rows(k, n_symbols, 0, decades, random)}}};
      expect_right(drawn(model, {17'000, 4999}, 0.02, random), recurse);
    }
  }
}

// Each pass alone loses the state that wins overall, so the two agree with each other, wrongly.
TEST(Recursions, AStateThatBothPassesLoseIsKept) {
  for (const Index run : {400, 3000}) {
    std::vector<double> symbols(5 * run, 0);
    std::fill_n(symbols.begin() + run, 3 * run, 1);
    const MarkovChain chain{{0.5, 0.5}, Matrix<double>(2, 2, {1, 1e-320, 1e-320, 1})};
    const CategoricalEmission emission{{Matrix<double>(2, 2, {0.9, 0.1, 0.1, 0.9})}};
    expect_right({{make_chain(2, {0, 0}), emission}, column(symbols)}, recurse);
    expect_right({{chain, emission}, column(symbols)}, recurse);
  }
}

TEST(Recursions, TheThreadCountChangesNoBit) {
  Random random(3);
  std::vector<Index> lengths{60'000, 5000};
  for (int i = 0; i < 300; ++i) lengths.push_back(1 + random.below(200));
  for (const HmmEmission& emission :
       {HmmEmission(unit_gaussians(5, 0.3)),
        HmmEmission(CategoricalEmission{{random_rows(5, 4, 0, 0.3, random)}})}) {
    const Problem problem = drawn({make_chain(5, {}, 0.999), emission}, lengths, 0, random);
    const auto run = [&](int threads) {
      HmmModel model = problem.model;
      const Decoding decoding = decode(model, problem.sequences(), Decoder::viterbi, {threads});
      for (const Training training : {Training::baum_welch, Training::viterbi}) {
        update(model, collect(model, problem.sequences(), training, {}, {threads}).statistics);
      }
      return std::tuple(decoding.states, log_likelihoods(model, problem.sequences(), {threads}));
    };
    const auto alone = run(1);
    EXPECT_TRUE(run(2) == alone);
    EXPECT_TRUE(run(5) == alone);
  }
}

TEST(Recursions, TheOnlineFilterFollowsTheReference) {
  Random random(4);
  for (const MarkovChain& chain : {random_chain(4, 0.2, 2, random), make_chain(4, {0, 1}, 0.99)}) {
    const Problem problem = drawn({chain, unit_gaussians(4, 20)}, {1200}, 0.05, random);
    const Truth truth = recurse(chain, problem.densities());
    HmmFilter online(problem.model);
    for (Index begin = 0, size = 1; begin < 1200; begin += size, size += begin > 100 ? 500 : 0) {
      const Index end = std::min<Index>(begin + size, 1200);
      expect_close(online.update({problem.rows.view().slice(begin, end)}).values(),
                   {truth.filtered.row(begin), truth.filtered.row(end)}, 1e-9, "filtered ");
    }
    EXPECT_NEAR(online.log_likelihood(), truth.log_likelihood, 1e-7);
    expect_close(online.forecast(3).states.values(),
                 forecast(problem.model, {problem.rows}, 3).states.values(), 1e-9, "forecast ");
  }
}

}  // namespace
}  // namespace covey::testing
