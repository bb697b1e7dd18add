#include "covey/neighbors.h"

#include <algorithm>
#include <set>

#include "support/distances.h"
#include "support/testing.h"

namespace covey {
namespace {

void expect_nearest(const Neighbors& found, Matrix<double> gaps, bool without_self) {
  ASSERT_EQ(found.rows.rows(), gaps.rows());
  const Index count = found.rows.cols();
  for (Index i = 0; i < gaps.rows(); ++i) {
    if (without_self) gaps(i, i) = 1e300;
    std::vector<double> sorted(gaps.row(i), gaps.row(i) + gaps.cols());
    std::ranges::partial_sort(sorted, sorted.begin() + count);
    ASSERT_EQ(std::ssize(std::set(found.rows.row(i), found.rows.row(i) + count)), count);
    for (Index j = 0; j < count; ++j) {
      ASSERT_NEAR(found.distances(i, j), sorted[j], 1e-10 * (1 + sorted[j]));
      ASSERT_NEAR(gaps(i, found.rows(i, j)), sorted[j], 1e-10 * (1 + sorted[j]));
    }
  }
}

TEST(Neighbors, MatchABruteForceSearch) {
  Random random(1);
  Matrix<double> far_apart = testing::blobs<double>(400, 40, 1, 0, random);
  for (Index i = 0; i < 100; ++i) far_apart(i, 0) += 1e9;
  for (const Matrix<double>& data :
       {testing::lattice_rows(500, 3, 6, random), testing::blobs<double>(330, 37, 2, 1, random),
        testing::lattice_rows(12, 2, 9, random), far_apart}) {
    const Matrix<double> queries = testing::blobs<double>(37, data.cols(), 3, 3, random);
    for (const Distance distance : testing::kAllDistances) {
      const Matrix<double> within = testing::naive_distances(distance, data, data);
      const Matrix<double> between = testing::naive_distances(distance, queries, data);
      testing::on_every_instruction_set([&] {
        for (const Index count : {1, 11}) {
          expect_nearest(nearest_neighbors(data, count, distance), within, true);
          expect_nearest(nearest_neighbors(data, queries, count, distance), between, false);
        }
      });
    }
  }
}

TEST(Neighbors, SparseRowsAreExactDespiteAnOffset) {
  Random random(2);
  Matrix<double> dense(150, 200);
  std::vector<double> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> starts = {0};
  for (Index i = 0; i < dense.rows(); ++i) {
    for (std::int32_t j = 0; j < dense.cols() && i > 1; ++j) {
      if (j > 0 && random.below(25) > 0) continue;
      dense(i, j) = random.normal() + (j == 0 ? 1e9 : 0);
      values.push_back(dense(i, j));
      columns.push_back(j);
    }
    starts.push_back(std::ssize(values));
  }
  const CsrView<double> sparse{values, columns, starts, dense.cols()};
  const Matrix<double> gaps = testing::naive_distances(Distance::euclidean, dense, dense);
  expect_nearest(nearest_neighbors(sparse, 5), gaps, true);
  expect_nearest(nearest_neighbors(sparse, dense, 5), gaps, false);
}

TEST(Neighbors, NameWhatIsWrong) {
  const Matrix<double> data(2, 1, {0, 1});
  EXPECT_TRUE(testing::fails_with("expected 1 to 1", [&] { nearest_neighbors(data, 2); }));
  EXPECT_TRUE(
      testing::fails_with("2 columns", [&] { nearest_neighbors(data, Matrix<float>(1, 2), 1); }));
  EXPECT_TRUE(testing::fails_with(
      "too far", [&] { nearest_neighbors(data, Matrix<double>(1, 1, 1e300), 1); }));
}

}  // namespace
}  // namespace covey
