#include "spectral/embedding.h"

#include <algorithm>
#include <numeric>

#include "core/memory.h"
#include "core/require.h"
#include "neighbors/point_tree.h"
#include "spectral/lobpcg.h"

namespace covey {
namespace {

/// Up to this many nodes, a full decomposition is quicker than iterating.
constexpr Index kMostForDenseSolver = 100;
/// A link with less than this share of the degrees at both ends changes no digit of an eigenvalue.
constexpr double kNegligibleShare = 1e-20;

/// The nodes' degrees. A node without links counts as an average one.
std::vector<double> masses_from(std::span<const double> degrees) {
  const double mean =
      std::reduce(degrees.begin(), degrees.end()) / static_cast<double>(degrees.size());
  std::vector<double> masses(degrees.begin(), degrees.end());
  // The floor keeps the reciprocals, and the squares of the vectors, finite.
  for (double& mass : masses) mass = mass > 0 ? std::max(mass, 1e-280) : mean > 0 ? mean : 1;
  return masses;
}

Eigenpairs solve_densely(const Eigenproblem& problem, Index count) {
  const Index n = problem.graph.rows;
  std::vector<double> roots(n);
  for (Index i = 0; i < n; ++i) roots[i] = std::sqrt(problem.masses[i]);
  Matrix<double> laplacian(n, n);
  for (Index i = 0; i < n; ++i) {
    for_each_link(problem.graph, i, [&](Id j, double weight) {
      laplacian(i, i) += weight / problem.masses[i];
      laplacian(i, j) -= weight / roots[i] / roots[j];
    });
    // No eigenvalue is above 2, so this moves the known vectors to the far end.
    for (Index j = 0; j < n; ++j) {
      if (problem.components[i] != problem.components[j]) continue;
      laplacian(i, j) += 3 * roots[i] * (roots[j] / problem.volumes[problem.components[i]]);
    }
  }
  const Eigenpairs all = symmetric_eigenpairs(laplacian);
  Eigenpairs lowest{{all.values.begin(), all.values.begin() + count}, Matrix<double>(n, count)};
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < count; ++j) lowest.vectors(i, j) = all.vectors(i, j) / roots[i];
  }
  return lowest;
}

bool matters(const Eigenproblem& problem, Index i, Index j, double weight) {
  return weight > kNegligibleShare * std::min(problem.masses[i], problem.masses[j]);
}

/// Whether a sample of the rows shows that a sparse copy would save little.
bool is_mostly_filled(const Eigenproblem& problem) {
  if (!is_dense(problem.graph)) return false;
  Index entries = 0;
  Index links = 0;
  for (Index i = 0; i < problem.graph.rows; i += divide_up(problem.graph.rows, 64)) {
    entries += problem.graph.rows;
    for_each_link(problem.graph, i, [&](Id j, double w) { links += matters(problem, i, j, w); });
  }
  return links * 4 > entries;
}

/// Solves on a sparse copy with the nodes in `order`, in which neighbours share cache lines.
Eigenpairs solve_in_order(const Eigenproblem& problem, std::span<const Id> order, Index count,
                          const SpectralOptions& options, const Executor& executor,
                          FitSummary& summary) {
  const Index n = problem.graph.rows;
  std::vector<Id> places(n);
  std::vector<double> masses(n);
  std::vector<Label> components(n);
  for (Id place = 0; place < n; ++place) {
    places[order[place]] = place;
    masses[place] = problem.masses[order[place]];
    components[place] = problem.components[order[place]];
  }
  const Graph graph =
      build_sparse(n, nodes_per_block(problem.graph), executor, [&](Index place, auto& links) {
        for_each_link(problem.graph, order[place], [&](Id j, double weight) {
          if (matters(problem, order[place], j, weight)) links.push_back({places[j], weight});
        });
      });
  Eigenpairs found =
      lobpcg({graph, masses, components, problem.volumes}, count, options, executor, summary);
  Matrix<double> vectors(n, count);
  for (Index i = 0; i < n; ++i) std::copy_n(found.vectors.row(places[i]), count, vectors.row(i));
  return {std::move(found.values), std::move(vectors)};
}

/// Errors are measured by mass, so a far outlier's entries may be anything. The eigenvalue equation
/// gives them from its neighbours'.
void settle_light_nodes(const Eigenproblem& problem, Eigenpairs& pairs) {
  const Index count = pairs.vectors.cols();
  const double light = 1e-6 * std::ranges::max(problem.masses);
  std::vector<Id> nodes = all_ids(problem.graph.rows);
  std::erase_if(nodes, [&](Id i) { return problem.masses[i] >= light; });
  std::ranges::stable_sort(nodes, std::greater<>(), [&](Id i) { return problem.masses[i]; });
  std::vector<double> mean(count);
  for (const Id i : nodes) {
    std::ranges::fill(mean, 0);
    for_each_link(problem.graph, i, [&](Id other, double weight) {
      const double share = weight / problem.masses[i];
      for (Index j = 0; j < count; ++j) mean[j] += share * pairs.vectors(other, j);
    });
    for (Index j = 0; j < count && pairs.values[j] < 0.9; ++j) {
      pairs.vectors(i, j) = mean[j] / (1 - pairs.values[j]);
    }
  }
}

Eigenpairs solve(const Eigenproblem& problem, std::span<const Id> order, Index count,
                 const SpectralOptions& options, const Executor& executor, FitSummary& summary) {
  const Index n = problem.graph.rows;
  Eigenpairs pairs;
  if (n <= kMostForDenseSolver || n - std::ssize(problem.volumes) < 4 * block_width(count)) {
    pairs = solve_densely(problem, count);
  } else if (is_mostly_filled(problem)) {
    pairs = lobpcg(problem, count, options, executor, summary);
  } else {
    pairs = solve_in_order(problem, order, count, options, executor, summary);
  }
  settle_light_nodes(problem, pairs);
  return pairs;
}

}  // namespace

std::vector<Label> components_by_size(const Components& components) {
  std::vector<Index> sizes(components.count);
  for (const Label label : components.labels) ++sizes[label];
  std::vector<Label> ranking = all_ids(components.count);
  std::ranges::stable_sort(ranking, std::greater<>(), [&](Label label) { return sizes[label]; });
  return ranking;
}

Eigenpairs spectral_embedding(const Graph& graph, std::span<const double> degrees,
                              const Components& components, Index count,
                              const SpectralOptions& options, const Executor& executor,
                              FitSummary& summary) {
  // The basis, the residuals, the multigrid's levels and the result.
  constexpr double kBlocks = 9;
  check_memory(kBlocks * static_cast<double>(graph.rows * block_width(count)) * sizeof(double),
               fmt::format("finding {} eigenvectors of {} rows", count, graph.rows),
               "ask for fewer clusters or components");
  const std::vector<double> masses = masses_from(degrees);
  std::vector<double> volumes(components.count);
  for (Index i = 0; i < graph.rows; ++i) volumes[components.labels[i]] += masses[i];
  const Index n_known = std::min(count, components.count);
  const Eigenpairs rest = count == n_known
                              ? Eigenpairs{}
                              : solve({graph, masses, components.labels, volumes}, components.order,
                                      count - n_known, options, executor, summary);
  Eigenpairs all{std::vector<double>(n_known), Matrix<double>(graph.rows, count)};
  for (const double value : rest.values) all.values.push_back(std::max(value, 0.0));
  const std::vector<Label> ranking = components_by_size(components);
  for (Index i = 0; i < graph.rows; ++i) {
    const Label own = components.labels[i];
    for (Index j = 0; j < n_known; ++j) {
      if (ranking[j] == own) all.vectors(i, j) = 1 / std::sqrt(volumes[own]);
    }
    std::copy_n(rest.vectors.row(i), count - n_known, all.vectors.row(i) + n_known);
  }
  return all;
}

}  // namespace covey
