#include "spectral/affinity.h"

#include <algorithm>
#include <atomic>

#include "core/memory.h"
#include "core/require.h"
#include "core/validate.h"
#include "kernels/distance_rows.h"
#include "neighbors/search.h"

namespace covey {
namespace {

constexpr Index kDefaultNeighbors = 10;
/// A relative difference between w_ij and w_ji that rounding in float32 can explain.
constexpr double kSymmetryTolerance = 1e-5;

bool differ(double a, double b) { return std::abs(a - b) > kSymmetryTolerance * (a + b) + 1e-300; }

Graph empty_dense_graph(Index n) {
  check_affinities_fit(n);
  return {n, large_vector<double>(n * n), {}, {}};
}

Graph rbf_affinity(const DataView& data, double gamma, const Executor& executor) {
  const Index n = data.rows();
  const Space space(data, Distance::sqeuclidean, executor);
  Graph graph = empty_dense_graph(n);
  const Points points = space.place(data, executor);
  const PackedPoints packed(points, all_ids(n), space.norm(), executor);
  const double rate = std::min(space.rescale(gamma), kNoLimit);
  executor.for_blocks(n, 32, [&](Range range) {
    std::vector<kernels::DistanceRow> rows;
    for (Index i = range.begin; i < range.end; ++i) {
      rows.push_back({points.row(i), &graph.values[i * n], n});
    }
    kernels::fill_distances(packed.leaves(), rows, false);
    kernels::decay(&graph.values[range.begin * n], range.size() * n, rate);
  });
  return graph;
}

Graph neighbor_affinity(const DataView& data, Index count, const Executor& executor) {
  const Neighbors others =
      find_neighbors(data, nullptr, std::max<Index>(count - 1, 1), Distance::euclidean, executor);
  const auto append_row = [&](Index i, std::vector<Link>& links) {
    links.push_back({static_cast<Id>(i), 1});
    for (Index j = 0; j < count - 1; ++j) links.push_back({others.rows(i, j), 1});
  };
  return symmetrized(build_sparse(data.rows(), 1024, executor, append_row), executor);
}

void append_entries(const DataView& data, Index row, std::vector<Link>& links) {
  data.visit([&](const auto& view) {
    for_each_entry(view, row, [&](Index j, double v) { links.push_back({static_cast<Id>(j), v}); });
  });
}

bool is_allowed(double value) { return value >= 0 && value <= kNoLimit; }

/// Names the first entry that is negative or not finite.
[[noreturn]] void reject_entries(const DataView& data, std::string_view what) {
  check_finite(data);
  std::vector<Link> links;
  for (Index i = 0;; ++i, links.clear()) {
    append_entries(data, i, links);
    for (const Link& link : links) {
      require<DataError>(link.weight >= 0,
                         "negative {} {} between rows {} and {}; expected 0 or more", what,
                         link.weight, i, link.to);
    }
  }
}

Graph given_neighbor_affinity(const DataView& distances, Index count, const Executor& executor) {
  const auto append_row = [&](Index i, std::vector<Link>& links) {
    const Index first = std::ssize(links);
    append_entries(distances, i, links);
    const std::span<Link> row = std::span(links).subspan(first);
    require<DataError>(std::ssize(row) >= count,
                       "row {} has {} stored distances; expected at least n_neighbors, {}", i,
                       row.size(), count);
    if (!std::ranges::all_of(row, is_allowed, &Link::weight)) reject_entries(distances, "distance");
    std::ranges::partial_sort(row, row.begin() + count, {},
                              [](const Link& link) { return std::pair(link.weight, link.to); });
    for (Link& link : row.first(count)) link.weight = 1;
    links.resize(first + count);
  };
  return symmetrized(build_sparse(distances.rows(), 64, executor, append_row), executor);
}

template <class T>
Graph given_affinity(MatrixView<T> given, const Executor& executor, bool& symmetric) {
  constexpr Index kTile = 32;
  const Index n = given.rows();
  Graph graph = empty_dense_graph(n);
  std::atomic<bool> all_allowed = true;
  std::atomic<bool> all_equal = true;
  executor.for_blocks(n, kTile, [&](Range rows) {
    bool allowed = true;
    bool equal = true;
    for (Index first = 0; first < n; first += kTile) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index j = first; j < std::min(n, first + kTile); ++j) {
          allowed &= is_allowed(given(i, j));
          equal &= !differ(given(i, j), given(j, i));
          graph.values[i * n + j] = 0.5 * given(i, j) + 0.5 * given(j, i);
        }
      }
    }
    if (!allowed) all_allowed = false;
    if (!equal) all_equal = false;
  });
  if (!all_allowed) reject_entries(given, "affinity");
  symmetric = all_equal;
  return graph;
}

template <class T>
Graph given_affinity(const CsrView<T>& given, const Executor& executor, bool& symmetric) {
  const DataView data = given;
  const Graph directed = build_sparse(
      given.rows(), 1024, executor, [&](Index i, auto& links) { append_entries(data, i, links); });
  if (!std::ranges::all_of(directed.values, is_allowed)) reject_entries(data, "affinity");
  Graph graph = symmetrized(directed, executor);
  // Each row of `directed` is a subsequence of the same row of `graph`.
  for (Index i = 0; i < graph.rows && symmetric; ++i) {
    Index at = graph.row_starts[i];
    for (Index own = directed.row_starts[i]; own < directed.row_starts[i + 1]; ++own) {
      while (graph.columns[at] != directed.columns[own]) ++at;
      symmetric &= !differ(graph.values[at], directed.values[own]);
    }
  }
  return graph;
}

}  // namespace

void check_affinities_fit(Index rows) {
  check_memory(static_cast<double>(rows) * static_cast<double>(rows) * sizeof(double),
               fmt::format("a dense affinity matrix of {} rows", rows),
               "the self_tuning and nearest_neighbors affinities are sparse");
}

AffinityGraph build_affinity(const DataView& data, const SpectralOptions& options,
                             Index most_clusters, const Executor& executor,
                             SpectralSummary& summary) {
  executor.report({"measuring affinities"});
  if (options.affinity == Affinity::self_tuning) {
    return self_tuning_affinity(data, options, most_clusters, executor);
  }
  if (options.affinity == Affinity::rbf) return {rbf_affinity(data, options.gamma, executor)};
  const Index count = options.n_neighbors.value_or(kDefaultNeighbors);
  require<ParameterError>(options.affinity == Affinity::precomputed || count <= data.rows(),
                          "n_neighbors is {}; expected at most the number of samples, {}", count,
                          data.rows());
  if (options.affinity == Affinity::nearest_neighbors) {
    return {neighbor_affinity(data, count, executor)};
  }
  require<DataError>(data.rows() == data.cols(),
                     "the precomputed matrix is {} x {}; expected a square matrix", data.rows(),
                     data.cols());
  if (options.affinity == Affinity::precomputed_nearest_neighbors) {
    return {given_neighbor_affinity(data, count, executor)};
  }
  bool symmetric = true;
  Graph graph =
      data.visit([&](const auto& view) { return given_affinity(view, executor, symmetric); });
  if (!symmetric) {
    summary.warnings.emplace_back(
        "the affinity matrix is not symmetric; it was averaged with its transpose");
  }
  return {std::move(graph)};
}

}  // namespace covey
