// Calls from several threads at once, on one model and one set of rows. Under TSan, a pass also
// shows that they have no race; see tests/sanitizers/run.
#include "covey/bisecting.h"
#include "covey/hierarchy.h"
#include "covey/hmm_fit.h"
#include "covey/metrics.h"
#include "covey/mixture.h"
#include "covey/spectral.h"
#include "support/concurrent.h"

namespace covey {
namespace {

using testing::expect_as_alone;
using testing::Numbers;
using testing::numbers;

Matrix<double> make_rows(Index rows, Index cols) {
  Random random(1);
  return testing::blobs<double>(rows, cols, 6, 3, random);
}

TEST(Concurrency, KMeans) {
  // Few and many centres take different searches.
  for (const auto& [cols, k] : {std::pair<Index, Index>{4, 6}, {96, 80}}) {
    const Matrix<double> rows = make_rows(80'000 / cols + 4000, cols);
    const KMeansOptions options{.n_clusters = k, .max_iter = 4, .effort = 0.1};
    const KMeansModel model = fit_kmeans(rows, options).model;
    const BisectingModel tree = fit_bisecting(rows, {.n_clusters = 5, .max_iter = 3}).model;
    expect_as_alone("fit",
                    [&](auto& run) { return numbers(fit_kmeans(rows, options, {}, run).labels); });
    expect_as_alone("predict", [&](auto& run) { return numbers(predict(model, rows, run)); });
    expect_as_alone("SSE", [&](auto& run) { return Numbers{assign(model, rows, {}, run).sse}; });
    expect_as_alone("descend", [&](auto& run) { return numbers(predict(tree, rows, run)); });
    expect_as_alone("transform", [&, k = k](auto& run) {
      Matrix<double> distances(rows.rows(), k);
      transform(model, rows, distances.span(), run);
      return numbers(distances.values());
    });
  }
}

TEST(Concurrency, Mixture) {
  Matrix<double> rows = make_rows(12'000, 5);
  for (Index i = 0; i < rows.rows(); i += 50) rows(i, i % 3) = NAN;
  const MixtureOptions options{.n_components = 4, .max_iter = 3, .n_init = 2};
  const MixtureModel model = fit_mixture(rows, options).model;
  const PreparedMixture prepared(model);
  expect_as_alone("predict", [&](auto& run) { return numbers(predict(prepared, rows, run)); });
  expect_as_alone("score", [&](auto& run) {
    Numbers scores(rows.rows());
    score_samples<double>(prepared, rows, scores, run);
    return scores;
  });
  expect_as_alone("impute", [&](auto& run) {
    Matrix<double> filled = rows;
    impute(prepared, filled.span(), run);
    return numbers(filled.values());
  });
  expect_as_alone("sample", [&](auto&) { return numbers(sample(model, 100).components); });
  expect_as_alone("fit",
                  [&](auto& run) { return fit_mixture(rows, options, {}, run).model.weights; });
}

TEST(Concurrency, Hmm) {
  const Matrix<double> values = make_rows(12'000, 2);
  Matrix<double> symbols(values.rows(), 1);
  for (Index i = 0; i < values.rows(); ++i) symbols(i, 0) = i / 40 % 3 + (values(i, 0) > 0);
  // One sequence that is cut into blocks, and many that are batched.
  std::vector<Index> lengths(40, 100);
  lengths.push_back(8000);
  const std::pair<HmmEmission, Sequences> cases[] = {
      {GaussianEmission{CovarianceType::diag, {}, {}}, {values, lengths}},
      {CategoricalEmission(), {symbols, lengths}}};
  for (const auto& one : cases) {
    const HmmModel outline{.emission = one.first};
    const Sequences& data = one.second;
    const HmmOptions options{.n_states = 4, .max_iter = 2, .n_init = 2};
    const HmmModel model = fit_hmm(outline, data, options).model;
    expect_as_alone("score", [&](auto& run) { return log_likelihoods(model, data, run); });
    expect_as_alone("decode", [&](auto& run) {
      return numbers(decode(model, data, Decoder::viterbi, run).states);
    });
    expect_as_alone("smooth", [&](auto& run) {
      Matrix<double> table(data.rows(), model.n_states());
      smooth(model, data, table.span(), run);
      return numbers(table.values());
    });
    expect_as_alone("fit", [&](auto& run) {
      return fit_hmm(outline, data, options, run).summary.objective_history;
    });
  }
}

TEST(Concurrency, HierarchyAndSpectral) {
  const Matrix<double> rows = make_rows(1500, 4);
  const HierarchyModel tree = fit_hierarchy(rows, {{}, 6}).model;
  const SpectralModel graph = fit_spectral(rows, {.n_clusters = 6}).model;
  expect_as_alone("hierarchy", [&](auto& run) { return numbers(predict(tree, rows, run)); });
  expect_as_alone("spectral", [&](auto& run) { return numbers(predict(graph, rows, run)); });
  expect_as_alone("cophenetic", [&](auto& run) { return cophenetic_distances(tree.tree, run); });
  expect_as_alone("silhouette", [&](auto& run) {
    return silhouette_samples(rows, tree.training.labels, SilhouetteMetric::euclidean, run);
  });
  expect_as_alone("fit", [&](auto& run) {
    return fit_spectral(rows, {.n_clusters = 6}, run).model.eigenvalues;
  });
}

}  // namespace
}  // namespace covey
