#include <filesystem>
#include <fstream>

#include "covey/file_parts.h"
#include "covey/parts_fit.h"
#include "io/scratch.h"
#include "parts/fields.h"
#include "support/testing.h"

namespace covey {
namespace {

using parts::to_bytes;
using testing::blobs;
using testing::fails_with;

void expect_close(std::span<const double> found, std::span<const double> wanted) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_NEAR(found[i], wanted[i], 1e-9 * (1 + std::abs(wanted[i]))) << "at " << i;
  }
}

/// Parts with caches, as a cluster has them.
class CachedParts : public Parts {
 public:
  CachedParts(const Part& whole, Index part_values)
      : parts_(whole, part_values), caches_(parts_.places().size()) {}

  std::string run(const std::string& task, const Execution& execution) override {
    std::vector<std::string> results(caches_.size());
    for (Index p = 0; p < std::ssize(caches_); ++p) {
      results[p] = run_task(task, parts_.read(p), p, &caches_[p], execution);
    }
    return add_results(results);
  }

 private:
  ArrayParts parts_;
  std::vector<PartCache> caches_;
};

TEST(KMeansInParts, TakesTheIterationsThatItTakesInMemory) {
  testing::on_every_instruction_set([] {
    for (int trial = 0; trial < 16; ++trial) {
      SCOPED_TRACE(trial);
      Random random(trial);
      const Index d = 1 + random.below(20), k = 2 + random.below(30), n = 300 + random.below(2000);
      Matrix<double> rows = blobs<double>(n, d, 5, 2, random);
      const bool cosine = trial % 4 == 3 && d > 1;
      for (double& value : rows.values()) value += trial % 4 == 2 ? 1e4 : 0;
      std::vector<double> weights(trial % 2 == 0 ? 0 : n);
      for (double& weight : weights) weight = static_cast<double>(random.below(3));
      KMeansOptions options{.n_clusters = k,
                            .metric = cosine ? KMeansMetric::cosine : KMeansMetric::euclidean,
                            .initial_centers = Matrix<double>(rows.view().slice(0, k)),
                            .max_iter = trial % 3 == 0 ? 4 : 300,
                            .tol = trial % 5 == 0 ? 1e-4 : 0};
      // Equal centres leave clusters empty.
      std::copy_n(rows.row(0), d, options.initial_centers->row(k - 1));
      const KMeansFit wanted = fit_kmeans(rows, options, weights);
      ASSERT_GT(wanted.summary.relocations, 0);

      const Part whole{.observations = rows, .weights = weights};
      ArrayParts plain(whole, 100 + random.below(3000));
      CachedParts cached(whole, 4000);
      for (Parts* data : std::initializer_list<Parts*>{&plain, &cached}) {
        const KMeansFit found = fit_kmeans(*data, options);
        expect_close(found.model.centers.values(), wanted.model.centers.values());
        expect_close(found.summary.objective_history, wanted.summary.objective_history);
        expect_close({&found.sse, 1}, {&wanted.sse, 1});
        EXPECT_EQ(found.summary.converged(), wanted.summary.converged());
        EXPECT_EQ(found.summary.relocations, wanted.summary.relocations);
      }
    }
  });
}

TEST(KMeansInParts, FindsAFewDistantRowsThatAnEvenSampleLacks) {
  Random random(0);
  Matrix<double> rows = blobs<double>(100'000, 2, 1, 0, random);
  for (const Index row : {17, 50'000, 99'999}) rows(row, 0) = 1000;
  ArrayParts data({rows}, 80'000);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const auto centers =
        fit_kmeans(data, {.n_clusters = 2, .seed = seed}, {.sample_rows = 300}).model.centers;
    EXPECT_EQ(std::max(centers(0, 0), centers(1, 0)), 1000);
    const MixtureFit mixture =
        fit_mixture(data, {.n_components = 2, .seed = seed}, {.sample_rows = 300});
    EXPECT_NEAR(mixture.model.weights[1], 3e-5, 1e-9);
  }
}

/// Each fits one family with its defaults, and gives all of the result as bytes.
using AnyFit = std::string (*)(Parts&, const PartsOptions&, const Execution&);

std::string fit_clusters(Parts& data, const PartsOptions& parts, const Execution& execution) {
  const KMeansFit fit = fit_kmeans(data, {.n_clusters = 9, .tol = 0}, parts, execution);
  return to_bytes(fit.model) + to_bytes(fit.sse) + to_bytes(fit.summary.objective_history);
}

std::string fit_components(Parts& data, const PartsOptions& parts, const Execution& execution) {
  const MixtureFit fit = fit_mixture(data, {.n_components = 3, .max_iter = 9}, parts, execution);
  return to_bytes(fit.model) + to_bytes(fit.summary.objective_history);
}

std::string fit_states(Parts& data, const PartsOptions& parts, const Execution& execution) {
  const HmmFit fit = fit_hmm({.emission = GaussianEmission()}, data,
                             {.n_states = 3, .max_iter = 9, .effort = 0}, parts, execution);
  return to_bytes(fit.model) + to_bytes(fit.average) + to_bytes(fit.summary.objective_history);
}

/// Passes tasks on, until it is interrupted.
class Interrupting : public Parts {
 public:
  Interrupting(Parts& parts, Index passes) : parts_(parts), left_(passes) {}

  std::string run(const std::string& task, const Execution& execution) override {
    if (left_-- == 0) throw Interrupted();
    return parts_.run(task, execution);
  }

 private:
  Parts& parts_;
  Index left_;
};

TEST(FitsInParts, GiveTheSameBitsOnAnyThreadsAndWhereverTheyAreResumed) {
  Random random(1);
  const Matrix<double> rows = blobs<double>(6000, 3, 4, 1.5, random);
  const std::vector<Index> lengths(60, 100);
  for (const AnyFit fit : {fit_clusters, fit_components, fit_states}) {
    ArrayParts data({rows, fit == fit_states ? lengths : std::span<const Index>()}, 4000);
    const std::string wanted = fit(data, {.sample_rows = 500}, {1});
    for (const int threads : {2, 5}) EXPECT_EQ(fit(data, {.sample_rows = 500}, {threads}), wanted);

    const testing::Scratch folder;
    Index resumed = 0;
    for (Index passes = 0; passes < 12; ++passes) {
      const PartsOptions parts{folder.path(std::to_string(passes)), 500};
      Interrupting cut_short(data, passes);
      try {
        fit(cut_short, parts, {});
      } catch (const Interrupted&) {
        resumed += std::filesystem::exists(parts.checkpoint);
      }
      EXPECT_EQ(fit(data, parts, {}), wanted) << passes;
      EXPECT_EQ(fit(data, parts, {}), wanted) << "once it has ended, " << passes;
    }
    EXPECT_GE(resumed, 3);
  }
}

TEST(FitsInParts, KeepTheirLatestModelWhenInterrupted) {
  Random random(2);
  const Matrix<double> rows = blobs<double>(3000, 2, 1, 0, random);
  KMeansOptions options{.initial_centers = Matrix<double>(rows.view().slice(0, 8)), .tol = 0};
  ArrayParts data({rows}, 4000);
  Interrupting cut_short(data, 5);  // after a count, a sample and three iterations
  try {
    fit_kmeans(cut_short, options);
    FAIL();
  } catch (const InterruptedFit<KMeansModel>& interrupt) {
    options.max_iter = 3;
    EXPECT_EQ(interrupt.model.centers, fit_kmeans(data, options).model.centers);
  }
}

TEST(Checkpoints, OfAnythingElseAreRefusedAndLeftAlone) {
  Random random(3);
  Matrix<double> rows = blobs<double>(200, 2, 3, 5, random);
  ArrayParts data({rows});
  const testing::Scratch folder;
  const PartsOptions parts{folder.path("fit.checkpoint")};
  const auto refused = [&](const std::string& reason, Index k) {
    const std::string before = InputFile(parts.checkpoint).head(1 << 20);
    EXPECT_TRUE(fails_with(reason, [&] { fit_kmeans(data, {.n_clusters = k}, parts); }));
    EXPECT_EQ(InputFile(parts.checkpoint).head(1 << 20), before);
  };
  fit_kmeans(data, {.n_clusters = 3}, parts);
  refused("other options", 4);
  rows(7, 0) += 1;
  refused("other data", 3);
  std::ofstream(parts.checkpoint, std::ios::app) << "!";
  refused("is damaged", 3);
  std::ofstream(parts.checkpoint) << "x,y\n1,2\n";
  refused("not a checkpoint", 3);
}

TEST(ArrayParts, NameABadRowByItsPlaceInTheWhole) {
  Random random(4);
  Matrix<double> rows = blobs<double>(5000, 2, 3, 5, random);
  rows(4321, 1) = HUGE_VAL;
  const std::vector<Index> lengths(50, 100);
  for (const Index sample : {200, 10'000}) {
    for (const AnyFit fit : {fit_clusters, fit_components, fit_states}) {
      ArrayParts data({rows, fit == fit_states ? lengths : std::span<const Index>()}, 4000);
      EXPECT_TRUE(fails_with("row 4321, column 1", [&] { fit(data, {"", sample}, {}); }));
    }
  }
  ArrayParts cut_anywhere({rows}, 4000);
  EXPECT_TRUE(fails_with("whole sequences", [&] { fit_states(cut_anywhere, {}, {}); }));
}

TEST(FileParts, ReadATableAsAWholeWhereverItIsCut) {
  std::string text = "Survey 3\r\nx;name;y\r\n";
  std::vector<Index> lengths{0};
  for (int row = 0; row < 4000; ++row) {
    if (row % 7 == 3) {
      text += "\r\n";
      lengths.push_back(0);
    }
    text +=
        std::to_string(row % 97) + ",5;\"two\r\nlines\";" + std::to_string(row % 13) + ",25\r\n";
    ++lengths.back();
  }
  const testing::Scratch folder;
  const std::string path = folder.path("a.csv");
  std::ofstream(path) << text << "Total;;99,5\r\n";
  for (Index part_values = 300; part_values < 340; part_values += 3) {
    const FileParts data(
        {path}, {.sequences = true, .split_at_blank_lines = true, .part_values = part_values});
    EXPECT_EQ(data.columns(), (std::vector<std::string>{"x", "y"}));
    std::vector<Index> found;
    Index row = 0;
    data.for_each([&](const Part& part) {
      found.insert(found.end(), part.lengths.begin(), part.lengths.end());
      part.observations.visit([&](auto values) {
        for (Index i = 0; i < values.rows(); ++i, ++row) {
          ASSERT_EQ(values(i, 0), row % 97 + 0.5);
          ASSERT_EQ(values(i, 1), row % 13 + 0.25);
        }
      });
    });
    EXPECT_EQ(found, lengths);
  }
  std::ofstream(path) << text << "1,5;a;oops\r\n";
  const Index line = std::ranges::count(text, '\n') + 1;
  EXPECT_TRUE(fails_with("row " + std::to_string(line) + ", column 'y'",
                         [&] { FileParts({path}, {.part_values = 300}); }));
}

}  // namespace
}  // namespace covey
