#include <algorithm>
#include <limits>

#include "covey/hierarchy.h"
#include "support/distances.h"
#include "support/testing.h"

namespace covey {
namespace {

using testing::fails_with;
using testing::lattice_rows;
using testing::naive_distances;

constexpr Linkage kAllLinkages[] = {Linkage::single,   Linkage::complete, Linkage::average,
                                    Linkage::weighted, Linkage::ward,     Linkage::centroid,
                                    Linkage::median};

/// The textbook distance from cluster x to the union of a and b.
double merged_distance(Linkage linkage, double ax, double bx, double ab, double a, double b,
                       double x) {
  const auto root = [](double value) { return std::sqrt(std::max(value, 0.0)); };
  switch (linkage) {
    case Linkage::single:
      return std::min(ax, bx);
    case Linkage::complete:
      return std::max(ax, bx);
    case Linkage::average:
      return (a * ax + b * bx) / (a + b);
    case Linkage::weighted:
      return (ax + bx) / 2;
    case Linkage::ward:
      return root(((a + x) * ax * ax + (b + x) * bx * bx - x * ab * ab) / (a + b + x));
    case Linkage::centroid:
      return root((a * ax * ax + b * bx * bx - a * b * ab * ab / (a + b)) / (a + b));
    case Linkage::median:
      return root(ax * ax / 2 + bx * bx / 2 - ab * ab / 4);
  }
  return 0;
}

/// Makes the tree's merges on the full matrix, and checks that each was of a closest pair: no pair
/// may have been nearer than a merge that was made while both of its clusters existed.
::testing::AssertionResult replays(const Dendrogram& tree, Matrix<double> gaps, Linkage linkage) {
  const Index n = gaps.rows();
  if (tree.n_leaves() != n) return ::testing::AssertionFailure() << "wrong number of merges";
  check_dendrogram(tree);
  std::vector<Index> slots(n);
  std::iota(slots.begin(), slots.end(), 0);
  std::vector<Index> live = slots;
  std::vector<double> sizes(n, 1);
  std::vector<double> tallest_since_birth(n, 0);
  for (const Merge& merge : tree.merges) {
    const Index a = slots[merge.left];
    const Index b = slots[merge.right];
    const double tolerance = 1e-10 * (1 + merge.height);
    if (!(std::abs(merge.height - gaps(a, b)) <= tolerance)) {
      return ::testing::AssertionFailure() << "node " << slots.size() << " joins a pair at "
                                           << gaps(a, b) << " with height " << merge.height;
    }
    for (const Index x : live)
      tallest_since_birth[x] = std::max(tallest_since_birth[x], merge.height);
    for (const Index part : {a, b}) {
      for (const Index x : live) {
        const double passed_over_for = std::min(tallest_since_birth[part], tallest_since_birth[x]);
        if (x == part || gaps(part, x) >= passed_over_for - 1e-10 * (1 + passed_over_for)) continue;
        return ::testing::AssertionFailure()
               << "a pair at " << gaps(part, x) << " waited for a merge at " << passed_over_for;
      }
    }
    std::erase(live, b);
    for (const Index x : live) {
      if (x == a) continue;
      gaps(a, x) = gaps(x, a) = merged_distance(linkage, gaps(a, x), gaps(b, x), gaps(a, b),
                                                sizes[a], sizes[b], sizes[x]);
    }
    tallest_since_birth[a] = 0;
    sizes[a] += sizes[b];
    slots.push_back(a);
  }
  return ::testing::AssertionSuccess();
}

Matrix<double> column(Index rows, double (*value_at)(double)) {
  Matrix<double> data(rows, 1);
  for (Index i = 0; i < rows; ++i) data(i, 0) = value_at(static_cast<double>(i));
  return data;
}

std::vector<Matrix<double>> awkward_inputs() {
  Random random(1);
  Matrix<double> one_hot(70, 70);
  for (Index i = 0; i < 70; ++i) one_hot(i, i) = 1;
  return {lattice_rows(9, 2, 3, random),
          lattice_rows(560, 2, 60, random),
          lattice_rows(300, 24, 2, random),
          testing::blobs<double>(200, 2, 6, 20, random),
          one_hot,
          column(1, [](double) { return 1.0; }),
          column(40, [](double) { return 1.0; }),
          column(150, [](double i) { return i; }),
          column(150, [](double i) { return i * i; })};  // one mutual pair at a time
}

TEST(Linkage, EveryMergeIsOfAClosestPair) {
  for (const Matrix<double>& data : awkward_inputs()) {
    const Matrix<double> gaps = naive_distances(Distance::euclidean, data, data);
    for (const Linkage method : kAllLinkages) {
      SCOPED_TRACE(::testing::Message() << data.rows() << " x " << data.cols() << ", linkage "
                                        << static_cast<int>(method));
      std::optional<Dendrogram> replayed;
      testing::on_every_instruction_set([&] {
        for (const Dendrogram& tree : {linkage(data, {method}).tree,
                                       linkage(PairwiseDistances(gaps.view()), {method}).tree}) {
          if (tree == replayed) continue;
          EXPECT_TRUE(replays(tree, gaps, method));
          replayed = tree;
        }
      });
    }
  }
}

TEST(Linkage, EveryMergeIsOfAClosestPairUnderEveryDistance) {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Index rows = trial < 2 ? 290 : 2 + random.below(90);
    const Index cols = trial == 0 ? 30 : 2 + random.below(5);
    const Matrix<double> data = lattice_rows(rows, cols, 2 + random.below(8), random);
    for (const Distance distance : testing::kAllDistances) {
      const Matrix<double> gaps = naive_distances(distance, data, data);
      const std::size_t count = distance == Distance::euclidean ? 7 : 4;
      for (const Linkage method : std::span(kAllLinkages, count)) {
        EXPECT_TRUE(replays(linkage(data, {method, distance}).tree, gaps, method)) << trial;
      }
    }
  }
}

// Too many rows for one pair at a time on a triangle of all distances.
TEST(Linkage, SearchesAndRoundsMergeClosestPairs) {
  Random random(9);
  const Matrix<double> wide = lattice_rows(1050, 24, 2, random);
  const Matrix<double> gaps = naive_distances(Distance::euclidean, wide, wide);
  for (const Linkage method : {Linkage::single, Linkage::ward, Linkage::centroid}) {
    std::optional<Dendrogram> replayed;
    testing::on_every_instruction_set([&] {
      const LinkageFit fit = linkage(wide, {method});
      EXPECT_TRUE(fit.summary.method.ends_with("by scans"));
      if (fit.tree == replayed) return;
      EXPECT_TRUE(replays(fit.tree, gaps, method));
      replayed = fit.tree;
    });
  }
  for (const Linkage method : {Linkage::single, Linkage::ward, Linkage::average}) {
    std::optional<Dendrogram> replayed;
    testing::on_every_instruction_set([&] {
      const Dendrogram tree = linkage(PairwiseDistances(gaps.view()), {method}).tree;
      if (tree == replayed) return;
      EXPECT_TRUE(replays(tree, gaps, method));
      replayed = tree;
    });
  }
  const Matrix<double> chain = column(920, [](double i) { return i * i; });  // rounds stall at once
  const Matrix<double> chain_gaps = naive_distances(Distance::euclidean, chain, chain);
  EXPECT_TRUE(replays(linkage(chain, {Linkage::average}).tree, chain_gaps, Linkage::average));
}

// Too many rows for passes over all the clusters.
TEST(Linkage, DescentsOfATreeMergeClosestPairs) {
  Random random(10);
  const Matrix<double> data = lattice_rows(1700, 2, 120, random);
  const Matrix<double> gaps = naive_distances(Distance::euclidean, data, data);
  for (const Linkage method : {Linkage::single, Linkage::ward, Linkage::median}) {
    std::optional<Dendrogram> replayed;
    testing::on_every_instruction_set([&] {
      const LinkageFit fit = linkage(data, {method});
      EXPECT_TRUE(fit.summary.method.ends_with("in a k-d tree"));
      if (fit.tree == replayed) return;
      EXPECT_TRUE(replays(fit.tree, gaps, method));
      replayed = fit.tree;
    });
  }
}

TEST(Linkage, EarlyMergesFromNeighbourListsAreOfClosestPairs) {
  Random random(8);
  for (const auto& data : {lattice_rows(1400, 3, 24, random), lattice_rows(1300, 20, 2, random)}) {
    const Matrix<double> gaps = naive_distances(Distance::manhattan, data, data);
    for (const Linkage method : {Linkage::complete, Linkage::average, Linkage::weighted}) {
      EXPECT_TRUE(replays(linkage(data, {method, Distance::manhattan}).tree, gaps, method));
    }
  }
}

TEST(Linkage, TiesMakeAShallowTree) {
  for (const Index n : {700, 1500}) {
    const std::vector<double> zeros(n * (n - 1) / 2);
    for (const Linkage method : std::span(kAllLinkages).subspan(1)) {
      std::vector<int> depths(n);
      const Dendrogram tree = linkage(PairwiseDistances(zeros), {method}).tree;
      for (const Merge& merge : tree.merges) {
        depths.push_back(1 + std::max(depths[merge.left], depths[merge.right]));
      }
      EXPECT_LT(depths.back(), 30) << n << " rows, linkage " << static_cast<int>(method);
    }
  }
}

TEST(Linkage, ChoosesScansOnlyWhereBoxesPruneLittle) {
  Random random(3);
  EXPECT_EQ(linkage(testing::blobs<float>(2000, 2, 1, 0, random)).summary.method,
            "mutual pairs in a k-d tree");
  EXPECT_EQ(linkage(lattice_rows(1100, 24, 2, random)).summary.method, "mutual pairs by scans");
}

TEST(Linkage, ThreadsChangeNothing) {
  Random random(4);
  for (const auto& data : {lattice_rows(3000, 3, 25, random), lattice_rows(1500, 50, 2, random)}) {
    for (const Linkage method : kAllLinkages) {
      const Dendrogram expected = linkage(data, {method}, {1}).tree;
      for (const int threads : {2, 5}) {
        EXPECT_TRUE(linkage(data, {method}, {threads}).tree == expected);
      }
    }
  }
}

TEST(Linkage, OffsetsAndUnitsChangeNothing) {
  Random random(5);
  const Matrix<double> data = lattice_rows(200, 3, 1000, random);
  for (const Linkage method : kAllLinkages) {
    const Dendrogram expected = linkage(data, {method}).tree;
    for (const auto& [scale, offset] : {std::pair{1.0, 1e15}, {1e160, 0.0}, {1e-200, 0.0}}) {
      Matrix<double> moved = data;
      for (double& value : moved.values()) value = value * scale + offset;
      const Dendrogram tree = linkage(moved, {method}).tree;
      EXPECT_EQ(cut_by_count(tree, 7), cut_by_count(expected, 7));
      EXPECT_NEAR(tree.merges.back().height / scale / expected.merges.back().height, 1, 1e-12);
    }
  }
}

TEST(Linkage, ACompleteGraphConstrainsNothing) {
  Random random(6);
  const Matrix<double> data = lattice_rows(60, 3, 5, random);
  const Matrix<double> gaps = naive_distances(Distance::euclidean, data, data);
  Matrix<std::int32_t> pairs(60 * 60, 2);
  for (int i = 0; i < 60 * 60; ++i) std::tie(pairs(i, 0), pairs(i, 1)) = std::pair(i / 60, i % 60);
  for (const Linkage method : kAllLinkages) {
    EXPECT_TRUE(replays(linkage(data, {method, Distance::euclidean, pairs}).tree, gaps, method));
  }
}

TEST(Linkage, JoinsComponentsAtTheirClosestRows) {
  Random random(7);
  for (const Index rows : {50, 200}) {  // on each side of the limit for joining all pairs
    const Matrix<double> data = testing::blobs<double>(rows, 2, 3, 5, random);
    const Matrix<double> gaps = naive_distances(Distance::euclidean, data, data);
    const LinkageOptions options{Linkage::single, Distance::euclidean,
                                 MatrixView<std::int32_t>(nullptr, 0, 2)};
    const LinkageFit fit = linkage(data, options);
    EXPECT_EQ(fit.summary.n_components, rows);
    EXPECT_EQ(fit.summary.warnings.size(), 1U);
    EXPECT_TRUE(replays(fit.tree, gaps, Linkage::single));
    EXPECT_TRUE(
        replays(linkage(PairwiseDistances(gaps.view()), options).tree, gaps, Linkage::single));
  }
}

TEST(Dendrogram, CutsGiveExactlyTheCountDespiteAnInversion) {
  const Matrix<double> data(4, 2, {0, 0, 2, 0, 1, 1.8, 9, 0});
  const Dendrogram tree = linkage(data, {Linkage::centroid}).tree;
  ASSERT_LT(tree.merges[1].height, tree.merges[0].height);
  EXPECT_EQ(cut_by_count(tree, 3), (std::vector<Label>{0, 0, 1, 2}));
  EXPECT_EQ(cut_by_height(tree, 1.9), (std::vector<Label>{0, 1, 2, 3}));
  EXPECT_EQ(cut_by_height(tree, 2), (std::vector<Label>{0, 0, 0, 1}));
  EXPECT_EQ(leaf_order(tree), (std::vector<Index>{3, 2, 0, 1}));
  const double top = tree.merges[2].height;
  EXPECT_EQ(cophenetic_distances(tree), (std::vector<double>{2, 1.8, top, 1.8, top, top}));
}

TEST(Dendrogram, CopheneticDistancesAreTheHeightsOfTheJoiningMerges) {
  Random random(11);
  const Index n = 150;
  const Dendrogram tree = linkage(lattice_rows(n, 3, 9, random), {Linkage::centroid}).tree;
  std::vector<std::vector<Index>> members(n);
  for (Index i = 0; i < n; ++i) members[i] = {i};
  Matrix<double> heights(n, n);
  for (const Merge& merge : tree.merges) {
    std::vector<Index> both = members[merge.left];
    for (const Index i : members[merge.right]) {
      for (const Index j : members[merge.left]) heights(i, j) = heights(j, i) = merge.height;
      both.push_back(i);
    }
    members.push_back(both);
  }
  std::vector<double> expected;
  for (Index i = 0; i < n; ++i)
    expected.insert(expected.end(), heights.row(i) + i + 1, heights.row(i + 1));
  EXPECT_EQ(cophenetic_distances(tree), expected);
}

TEST(Hierarchy, PredictsFromTheNearestTrainingRow) {
  const Matrix<float> data(5, 1, {0, 1, 2, 3, 10});
  const HierarchyModel model = fit_hierarchy(data, {}).model;
  EXPECT_EQ(model.training.labels, (std::vector<Label>{0, 0, 0, 0, 1}));
  // 6 is nearer to the centre of the second cluster, but to a row of the first.
  EXPECT_EQ(predict(model, Matrix<double>(2, 1, {6, 7})), (std::vector<Label>{0, 1}));
}

TEST(Linkage, NamesWhatIsWrong) {
  const Matrix<double> data(3, 2, {1, 2, 0, 0, 3, 3});
  const Matrix<std::int32_t> pairs(1, 2, {0, 3});
  const std::vector<double> distances = {1, -1, 2, 4};
  const std::span<const double> three(distances.data(), 3);
  EXPECT_TRUE(fails_with("NaN at row 1", [] { linkage(Matrix<double>(2, 1, {0, NAN})); }));
  EXPECT_TRUE(fails_with("overflows", [] { linkage(Matrix<double>(2, 1, {-1e308, 1e308})); }));
  EXPECT_TRUE(fails_with("euclidean", [&] { linkage(data, {Linkage::ward, Distance::cosine}); }));
  EXPECT_TRUE(fails_with("row 1 is all zeros",
                         [&] { linkage(data, {Linkage::single, Distance::cosine}); }));
  EXPECT_TRUE(fails_with("row 1 is constant",
                         [&] { linkage(data, {Linkage::single, Distance::correlation}); }));
  EXPECT_TRUE(fails_with("rows 0 and 3",
                         [&] { linkage(data, {Linkage::ward, Distance::euclidean, pairs}); }));
  EXPECT_TRUE(fails_with("4 condensed", [&] { linkage(PairwiseDistances(distances)); }));
  EXPECT_TRUE(fails_with("rows 0 and 2 is -1", [&] { linkage(PairwiseDistances(three)); }));
  EXPECT_TRUE(fails_with("n_clusters is 4", [&] { cut_by_count(linkage(data).tree, 4); }));
  EXPECT_TRUE(
      fails_with("merge 1 joins node 0", [] { leaf_order({{{0, 1, 1, 2}, {0, 3, 2, 3}}}); }));
  EXPECT_TRUE(fails_with("3725.3 GiB", [] {
    linkage(column(1000000, [](double i) { return i; }), {Linkage::average});
  }));
}

}  // namespace
}  // namespace covey
