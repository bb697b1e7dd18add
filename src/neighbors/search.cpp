#include "neighbors/search.h"

#include "core/memory.h"
#include "core/require.h"
#include "core/validate.h"

namespace covey {
namespace {

/// `probe_of(i, found)` makes the probe for query i. The results are places.
template <class ProbeOf>
Neighbors search_all(const PointTree& tree, Index n_queries, Index count, const Executor& executor,
                     const ProbeOf& probe_of) {
  Neighbors found = empty_lists(n_queries, count);
  executor.for_blocks(n_queries, tree.probes_per_block(), [&](Range queries) {
    std::vector<kernels::Probe> probes;
    probes.reserve(queries.size());
    for (Index i = queries.begin; i < queries.end; ++i) probes.push_back(probe_of(i, found));
    if (probes[0].self >= 0) return tree.search_own({kernels::Goal::nearest, count}, probes);
    tree.search({kernels::Goal::nearest, count}, probes);
  });
  return found;
}

kernels::Probe probe_into(Neighbors& found, Index row, const double* point, Index self) {
  return {point, found.distances.row(row), found.rows.row(row), static_cast<Id>(self)};
}

Neighbors places_to_rows(const PointTree& tree, Neighbors found) {
  for (Index i = 0; i < found.rows.rows(); ++i) {
    for (Id& entry : std::span(found.rows.row(i), found.rows.cols())) {
      require<DataError>(entry >= 0, "row {} is too far from the training rows to measure", i);
      entry = tree.ids()[entry];
    }
  }
  return found;
}

}  // namespace

Neighbors empty_lists(Index rows, Index count) {
  check_memory(static_cast<double>(rows * count) * (sizeof(Id) + sizeof(double)),
               fmt::format("listing {} neighbours for each of {} rows", count, rows),
               "ask for fewer");
  return {{rows, count, large_vector<Id>(rows * count, -1)},
          {rows, count, large_vector(rows * count, kNoLimit)}};
}

Neighbors neighbors_by_place(const PointTree& tree, const Points& points, Index count,
                             const Executor& executor) {
  return search_all(tree, std::ssize(tree.ids()), count, executor, [&](Index i, Neighbors& found) {
    return probe_into(found, i, points.row(tree.ids()[i]), i);
  });
}

Neighbors neighbors_by_row(const PointTree& tree, const Points& points, Index count,
                           const Executor& executor) {
  const auto probe_of = [&](Index i, Neighbors& found) {
    return probe_into(found, tree.ids()[i], points.row(tree.ids()[i]), i);
  };
  return places_to_rows(tree, search_all(tree, points.rows(), count, executor, probe_of));
}

Neighbors neighbors_of_queries(const PointTree& tree, const Points& queries, Index count,
                               const Executor& executor) {
  const auto probe_of = [&](Index i, Neighbors& found) {
    return probe_into(found, i, queries.row(i), -1);
  };
  return places_to_rows(tree, search_all(tree, queries.rows(), count, executor, probe_of));
}

Neighbors find_neighbors(const DataView& data, const DataView* queries, Index count,
                         Distance distance, const Executor& executor) {
  check_shape(data);
  const Index available = data.rows() - (queries == nullptr ? 1 : 0);
  require<ParameterError>(count >= 1 && count <= available,
                          "the neighbour count is {}; expected 1 to {}", count, available);
  executor.report({"finding neighbours"});
  if (distance == Distance::euclidean && is_very_sparse(data)) {
    return sparse_neighbors(data, queries, count, executor);
  }
  const Space space(data, distance, executor);
  const Points points = space.place(data, executor);
  const PointTree tree(points, all_ids(points.rows()), space.norm(), executor);
  Neighbors found = queries == nullptr ? neighbors_by_row(tree, points, count, executor)
                                       : neighbors_of_queries(tree, space.place(*queries, executor),
                                                              count, executor);
  for (double& value : found.distances.values()) value = space.distance(value);
  return found;
}

Neighbors nearest_neighbors(const DataView& data, Index count, Distance distance,
                            const Execution& execution) {
  return find_neighbors(data, nullptr, count, distance, Executor(execution));
}

Neighbors nearest_neighbors(const DataView& data, const DataView& queries, Index count,
                            Distance distance, const Execution& execution) {
  return find_neighbors(data, &queries, count, distance, Executor(execution));
}

}  // namespace covey
