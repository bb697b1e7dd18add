// Times covey's neighbour search beside nanoflann's, and its eigensolver beside Spectra's, on one
// thread. docs/spectral.md has the command that builds it.
#include <Spectra/MatOp/SparseGenMatProd.h>
#include <Spectra/SymEigsSolver.h>

#include <chrono>
#include <cstdio>
#include <nanoflann.hpp>
#include <numeric>

#include "covey/random.h"
#include "covey/spectral.h"

namespace {

using covey::Index;
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

constexpr int kCount = 10;
const covey::Execution one_thread{1};

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void compare_searches(const covey::Matrix<double>& data) {
  const Rows rows = Eigen::Map<const Rows>(data.data(), data.rows(), data.cols());
  const double theirs = seconds([&] {
    const nanoflann::KDTreeEigenMatrixAdaptor<Rows> tree(rows.cols(), std::cref(rows));
    Eigen::Index found[kCount + 1];
    double distances[kCount + 1];
    for (Index i = 0; i < data.rows(); ++i) tree.query(data.row(i), kCount + 1, found, distances);
  });
  const double ours =
      seconds([&] { nearest_neighbors(data, kCount, covey::Distance::euclidean, one_thread); });
  std::printf("  neighbours: covey %.3f s, nanoflann %.3f s\n", ours, theirs);
}

/// D^-1/2 W D^-1/2, without the diagonal of W.
Sparse normalized(const covey::AffinityMatrix& w) {
  const std::vector<int> starts(w.row_starts.begin(), w.row_starts.end());
  Sparse matrix = Eigen::Map<const Sparse>(w.rows, w.rows, starts.back(), starts.data(),
                                           w.columns.data(), w.values.data());
  matrix.prune([](Index i, Index j, double /*value*/) { return i != j; });
  const Eigen::VectorXd scales =
      (matrix * Eigen::VectorXd::Ones(w.rows)).cwiseSqrt().cwiseInverse();
  return scales.asDiagonal() * matrix * scales.asDiagonal();
}

void compare_eigensolvers(const covey::Matrix<double>& data) {
  covey::SpectralOptions options{.n_clusters = 1, .affinity = covey::Affinity::nearest_neighbors};
  const covey::AffinityMatrix w = fit_spectral(data, options).affinity;
  options.affinity = covey::Affinity::precomputed;
  options.n_eigenvectors = kCount;
  std::vector<double> values;
  const double ours = seconds([&] {
    const covey::CsrView<double> graph{w.values, w.columns, w.row_starts, w.rows};
    values = fit_spectral(graph, options, one_thread).model.eigenvalues;
  });
  const Sparse matrix = normalized(w);
  Spectra::SparseGenMatProd<double, Eigen::RowMajor> product(matrix);
  Spectra::SymEigsSolver solver(product, kCount, 4 * kCount);
  const double theirs = seconds([&] {
    solver.init();
    solver.compute(Spectra::SortRule::LargestAlge, 1000, 1e-6);
  });
  std::printf("  eigenpairs: covey %.3f s, Spectra %.3f s; sums of eigenvalues %.6g and %.6g\n",
              ours, theirs, std::reduce(values.begin(), values.end()),
              (1 - solver.eigenvalues().array()).sum());
}

}  // namespace

int main() {
  for (const auto& [cols, groups] : {std::pair<Index, Index>{2, 1}, {8, 1}, {3, 5}}) {
    covey::Random random(0);
    covey::Matrix<double> data(20000, cols);
    for (double& value : data.values()) value = random.normal();
    for (Index i = 0; i < data.rows(); ++i) data(i, 0) += static_cast<double>(100 * (i % groups));
    std::printf("%td x %td in %td separate groups\n", data.rows(), cols, groups);
    compare_searches(data);
    compare_eigensolvers(data);
  }
}
