// Every way of finding nearest centres, step by step against the naive reference.
#include <fmt/core.h>

#include "kernels/screen.h"
#include "kmeans/partition.h"
#include "kmeans/reference.h"
#include "kmeans/seeding.h"
#include "kmeans/spatial_order.h"
#include "support/testing.h"

namespace covey::kmeans {
namespace {

enum class Kind {
  blobs,
  uniform,
  grid,
  offset,
  far_groups,
  outliers,
  huge,
  tiny,
  wide_column,
  count
};

template <class T>
Matrix<T> make_data(Kind kind, Index rows, Index cols, Random& random) {
  Matrix<T> data = testing::blobs<T>(rows, cols, 12, 2, random);
  const double far = std::is_same_v<T, float> ? 1e4 : 1e10;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      T& value = data(i, j);
      if (kind == Kind::uniform) value = random.uniform();
      if (kind == Kind::grid) value = random.below(3);
      if (kind == Kind::offset) value += far;
      if (kind == Kind::far_groups) value += i % 2 * far;
      if (kind == Kind::outliers && i % 211 == 5) value *= 1e25;
      if (kind == Kind::huge) value *= 1e20;
      if (kind == Kind::tiny) value *= 1e-25;
      if (kind == Kind::wide_column && j == 0) value *= 1000;
    }
  }
  return data;
}

/// Summing in another order may break a tie that only rounding decides.
template <class T>
::testing::AssertionResult are_nearest(const Matrix<T>& data, const Centers& centers,
                                       const std::vector<Label>& labels, double rounding) {
  const std::vector<Label> expected = reference::nearest(data, centers);
  for (Index i = 0; i < data.rows(); ++i) {
    const auto distance = [&](Label c) {
      return reference::squared_distance(data.row(i), centers.row(c), data.cols());
    };
    if (labels[i] != expected[i] &&
        !(distance(labels[i]) < distance(expected[i]) * (1 + rounding))) {
      return ::testing::AssertionFailure()
             << "row " << i << " has label " << labels[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

template <class T>
void follow_lloyd(const Matrix<T>& data, Rows& rows, Index k, Kind kind, Random& random) {
  Partition partition(rows);
  Centers centers = rows.copy_rows(random_rows(rows, k, random));
  for (int iteration = 0; iteration < 7; ++iteration) {
    SCOPED_TRACE(fmt::format("iteration {}", iteration));
    const Partition::Step step = partition.assign(centers);
    // Integer rows and centres have exact ties, and only their means have inexact ones. Beside an
    // outlier, all else is a tie.
    const bool inexact_ties = (kind == Kind::grid && iteration > 0) || kind == Kind::outliers;
    ASSERT_TRUE(are_nearest(data, centers, partition.labels(), inexact_ties ? 1e-13 : 0));
    const double sse = reference::sse(data, partition.labels(), centers);
    ASSERT_NEAR(step.sse, sse, 1e-9 * sse);
    const Centers means = reference::means(data, partition.labels(), centers);
    const double best_sse = reference::sse(data, partition.labels(), means);
    centers = partition.best_centers();
    ASSERT_NEAR(reference::sse(data, partition.labels(), centers), best_sse, 1e-9 * best_sse);
    // As refinement does: one centre jumps, and later the count changes.
    if (iteration == 3) rows.copy_row(random.below(rows.size()), centers.row(0));
    if (iteration == 5) centers = Centers(centers.view().slice(0, k - k / 3));
  }
}

struct Shape {
  Index rows, cols, k;
};

template <class T>
void check_method(SearchMethod method, std::initializer_list<Shape> shapes) {
  testing::on_every_instruction_set([&] {
    if (method == SearchMethod::int8_screen && kernels::int8_dot() == kernels::Int8Dot::none)
      return;
    const Executor executor({2});
    Random random(7);
    for (const auto [n, cols, k] : shapes) {
      for (int kind = 0; kind < static_cast<int>(Kind::count); ++kind) {
        SCOPED_TRACE(fmt::format("{} x {}, k = {}, kind {}", n, cols, k, kind));
        const Matrix<T> data = make_data<T>(Kind(kind), n, cols, random);
        const Index passes = kind % 4 == 3 ? 1 : 10;
        const auto rows = make_rows(data, {}, KMeansMetric::euclidean, {passes, method}, executor);
        follow_lloyd(data, *rows, k, Kind(kind), random);
      }
    }
  });
}

TEST(Search, Panels) {
  const auto shapes = {Shape{1, 1, 1}, {700, 1, 40}, {513, 3, 67},
                       {300, 17, 7},   {130, 40, 2}, {640, 2, 600}};
  check_method<float>(SearchMethod::panels, shapes);
  check_method<double>(SearchMethod::panels, shapes);
}

TEST(Search, Grid) {
  const auto shapes = {Shape{5, 1, 1}, {600, 3, 8}, {900, 8, 127}, {300, 33, 2}, {333, 201, 70}};
  check_method<float>(SearchMethod::int16_grid, shapes);
  check_method<double>(SearchMethod::int16_grid, shapes);
}

TEST(Search, TheGridCopesWithCentersOutsideIt) {
  testing::on_every_instruction_set([] {
    const Executor executor({2});
    Random random(11);
    for (const double stretch : {1.2, 2.0, 50.0, 1e12}) {
      const Matrix<float> data = make_data<float>(Kind::uniform, 4000, 3, random);
      const auto rows =
          make_rows(data, {}, KMeansMetric::euclidean, {1, SearchMethod::int16_grid}, executor);
      Centers centers(6, 3);
      for (double& value : centers.values()) value = 0.5 + stretch * random.normal();
      std::vector<Label> labels(data.rows());
      rows->assign(centers, labels.data(), nullptr);
      EXPECT_TRUE(are_nearest(data, centers, labels, 0)) << stretch;
    }
  });
}

TEST(Search, Screens) {
  // The last has a bound for each pair, until a third of its centres go.
  const auto shapes = {Shape{5, 1, 2}, {600, 9, 5}, {900, 33, 150}, {333, 201, 70}, {301, 515, 66}};
  for (const SearchMethod method : {SearchMethod::int16_screen, SearchMethod::int8_screen}) {
    check_method<float>(method, shapes);
    check_method<double>(method, shapes);
  }
}

TEST(Search, CodesKeepGoingOnOrdinaryData) {
  Random random(1);
  for (const auto& [cols, method] : {std::pair(16, "grid"), std::pair(300, "screen")}) {
    const Matrix<float> data = make_data<float>(Kind::blobs, 3000, cols, random);
    testing::on_every_instruction_set([&, expected = method] {
      const KMeansFit fit = fit_kmeans(data, {.n_clusters = 100, .effort = 0});
      EXPECT_TRUE(fit.summary.method.ends_with(expected)) << fit.summary.method;
      EXPECT_EQ(fit.labels, reference::nearest(data, fit.model.centers));
    });
  }
}

TEST(Search, BoundingBoxesOfSortedRows) {
  testing::on_every_instruction_set([] {
    const Executor executor({2});
    Random random(3);
    for (int kind = 0; kind < static_cast<int>(Kind::count); ++kind) {
      SCOPED_TRACE(kind);
      const Matrix<double> data = make_data<double>(Kind(kind), 6000, 1 + kind % 3, random);
      const OrderedRows ordered(data, {}, KMeansMetric::euclidean, 60, {1000}, executor);
      ASSERT_NE(&ordered.rows(), &ordered.original());
      Matrix<double> sorted(data.rows(), data.cols());
      for (Index i = 0; i < data.rows(); ++i) ordered.rows().copy_row(i, sorted.row(i));
      follow_lloyd(sorted, ordered.rows(), 60, Kind(kind), random);
    }
  });
}

TEST(Search, SparseRows) {
  testing::on_every_instruction_set([] {
    const Executor executor({2});
    Random random(5);
    for (const Kind kind :
         {Kind::blobs, Kind::grid, Kind::offset, Kind::outliers, Kind::huge, Kind::tiny}) {
      SCOPED_TRACE(static_cast<int>(kind));
      Matrix<double> data = make_data<double>(kind, 400, 37, random);
      for (Index at = 0; at < data.size() && kind != Kind::offset; ++at) {
        if (random.below(4) != 0) data.data()[at] = 0;
      }
      const reference::Csr sparse(data);
      const auto rows = make_rows(sparse.view(), {}, KMeansMetric::euclidean, {}, executor);
      // Every width of table.
      for (const Index k : {1, 2, 3, 7, 16, 75}) follow_lloyd(data, *rows, k, kind, random);
    }
  });
}

TEST(Search, GivesTheSecondNearestCenter) {
  constexpr Index kCenters = 600;  // more than one key can number
  Random random(9);
  const Matrix<double> data = make_data<double>(Kind::offset, 1000, 6, random);
  testing::on_every_instruction_set([&] {
    const Executor executor({1});
    const auto rows = make_rows(data, {}, KMeansMetric::euclidean, {}, executor);
    const Centers centers = rows->copy_rows(random_rows(*rows, kCenters, random));
    rows->two_nearest(centers, [&](Range range, const TwoNearest* nearest) {
      for (Index i = range.begin; i < range.end; ++i, ++nearest) {
        std::vector<double> all(kCenters);
        for (Index c = 0; c < kCenters; ++c) {
          all[c] = reference::squared_distance(data.row(i), centers.row(c), 6);
        }
        const double first = all[nearest->first];
        const double second = all[nearest->second];
        std::ranges::sort(all);
        EXPECT_EQ(first, all[0]);
        EXPECT_NEAR(second, all[1], 1e-4 * all[1]);
        EXPECT_NEAR(nearest->second_distance, all[1], 1e-4 * all[1]);
      }
    });
  });
}

TEST(Partition, AHeavyRowLeavesNoTraceInTheClusterThatItLeft) {
  const Matrix<double> data(4, 1, {0.1, 0.2, 5, 9});
  const std::vector<double> weights = {1, 1, 1e18, 1};
  const Executor executor({1});
  const auto rows = make_rows(data, weights, KMeansMetric::euclidean, {10}, executor);
  Partition partition(*rows);
  partition.assign(Centers(2, 1, {3, 9}));
  partition.assign(Centers(2, 1, {0, 6}));
  EXPECT_DOUBLE_EQ(partition.best_centers()(0, 0), 0.15);
}

}  // namespace
}  // namespace covey::kmeans
