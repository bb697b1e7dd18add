#include <algorithm>
#include <bit>
#include <cmath>

#include "core/require.h"
#include "hierarchy/steps.h"
#include "kernels/extremes.h"

namespace covey {
namespace {

/// Beyond so many rows, the columns of given distances miss the cache, and rounds are faster.
constexpr Index kMostInPlace = 900;

/// With more columns, a distance is quicker to read from a triangle than to measure again.
constexpr Index kMostColumnsForPasses = 12;

/// Up to so many points, passes over all of them beat searches in a tree. Ward's searches come in
/// rounds, which threads share.
Index most_for_passes(Linkage linkage, Index cols) {
  if (cols > kMostColumnsForPasses) return 0;
  if (linkage == Linkage::single) return std::max<Index>(250 * cols, 1000);
  if (linkage == Linkage::ward) return std::min<Index>(250 * cols, 1400);
  return uses_centers(linkage) ? std::min<Index>(500 * cols, 3000) : 0;
}

/// Up to so many points, a triangle of all distances stays in cache and beats searches, which
/// prune the less the more columns there are.
Index most_for_triangle(Linkage linkage, Index cols) {
  const Index in_cache = std::min<Index>(900 + 4 * cols, 2000);
  if (linkage == Linkage::single) return std::min(200 + 50 * cols, in_cache);
  if (uses_centers(linkage)) return cols > kMostColumnsForPasses ? in_cache : 0;
  return std::min(400 * cols, std::max<Index>(in_cache, 1250));  // rounds need the triangle too
}

Steps merge_distinct_points(Points points, std::vector<double> sizes, const Space& space,
                            Linkage linkage, const Executor& executor, HierarchySummary& summary) {
  const bool by_passes = space.norm() == kernels::Norm::squared &&
                         points.rows() <= most_for_passes(linkage, points.cols());
  if (!by_passes && points.rows() <= most_for_triangle(linkage, points.cols())) {
    summary.method = "closest pairs in a distance matrix";
    return merge_few_points(points, space, sizes, linkage, executor);
  }
  Steps steps;
  if (by_passes) {
    summary.method = "closest pairs by passes";
    steps = merge_by_passes(std::move(points), sizes, linkage, executor);
  } else if (linkage == Linkage::single) {
    PointTree tree(points, all_ids(points.rows()), space.norm(), executor);
    summary.method = tree.scans() ? "spanning tree by scans" : "spanning tree in a k-d tree";
    steps = spanning_tree(tree, points, {}, executor);
    sort_steps(steps);
  } else if (uses_centers(linkage)) {
    steps = merge_centers(std::move(points), std::move(sizes), linkage, executor, summary);
  } else {
    summary.method = "mutual pairs in a distance matrix";
    steps = merge_by_matrix(points, space, sizes, linkage, executor);
    for (Edge& step : steps) step.length = space.rescale(step.length);
    return steps;
  }
  for (Edge& step : steps) step.length = space.distance(step.length);
  return steps;
}

struct Copies {
  Steps steps;
  std::vector<double> sizes;  ///< how many rows each point stands for
  std::vector<Id> rows;       ///< one of them
};

/// Copies pair off as in a tournament, so that the tree is shallow enough for code that recurses.
Copies merge_copies(std::span<const Id> point_of_row, Index n_points) {
  Copies copies{{}, std::vector<double>(n_points), std::vector<Id>(n_points, -1)};
  std::vector<Id> below(point_of_row.size());  // each point has a stack of unmerged subtrees
  for (Id row = 0; row < std::ssize(point_of_row); ++row) {
    Id& top = copies.rows[point_of_row[row]];
    const auto count = static_cast<unsigned>(++copies.sizes[point_of_row[row]]);
    for (int round = std::countr_zero(count); round > 0; --round, top = below[top]) {
      copies.steps.push_back({top, row, 0});
    }
    below[row] = std::exchange(top, row);
  }
  for (const Id top : copies.rows) {
    for (Id row = below[top]; row >= 0; row = below[row]) copies.steps.push_back({row, top, 0});
  }
  return copies;
}

/// Equal rows merge first under every linkage, and would only fill the searches with ties.
Steps merge_points(Points points, const Space& space, Linkage linkage, const Executor& executor,
                   HierarchySummary& summary) {
  const std::vector<Id> numbers = drop_duplicates(points);
  if (points.rows() == std::ssize(numbers)) {
    return merge_distinct_points(std::move(points), std::vector(numbers.size(), 1.0), space,
                                 linkage, executor, summary);
  }
  auto [steps, sizes, rows] = merge_copies(numbers, points.rows());
  const Steps rest =
      merge_distinct_points(std::move(points), std::move(sizes), space, linkage, executor, summary);
  for (const Edge& step : rest) {
    steps.push_back({rows[step.a], rows[step.b], step.length});
  }
  return std::move(steps);
}

Steps merge_connected_points(Points points, const Space& space, const LinkageOptions& options,
                             const Executor& executor, HierarchySummary& summary) {
  const Index n = points.rows();
  std::vector<Edge> edges =
      connected_edges(*options.connectivity, points, space.norm(), executor, summary);
  const bool squared = uses_centers(options.linkage);
  if (!squared) {
    points = Points(n, 0);
    for (Edge& edge : edges) edge.length = space.rooted() ? std::sqrt(edge.length) : edge.length;
  }
  Steps steps =
      merge_along_graph(n, std::move(edges), std::move(points), options.linkage, executor);
  for (Edge& step : steps) {
    step.length = squared ? space.distance(step.length) : space.rescale(step.length);
  }
  return steps;
}

/// Checks the distances, and returns the largest magnitude.
double check_distances(const PairwiseDistances& distances, Linkage linkage,
                       const Executor& executor) {
  const Index n = distances.rows();
  const kernels::Extremes all = executor.sum_blocks(n, rows_per_block(n) * 16, [&](Range rows) {
    kernels::Extremes extremes;
    const auto end_of = [&](Index i) { return distances.after(i) + (n - 1 - i); };
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* first = distances.after(i);
      if (n > 1 && distances.after(1) == end_of(0)) i = rows.end - 1;  // condensed rows adjoin
      extremes += kernels::extremes_of({first, end_of(i)});
    }
    return extremes;
  });
  const bool any_sign = !uses_centers(linkage);
  for (Index i = 0; i < n && !(all.finite && (any_sign || all.low >= 0)); ++i) {
    for (Index j = i + 1; j < n; ++j) {
      const double value = distances.after(i)[j - i - 1];
      require<DataError>(std::abs(value) < kNoLimit && (any_sign || value >= 0),
                         "the distance between rows {} and {} is {}; expected a finite number{}", i,
                         j, std::isnan(value) ? "NaN" : fmt::format("{}", value),
                         any_sign ? "" : ", not negative");
    }
  }
  return std::max(all.high, -all.low);
}

LinkageFit finish(const Steps& steps, HierarchySummary summary, const Executor& executor) {
  for (const Edge& step : steps) {
    require<DataError>(std::isfinite(step.length),
                       "the distance between rows {} and {} overflows; scale the data down", step.a,
                       step.b);
  }
  executor.describe(summary);
  return {assemble(steps), std::move(summary)};
}

}  // namespace

PairwiseDistances::PairwiseDistances(std::span<const double> condensed)
    : values_(condensed.data()),
      rows_(static_cast<Index>(std::sqrt(2 * static_cast<double>(condensed.size()))) + 1),
      square_(false) {
  require<DataError>(rows_ * (rows_ - 1) / 2 == std::ssize(condensed),
                     "there are {} condensed distances; expected n(n - 1)/2 for some n",
                     condensed.size());
}

PairwiseDistances::PairwiseDistances(MatrixView<double> square)
    : values_(square.data()), rows_(square.rows()), square_(true) {
  require<DataError>(square.rows() == square.cols() && square.rows() > 0,
                     "the distance matrix is {} x {}; expected a square matrix", square.rows(),
                     square.cols());
}

LinkageFit linkage(const DenseView& data, const LinkageOptions& options,
                   const Execution& execution) {
  require<ParameterError>(!uses_centers(options.linkage) || options.distance == Distance::euclidean,
                          "Ward, centroid and median linkage work only with euclidean distances; "
                          "use single, complete, average or weighted linkage with this metric");
  const Executor executor(execution);
  const Space space(data, options.distance, executor);
  Points points = space.place(data, executor);
  HierarchySummary summary;
  const Steps steps =
      options.connectivity
          ? merge_connected_points(std::move(points), space, options, executor, summary)
          : merge_points(std::move(points), space, options.linkage, executor, summary);
  return finish(steps, std::move(summary), executor);
}

LinkageFit linkage(const PairwiseDistances& distances, const LinkageOptions& options,
                   const Execution& execution) {
  const Executor executor(execution);
  const Index n = distances.rows();
  const bool squared = uses_centers(options.linkage);
  const double scale = safe_scale(check_distances(distances, options.linkage, executor));
  HierarchySummary summary;
  Steps steps;
  if (options.connectivity) {
    require<ParameterError>(!squared,
                            "Ward, centroid and median linkage along a connectivity graph need "
                            "the rows, not their distances");
    steps =
        merge_along_graph(n, connected_edges(*options.connectivity, distances, executor, summary),
                          Points(n, 0), options.linkage, executor);
  } else if (n <= kMostInPlace || !is_reducible(options.linkage)) {
    summary.method = "closest pairs in a distance matrix";
    steps = merge_in_place(distances, scale, options.linkage, executor);
  } else if (options.linkage == Linkage::single) {
    summary.method = "spanning tree of a distance matrix";
    steps = spanning_tree(distances, executor);
  } else {
    summary.method = "mutual pairs in a distance matrix";
    steps = merge_by_matrix(distances, squared ? scale : 1, options.linkage, executor);
  }
  for (Edge& step : steps) {
    if (squared) step.length = std::sqrt(std::max(step.length, 0.0)) / scale;
  }
  return finish(steps, std::move(summary), executor);
}

HierarchyModel cut_hierarchy(const DenseView& data, Dendrogram tree,
                             const HierarchyOptions& options) {
  require<DataError>(data.rows() == tree.n_leaves(), "the data has {} rows; the tree has {} leaves",
                     data.rows(), tree.n_leaves());
  std::vector<Label> labels = options.height ? cut_by_height(tree, *options.height)
                                             : cut_by_count(tree, options.n_clusters);
  const Index n_clusters = std::ranges::max(labels) + 1;
  Matrix<double> rows = data.visit([](const auto& view) { return Matrix<double>(view); });
  return {options.linkage,
          std::move(tree),
          n_clusters,
          {std::move(rows), std::move(labels), options.distance}};
}

HierarchyFit fit_hierarchy(const DenseView& data, const HierarchyOptions& options,
                           const Execution& execution) {
  if (!options.height) check_cluster_count(options.n_clusters, data.rows());
  auto [tree, summary] = linkage(data, options, execution);
  return {cut_hierarchy(data, std::move(tree), options), std::move(summary)};
}

std::vector<Label> predict(const HierarchyModel& model, const DataView& data,
                           const Execution& execution) {
  return predict(model.training, data, execution);
}

}  // namespace covey
