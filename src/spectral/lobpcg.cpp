#include "spectral/lobpcg.h"

#include <algorithm>
#include <numeric>

#include "core/require.h"
#include "covey/random.h"
#include "spectral/multigrid.h"

namespace covey {
namespace {

using kernels::Block;

/// Rows of the basis that stay in the first-level cache through a product.
constexpr Index kRowsPerTile = 64;
/// The eigenvalues' error that rounding leaves.
constexpr double kRoundingError = 1e-16;

Block block_of(Matrix<double>& matrix) { return {matrix.data(), matrix.cols(), matrix.cols()}; }

struct Sums : Matrix<double> {
  using Matrix::Matrix;
  void operator+=(const Sums& other) {
    for (Index i = 0; i < size(); ++i) data()[i] += other.data()[i];
  }
};

class Solver {
 public:
  Solver(const Eigenproblem& problem, Index width, const Executor& executor)
      : problem_(problem),
        executor_(executor),
        n_(problem.graph.rows),
        width_(width),
        basis_(n_, 3 * width),
        x_(basis_.columns(0, width)),
        xp_(basis_.columns(0, 2 * width)),
        w_(basis_.columns(2 * width, width)),
        residuals_(n_, width),
        tiles_(executor),
        multigrid_(problem.graph, {problem.masses.begin(), problem.masses.end()}, width, executor),
        ritz_(width),
        x_energies_(width, width) {}

  const std::vector<double>& values() const { return ritz_.values(); }

  /// Random directions, scaled so that a few heavy nodes cannot make them all alike.
  void start(std::uint64_t seed) {
    std::vector<double> masses(problem_.masses.begin(), problem_.masses.end());
    std::ranges::nth_element(masses, masses.begin() + n_ / 2);
    executor_.for_blocks(n_, 4096, [&](Range rows) {
      Random random(seed, rows.begin);
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double scale = 1 / std::sqrt(std::max(problem_.masses[i], masses[n_ / 2]));
        for (Index j = 0; j < width_; ++j) w_.row(i)[j] = scale * (random.uniform() - 0.5);
      }
    });
  }

  /// Takes the best vectors in the span of the basis.
  void advance() {
    // What is left after a heavy cancellation is partly rounding, and needs another pass.
    for (int pass = 0; pass < 3 && orthogonalize_directions() < 1e-6; ++pass) {
    }
    const Sums products = sum_tiles(3 * width_, 2 * width_, [&](Range rows, Block tile, Block sum) {
      kernels::apply_laplacian(edges_of(problem_.graph), rows, w_, tile);
      weigh(w_, rows, tile.columns(width_, width_));
      kernels::add_transposed_product(basis_.from_row(rows.begin), rows.size(), tile, sum);
    });
    Matrix<double> change = ritz_.advance(x_energies_, products);
    for_tiles([&](Range rows, Block tile) {
      const Index height = round_up(rows.size(), kernels::kBlockStep);
      std::fill_n(tile.data, height * tile.stride, 0.0);
      kernels::add_product(basis_.from_row(rows.begin), height, block_of(change), tile);
      for (Index i = 0; i < height; ++i)
        std::copy_n(tile.row(i), tile.width, xp_.row(rows.begin + i));
    });
  }

  /// Sets W to the preconditioned residuals. Returns an estimate of each eigenvalue's error.
  Matrix<double> find_directions() {
    x_energies_ = sum_tiles(width_, width_, [&](Range rows, Block /*tile*/, Block sum) {
      const Block out = residuals_.from_row(rows.begin);
      kernels::apply_laplacian(edges_of(problem_.graph), rows, x_, out);
      kernels::add_transposed_product(x_.from_row(rows.begin), rows.size(), out, sum);
      const double* lambdas = values().data();
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double mass = problem_.masses[i];
        for (Index j = 0; j < width_; ++j) residuals_.row(i)[j] -= mass * lambdas[j] * x_.row(i)[j];
      }
    });
    multigrid_.solve(residuals_, w_);
    return sum_tiles(1, width_, [&](Range rows, Block /*tile*/, Block sum) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index j = 0; j < width_; ++j) sum.data[j] += residuals_.row(i)[j] * w_.row(i)[j];
      }
    });
  }

  Eigenpairs result(Index count) const {
    Eigenpairs pairs{{values().begin(), values().begin() + count}, Matrix<double>(n_, count)};
    for (Index i = 0; i < n_; ++i) std::copy_n(x_.row(i), count, pairs.vectors.row(i));
    return pairs;
  }

 private:
  Index rows_per_task() const { return is_dense(problem_.graph) ? kRowsPerTile : 8 * kRowsPerTile; }

  void for_tiles_in(Range rows, FunctionRef<void(Range, Block)> body) {
    const Block tile = tiles_.local(kRowsPerTile, 2 * width_);
    for (Index first = rows.begin; first < rows.end; first += kRowsPerTile) {
      body({first, std::min(rows.end, first + kRowsPerTile)}, tile);
    }
  }

  /// `body` gets some rows, and scratch space for them that is two blocks wide.
  void for_tiles(FunctionRef<void(Range, Block)> body) {
    executor_.for_blocks(n_, rows_per_task(), [&](Range rows) { for_tiles_in(rows, body); });
  }

  /// The same, with a matrix to add to.
  Sums sum_tiles(Index height, Index width, FunctionRef<void(Range, Block, Block)> body) {
    return executor_.sum_blocks(n_, rows_per_task(), [&](Range task) {
      Sums sum(height, width);
      for_tiles_in(task, [&](Range rows, Block tile) { body(rows, tile, block_of(sum)); });
      return sum;
    });
  }

  void weigh(Block from, Range rows, Block to) const {
    for (Index i = 0; i < rows.size(); ++i) {
      const double mass = problem_.masses[rows.begin + i];
      for (Index j = 0; j < from.width; ++j) to.row(i)[j] = mass * from.row(rows.begin + i)[j];
    }
  }

  /// Takes X, P and the components' means out of W. Returns the least share of a column's squared
  /// length that is left.
  double orthogonalize_directions() {
    const Index first_mean = 2 * width_;
    const Index length_row = first_mean + std::ssize(problem_.volumes);
    Sums parts = sum_tiles(length_row + 1, width_, [&](Range rows, Block tile, Block sum) {
      const Block weighted = tile.columns(0, width_);
      weigh(w_, rows, weighted);
      kernels::add_transposed_product(xp_.from_row(rows.begin), rows.size(), weighted, sum);
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double* row = weighted.row(i - rows.begin);
        double* total = sum.row(first_mean + problem_.components[i]);
        for (Index j = 0; j < width_; ++j) total[j] += row[j];
        for (Index j = 0; j < width_; ++j) sum.row(length_row)[j] += row[j] * w_.row(i)[j];
      }
    });
    double least_left = 1;
    for (Index j = 0; j < width_; ++j) {
      double removed = 0;
      for (Index part = 0; part < length_row; ++part) {
        const double squared_length = part < first_mean ? 1 : problem_.volumes[part - first_mean];
        const double coefficient = parts(part, j) / squared_length;
        removed += coefficient * parts(part, j);
        parts(part, j) = -coefficient;
      }
      if (removed > 0) least_left = std::min(least_left, 1 - removed / parts(length_row, j));
    }
    for_tiles([&](Range rows, Block /*tile*/) {
      kernels::add_product(xp_.from_row(rows.begin), round_up(rows.size(), kernels::kBlockStep),
                           block_of(parts), w_.from_row(rows.begin));
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double* minus_mean = parts.row(first_mean + problem_.components[i]);
        for (Index j = 0; j < width_; ++j) w_.row(i)[j] += minus_mean[j];
      }
    });
    return least_left;
  }

  const Eigenproblem& problem_;
  const Executor& executor_;
  Index n_;
  Index width_;
  OwnedBlock basis_;  ///< [X P W], as `RayleighRitz` describes
  Block x_;
  Block xp_;
  Block w_;
  OwnedBlock residuals_;
  PerWorker<OwnedBlock> tiles_;
  Multigrid multigrid_;
  RayleighRitz ritz_;
  Matrix<double> x_energies_;
};

}  // namespace

// The spare vectors widen the gap on which the last wanted one converges.
Index block_width(Index count) { return round_up(count + 2 + count / 8, kernels::kBlockStep); }

Eigenpairs lobpcg(const Eigenproblem& problem, Index count, const SpectralOptions& options,
                  const Executor& executor, FitSummary& summary) {
  const Index width = block_width(count);
  Solver solver(problem, width, executor);
  solver.start(options.seed);
  Index unconverged = count;
  while (unconverged > 0 && summary.iterations < options.max_iter) {
    executor.report({"finding eigenvectors", summary.iterations++, options.max_iter});
    solver.advance();
    const Matrix<double> errors = solver.find_directions();
    const std::vector<double>& values = solver.values();
    summary.objective_history.push_back(std::reduce(values.begin(), values.begin() + count));
    unconverged = 0;
    for (Index j = 0; j < count; ++j) {
      const double allowed = options.eigen_tol * (values.back() - values[j]) + kRoundingError;
      if (!(std::abs(errors(0, j)) <= allowed)) ++unconverged;
    }
  }
  if (unconverged > 0) {
    summary.stop_reason = StopReason::iteration_limit;
    summary.warnings.push_back(fmt::format(
        "{} of {} eigenvectors had not converged after {} iterations; raise max_iter or eigen_tol",
        unconverged, count, summary.iterations));
  }
  return solver.result(count);
}

}  // namespace covey
