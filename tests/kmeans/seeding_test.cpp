// Seeding on so many rows that a sample stands in for them.
#include <algorithm>
#include <cmath>
#include <set>

#include "covey/kmeans.h"
#include "kmeans/reference.h"
#include "support/testing.h"

namespace covey {
namespace {

constexpr Index kRows = 6000;

TEST(Seeding, DrawsInProportionToWeightedSquaredDistance) {
  // Nearly all the weight is at 0, so that is the first centre. Then 1 and 3 hold 2 : 9, and 5
  // none.
  const double places[] = {0, 1, 3, 5};
  const double place_weights[] = {1e9, 2, 1, 0};
  Matrix<double> data(kRows, 1);
  std::vector<double> weights(kRows);
  for (Index i = 0; i < kRows; ++i) {
    data(i, 0) = places[i % 4];
    weights[i] = place_weights[i % 4];
  }
  constexpr int kDraws = 600;
  int counts[4] = {};
  for (int seed = 0; seed < kDraws; ++seed) {
    ++counts[kmeans_plus_plus(data, 2, seed, 1, weights, {1})[1] % 4];
  }
  EXPECT_EQ(counts[0] + counts[3], 0);
  EXPECT_NEAR(counts[1], kDraws * 2.0 / 11, 35);
}

TEST(Seeding, ManyTrialsFindTheBestRow) {
  Random random(3);
  const Matrix<float> data = testing::blobs<float>(40, 70, 3, 2, random);
  const auto sse = [&](Index first, Index second) {
    Matrix<double> centers(2, data.cols());
    std::copy_n(data.row(first), data.cols(), centers.row(0));
    std::copy_n(data.row(second), data.cols(), centers.row(1));
    return reference::sse(data, reference::nearest(data, centers), centers);
  };
  for (int seed = 0; seed < 5; ++seed) {
    const std::vector<Index> chosen = kmeans_plus_plus(data, 2, seed, 1000);
    for (Index other = 0; other < data.rows(); ++other) {
      EXPECT_LE(sse(chosen[0], chosen[1]), sse(chosen[0], other));
    }
  }
}

TEST(Seeding, FindsSingleRowsAtEveryScale) {
  // Each lone row holds too little of the potential to be sampled until the farther ones are taken.
  Matrix<double> data(kRows, 3);
  std::set<Index> lone;
  for (Index step = 0; step < 6; ++step) {
    data(*lone.insert(1000 * step + 7).first, step % 3) = std::pow(300, -step);
  }
  const reference::Csr sparse(data);
  for (const DataView view : {DataView(data), DataView(sparse.view())}) {
    for (int seed = 0; seed < 5; ++seed) {
      const std::vector<Index> chosen = kmeans_plus_plus(view, 9, seed);
      const std::set<Index> taken(chosen.begin(), chosen.end());
      EXPECT_TRUE(std::ranges::includes(taken, lone));
      EXPECT_EQ(chosen, kmeans_plus_plus(view, 9, seed, 0, {}, {5}));
    }
  }
}

}  // namespace
}  // namespace covey
