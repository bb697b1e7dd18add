#include "covey/spectral.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "support/testing.h"

namespace covey {
namespace {

using testing::fails_with;

constexpr LabelAssignment kAllAssignments[] = {LabelAssignment::kmeans, LabelAssignment::discretize,
                                               LabelAssignment::cluster_qr};

class SparseGraph {
 public:
  explicit SparseGraph(Index nodes) : links_(nodes) {}

  void link(Index a, Index b, double weight = 1) {
    links_[a][static_cast<int>(b)] = links_[b][static_cast<int>(a)] = weight;
  }
  void add_ring(Index first, Index size, double weight = 1) {
    for (Index i = 0; i < size; ++i) link(first + i, first + (i + 1) % size, weight);
  }

  CsrView<double> view() {
    values_.clear();
    columns_.clear();
    starts_ = {0};
    for (const auto& row : links_) {
      for (const auto& [column, value] : row) {
        columns_.push_back(column);
        values_.push_back(value);
      }
      starts_.push_back(std::ssize(values_));
    }
    return {values_, columns_, starts_, std::ssize(links_)};
  }

 private:
  std::vector<std::map<int, double>> links_;
  std::vector<double> values_;
  std::vector<std::int32_t> columns_;
  std::vector<std::int64_t> starts_;
};

SpectralOptions precomputed(Index n_clusters) {
  return {.n_clusters = n_clusters, .affinity = Affinity::precomputed};
}

std::vector<Label> runs(std::initializer_list<Index> sizes) {
  std::vector<Label> labels;
  for (const Index size : sizes)
    labels.insert(labels.end(), size, labels.empty() ? 0 : labels.back() + 1);
  return labels;
}

/// Two noisy rings about one centre, the inner one first.
Matrix<double> rings(Index each, double noise) {
  Random random(1);
  Matrix<double> data(2 * each, 2);
  for (Index i = 0; i < 2 * each; ++i) {
    const double angle = 2 * std::numbers::pi * random.uniform();
    const double radius = (i < each ? 1 : 2) + noise * random.normal();
    data(i, 0) = radius * std::cos(angle);
    data(i, 1) = radius * std::sin(angle);
  }
  return data;
}

TEST(Eigensolver, FindsEveryCopyOfARepeatedEigenvalue) {
  // On each of two equal rings the eigenvalues are 1 - cos(2 pi j / size), twice for j above 0.
  for (const Index size : {30, 20000}) {
    SparseGraph graph(2 * size);
    graph.add_ring(0, size);
    graph.add_ring(size, size, 1e-9);
    SpectralOptions options = precomputed(2);
    options.n_eigenvectors = 10;
    const SpectralFit fit = fit_spectral(graph.view(), options);
    EXPECT_TRUE(fit.summary.converged());
    EXPECT_LT(fit.summary.iterations, 60);
    for (Index i = 0; i < 10; ++i) {
      const Index turns = (i + 2) / 4;
      const double expected = 2 * std::pow(std::sin(std::numbers::pi * turns / size), 2);
      EXPECT_NEAR(fit.model.eigenvalues[i], expected, 1e-4 * expected) << size << " " << i;
    }
    EXPECT_EQ(fit.model.training.labels, runs({size, size}));
  }
}

TEST(Eigensolver, GivesOrthonormalEigenvectorsOfDenseAndSparseGraphs) {
  Random random(2);
  const Matrix<double> data = testing::blobs<double>(403, 3, 4, 1.5, random);
  const Index n = data.rows();
  for (const Affinity affinity :
       {Affinity::rbf, Affinity::nearest_neighbors, Affinity::self_tuning}) {
    testing::on_every_instruction_set([&] {
      const SpectralFit fit = fit_spectral(
          data,
          {.n_clusters = 19, .affinity = affinity, .gamma = 0.3, .n_init = 1, .eigen_tol = 0});
      ASSERT_TRUE(fit.summary.converged());
      const AffinityMatrix& w = fit.affinity;
      const Matrix<double>& u = fit.embedding;
      Matrix<double> gram(19, 19);
      for (Index c = 0; c < 19; ++c) {
        double squared_residual = 0;
        for (Index i = 0; i < n; ++i) {
          const bool dense = w.row_starts.empty();
          double degree = 0, flow = 0;
          for (Index at = dense ? i * n : w.row_starts[i];
               at < (dense ? (i + 1) * n : w.row_starts[i + 1]); ++at) {
            const Index j = dense ? at % n : w.columns[at];
            degree += j == i ? 0 : w.values[at];
            flow += w.values[at] * (u(i, c) - u(j, c));
          }
          squared_residual +=
              std::pow(flow - fit.model.eigenvalues[c] * degree * u(i, c), 2) / degree;
          for (Index other = 0; other < 19; ++other)
            gram(c, other) += degree * u(i, c) * u(i, other);
        }
        EXPECT_LT(squared_residual, 1e-14);
        for (Index other = 0; other < 19; ++other) EXPECT_NEAR(gram(c, other), c == other, 1e-9);
      }
    });
  }
}

TEST(Eigensolver, CopesWhereAllEigenvaluesAreEqual) {
  const SpectralFit fit = fit_spectral(Matrix<float>(300, 300, 1), precomputed(4));
  EXPECT_TRUE(fit.summary.converged());
  EXPECT_NEAR(fit.model.eigenvalues[1], 300.0 / 299, 1e-12);
  EXPECT_NEAR(fit.model.eigenvalues[3], 300.0 / 299, 1e-12);
}

TEST(Eigensolver, SaysWhenItHasNotConverged) {
  const SpectralFit fit = fit_spectral(rings(300, 0.3), {.n_clusters = 4, .max_iter = 2});
  EXPECT_FALSE(fit.summary.converged());
  ASSERT_EQ(fit.summary.warnings.size(), 1U);
  EXPECT_NE(fit.summary.warnings[0].find("not converged after 2"), std::string::npos);
}

TEST(Spectral, NeverSplitsOrJoinsComponentsWhileTheCountMatches) {
  SparseGraph graph(305);
  graph.add_ring(0, 150);
  graph.add_ring(150, 150);
  graph.link(0, 150, 1e-200);
  graph.add_ring(301, 3);  // and nodes 300 and 304 have no links
  for (const LabelAssignment assignment : kAllAssignments) {
    SpectralOptions options = precomputed(4);
    options.assign_labels = assignment;
    const SpectralFit fit = fit_spectral(graph.view(), options);
    EXPECT_EQ(fit.model.training.labels, runs({300, 1, 3, 1}));
    EXPECT_TRUE(fit.summary.warnings.empty());
    options.n_clusters = 5;
    EXPECT_EQ(fit_spectral(graph.view(), options).model.training.labels, runs({150, 150, 1, 3, 1}));
  }
  const SpectralFit fit = fit_spectral(graph.view(), precomputed(2));
  EXPECT_EQ(fit.model.training.labels, runs({300, 5}));
  ASSERT_EQ(fit.summary.warnings.size(), 1U);
  EXPECT_NE(fit.summary.warnings[0].find("4 connected components but n_clusters is 2"),
            std::string::npos);
}

TEST(Spectral, TheDefaultIsRightInAnyUnitsAndAtAnySize) {
  for (const auto& [each, noise] : {std::pair{200, 0.08}, {10000, 0.1}, {10000, 0.0}}) {
    for (const auto& [scale, offset] : {std::pair{1.0, 1e6}, {1e-170, 0.0}, {1e170, 0.0}}) {
      Matrix<double> data = rings(each, noise);
      for (double& value : data.values()) value = value * scale + offset;
      EXPECT_TRUE(fit_spectral(data, {.n_clusters = 2}).model.training.labels == runs({each, each}))
          << each << " " << noise << " " << scale;
    }
  }
}

TEST(Spectral, TheDefaultJoinsTheNearestOfTooManyGroups) {
  Random random(3);
  Matrix<double> data = testing::blobs<double>(120, 2, 1, 0, random);
  for (Index i = 0; i < 120; ++i)
    data(i, 0) += i < 30 ? 0 : i < 60 ? 1e4 : i < 90 ? 1e8 : 1e8 + 1e5;
  for (const auto& [k, expected] : {std::pair{2, runs({60, 60})}, {3, runs({60, 30, 30})}}) {
    const SpectralFit fit = fit_spectral(data, {.n_clusters = k});
    EXPECT_EQ(fit.model.training.labels, expected);
    EXPECT_TRUE(fit.summary.warnings.empty());
  }
  EXPECT_EQ(fit_spectral(data, {.n_clusters = std::nullopt}).model.n_clusters, 4);
}

TEST(Spectral, EqualRowsShareACluster) {
  Matrix<double> data(600, 1);
  const double values[] = {0, 1, 2, 10, 11, 12};
  for (Index i = 0; i < 600; ++i) data(i, 0) = values[i / 100];
  EXPECT_EQ(fit_spectral(data, {.n_clusters = 2}).model.training.labels, runs({300, 300}));
  const SpectralFit fit = fit_spectral(data, {.n_clusters = 8});
  EXPECT_EQ(fit.model.training.labels, runs({100, 100, 100, 100, 100, 100}));
  EXPECT_EQ(fit.summary.warnings.size(), 1U);
}

TEST(Spectral, ThreadsChangeNothing) {
  Random random(4);
  for (const auto& [rows, affinity] :
       {std::pair{5000, Affinity::self_tuning}, {600, Affinity::rbf}}) {
    const Matrix<float> data = testing::blobs<float>(rows, 3, 5, 2, random);
    for (const LabelAssignment assignment : kAllAssignments) {
      const SpectralOptions options{
          .n_clusters = 5, .affinity = affinity, .assign_labels = assignment};
      const SpectralFit expected = fit_spectral(data, options, {1});
      for (const int threads : {2, 5}) {
        const SpectralFit fit = fit_spectral(data, options, {threads});
        EXPECT_TRUE(fit.embedding == expected.embedding);
        EXPECT_TRUE(fit.model.training.labels == expected.model.training.labels);
      }
    }
  }
}

TEST(Spectral, NamesWhatIsWrong) {
  const Matrix<double> data(2, 2, {0, -1, -1, 0});
  EXPECT_TRUE(fails_with("negative affinity -1 between rows 0 and 1",
                         [&] { fit_spectral(data, precomputed(2)); }));
  EXPECT_TRUE(
      fails_with("NaN at row 0", [] { fit_spectral(Matrix<double>(2, 2, NAN), precomputed(2)); }));
  EXPECT_TRUE(fails_with("square", [] { fit_spectral(Matrix<double>(3, 2), precomputed(2)); }));
  EXPECT_TRUE(fails_with("n_clusters is 8", [&] { fit_spectral(data, {}); }));
  EXPECT_TRUE(
      fails_with("gamma is -1", [&] { fit_spectral(data, {.n_clusters = 2, .gamma = -1}); }));
  EXPECT_TRUE(fails_with("n_neighbors is 10", [&] {
    fit_spectral(data, {.n_clusters = 2, .affinity = Affinity::nearest_neighbors});
  }));
  EXPECT_TRUE(fails_with(
      "7450.6 GiB", [] { fit_spectral(Matrix<float>(1000000, 1), {.affinity = Affinity::rbf}); }));
}

}  // namespace
}  // namespace covey
