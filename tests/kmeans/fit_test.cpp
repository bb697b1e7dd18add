// The public calls, on every instruction set.
#include "covey/bisecting.h"
#include "covey/choose_k.h"
#include "covey/metrics.h"
#include "covey/minibatch.h"
#include "kmeans/reference.h"
#include "support/testing.h"

namespace covey {
namespace {

template <class T>
void check_fits(Index rows, Index cols, Index k, Index one_stored_in = 1) {
  Random random(rows);
  Matrix<T> data = testing::blobs<T>(rows, cols, k, 1.5, random);
  for (T& value : data.values()) value = random.below(one_stored_in) == 0 ? value : 0;
  const reference::Csr sparse(data);
  for (const DataView& view : {DataView(data), DataView(sparse.view())}) {
    const KMeansFit fit = fit_kmeans(view, {.n_clusters = k}, {}, {1});
    EXPECT_EQ(fit.labels, reference::nearest(data, fit.model.centers));
    EXPECT_EQ(fit.labels, predict(fit.model, view));
    EXPECT_NEAR(fit.sse, reference::sse(data, fit.labels, fit.model.centers), 1e-11 * fit.sse);
    EXPECT_LE(fit.sse, fit_kmeans(view, {.n_clusters = k, .effort = 0}).sse);
    EXPECT_EQ(fit.model.centers, fit_kmeans(view, {.n_clusters = k}, {}, {5}).model.centers);

    Matrix<T> distances(rows, k);
    transform(fit.model, view, distances.span());
    for (Index i = 0; i < rows; i += 7) {
      for (Index c = 0; c < k; ++c) {
        const double expected =
            std::sqrt(reference::squared_distance(data.row(i), fit.model.centers.row(c), cols));
        ASSERT_NEAR(distances(i, c), expected, (sizeof(T) == 4 ? 1e-5 : 1e-9) * expected);
      }
    }

    const BisectingFit tree = fit_bisecting(view, {.n_clusters = k});
    EXPECT_EQ(tree.labels, predict(tree.model, view));
    EXPECT_EQ(assign(tree.model, view).sse, tree.sse);
    BisectingModel edited = tree.model;
    edited.flat.centers(0, 0) += 1;
    EXPECT_NEAR(assign(edited, view).sse, reference::sse(data, tree.labels, edited.flat.centers),
                1e-10 * tree.sse);
    const MiniBatchFit batches = fit_minibatch(view, {.n_clusters = k, .batch_size = 100});
    EXPECT_EQ(batches.labels, reference::nearest(data, batches.state.model.centers));
  }
}

TEST(KMeans, FitsAgreeWithTheReference) {
  testing::on_every_instruction_set([] {
    check_fits<float>(1500, 2, 33);
    check_fits<double>(700, 19, 3);
    check_fits<float>(600, 130, 50);
    check_fits<float>(200, 150, 7);
    check_fits<double>(1100, 201, 6, 12);
  });
}

template <class T>
void check_few_centers(double offset, double unit) {
  // Small integers give exact ties, and rows that are on a centre.
  Random random(4);
  Matrix<T> data(150, 37);
  for (T& value : data.values()) value = static_cast<T>((offset + random.below(2)) * unit);
  const KMeansModel model{Matrix<double>(data.view().slice(0, 6))};
  const Assignment found = assign(model, data);
  EXPECT_EQ(found.labels, reference::nearest(data, model.centers));
  EXPECT_EQ(found.sse, reference::sse(data, found.labels, model.centers));
  Matrix<T> distances(150, 6);
  transform(model, data, distances.span());
  for (Index at = 0; at < distances.size(); ++at) {
    const double expected =
        std::sqrt(reference::squared_distance(data.row(at / 6), model.centers.row(at % 6), 37));
    ASSERT_NEAR(distances.data()[at], expected, 1e-6 * expected);
  }
  data(149, 36) = NAN;
  EXPECT_TRUE(testing::fails_with("NaN at row 149", [&] { predict(model, data); }));
  EXPECT_TRUE(
      testing::fails_with("NaN at row 149", [&] { transform(model, data, distances.span()); }));
}

TEST(KMeans, FewCentersAreExactInAnyUnit) {
  testing::on_every_instruction_set([] {
    for (const double unit : {1.0, 0x1p-90, 0x1p-55, 0x1p62, 0x1p90}) {
      check_few_centers<float>(1e6, unit);
      check_few_centers<double>(1e12, unit);
    }
  });
}

TEST(KMeans, RowsDescendATreeByExactDistances) {
  testing::on_every_instruction_set([] {
    Random random(8);
    const BisectingModel model =
        fit_bisecting(testing::blobs<double>(500, 5, 20, 3, random), {.n_clusters = 20}).model;
    const auto gap = [&](const double* row, Index node) {
      return reference::squared_distance(row, model.node_centers.row(node), 5);
    };
    // Each row is so near the border of two siblings that float32 cannot tell its side.
    Matrix<double> data(3001, 5);
    for (Index i = 0; i < data.rows(); ++i) {
      const Index left = 1 + 2 * random.below(19);
      const double share = 0.5 + (i % 2 == 0 ? 1e-9 : -1e-9);
      for (Index j = 0; j < 5; ++j) {
        data(i, j) = std::lerp(model.node_centers(left, j), model.node_centers(left + 1, j), share);
      }
    }
    const std::vector<Label> labels = predict(model, data);
    for (Index i = 0; i < data.rows(); ++i) {
      const BisectingNode* node = model.nodes.data();
      while (node->left >= 0) {
        const bool right = gap(data.row(i), node->right) < gap(data.row(i), node->left);
        node = &model.nodes[right ? node->right : node->left];
      }
      ASSERT_EQ(labels[i], node->label) << i;
    }
    data(3000, 4) = NAN;
    EXPECT_TRUE(testing::fails_with("NaN at row 3000", [&] { predict(model, data); }));
  });
}

TEST(KMeans, ABatchOfSparseRowsMovesCentersAsADenseOneDoes) {
  Random random(6);
  Matrix<double> data(300, 100);
  for (double& value : data.values()) value = random.below(12) == 0 ? random.normal() : 0;
  std::vector<double> weights(data.rows());
  for (double& weight : weights) weight = random.below(3);
  const reference::Csr sparse(data);
  const MiniBatchState state{{Matrix<double>(data.view().slice(0, 4))}, {0, 5, 40, 7}};
  const MiniBatchOptions options{.n_clusters = 4, .reassignment_ratio = 0};
  const MiniBatchState expected = partial_fit(state, data, options, weights);
  const MiniBatchState found = partial_fit(state, sparse.view(), options, weights);
  EXPECT_EQ(found.weights, expected.weights);
  for (Index at = 0; at < state.model.centers.size(); ++at) {
    ASSERT_NEAR(found.model.centers.data()[at], expected.model.centers.data()[at], 1e-14);
  }
}

TEST(KMeans, ASplitOfSparseRowsSeparatesTwoTopics) {
  Random random(2);
  Matrix<double> data(120, 800);
  for (Index i = 0; i < data.rows(); ++i) {
    for (int word = 0; word < 20; ++word) {
      ++data(i, word < 5 ? i % 2 * 10 + random.below(10) : random.below(800));
    }
  }
  const reference::Csr sparse(data);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const auto labels = fit_bisecting(sparse.view(), {.n_clusters = 2, .seed = seed}).labels;
    for (Index i = 0; i < data.rows(); ++i) ASSERT_EQ(labels[i], labels[0] ^ (i % 2)) << seed;
  }
}

TEST(KMeans, SquaredErrorsAreToTheLabelledCenter) {
  const Matrix<double> data(2, 2, {3, 4, 0, 2});
  KMeansModel model{Matrix<double>(2, 2, {1, 0, 0, 1})};
  const std::vector<Label> labels = {1, 0};
  EXPECT_EQ(squared_errors(model, data, labels), (std::vector<double>{18, 5}));
  model.metric = KMeansMetric::cosine;
  EXPECT_DOUBLE_EQ(squared_errors(model, data, labels)[0], 0.6 * 0.6 + 0.2 * 0.2);
  EXPECT_THROW(squared_errors(model, data, std::vector<Label>{0, 2}), DataError);
}

TEST(KMeans, TheSilhouetteFollowsItsDefinition) {
  Random random(2);
  const Matrix<double> data = testing::blobs<double>(150, 5, 2, 2, random);
  std::vector<Label> labels(150);
  for (Index i = 0; i < 150; ++i) labels[i] = i < 50 ? 0 : 1;
  testing::on_every_instruction_set([&] {
    const std::vector<double> values = silhouette_samples(data, labels);
    for (Index i = 0; i < 150; ++i) {
      double sums[2] = {};
      for (Index j = 0; j < 150; ++j) {
        sums[labels[i] != labels[j]] +=
            std::sqrt(reference::squared_distance(data.row(i), data.row(j), 5));
      }
      const double inside = sums[0] / (i < 50 ? 49 : 99);
      const double outside = sums[1] / (i < 50 ? 100 : 50);
      ASSERT_NEAR(values[i], (outside - inside) / std::max(inside, outside), 1e-12);
    }
  });
}

TEST(KMeans, ChoosesKByDefault) {
  Random random(4);
  EXPECT_EQ(choose_k(testing::blobs<float>(400, 10, 5, 6, random), {}).k, 5);
}

TEST(KMeans, DamagedModelsAndMatricesAreRefused) {
  EXPECT_THROW(Matrix<double>(2, 2, {1, 2, 3}), ParameterError);
  const Matrix<double> data(4, 1, {0, 1, 5, 6});
  BisectingModel model = fit_bisecting(data, {.n_clusters = 2}).model;
  EXPECT_TRUE(testing::fails_with("has 2 columns; the model expects 1",
                                  [&] { predict(model, Matrix<double>(1, 2)); }));
  model.nodes[0].left = 0;
  EXPECT_TRUE(testing::fails_with("node 0 of the tree", [&] { predict(model, data); }));

  const double values[] = {1, 2};
  const std::int32_t columns[] = {0, 3};
  const std::int64_t starts[] = {0, 1, 2};
  EXPECT_TRUE(testing::fails_with("sparse row 1 lists column 3", [&] {
    fit_kmeans(CsrView<double>{values, columns, starts, 3}, {.n_clusters = 1});
  }));
}

}  // namespace
}  // namespace covey
