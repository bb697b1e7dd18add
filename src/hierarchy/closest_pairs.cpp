// Linkage one closest pair at a time, for few points and for given distances.
#include <algorithm>

#include "core/buffer.h"
#include "hierarchy/steps.h"
#include "kernels/distance_rows.h"

namespace covey {

Steps merge_by_passes(Points points, std::span<const double> sizes, Linkage linkage,
                      const Executor& executor) {
  Steps steps = kernels::merge_closest_points({points.row(0), points.rows(), points.cols()}, sizes,
                                              linkage, executor);
  order_steps(steps, linkage);
  return steps;
}

Steps merge_few_points(const Points& points, const Space& space, std::span<const double> sizes,
                       Linkage linkage, const Executor& executor) {
  // Rows x points x columns, below which waking another thread takes longer than the distances.
  constexpr Index kWorkPerBlock = 1'000'000;
  const Index n = points.rows();
  const PackedPoints packed(points, all_ids(n), space.norm(), executor);
  // In one block, which malloc keeps for the next call. Two halves it would give back.
  const Index room = kernels::room_for_rows(n, linkage);
  Buffer<double> memory(room + n * (n - 1) / 2);
  double* values = memory.data() + room;
  kernels::Triangle triangle{values, std::vector<Index>(n)};
  std::vector<kernels::DistanceRow> rows(n);
  for (Index i = 0; i < n; ++i) {
    triangle.starts[i] = i * (i - 1) / 2;
    rows[i] = {points.row(i), values + triangle.starts[i], i};
  }
  const bool root = space.rooted() && averages_distances(linkage);
  const Index block = round_up(divide_up(kWorkPerBlock, n * (points.cols() + 8)), 32);
  executor.for_blocks(n, block, [&](Range range) {
    kernels::fill_distances(packed.leaves(), std::span(rows).subspan(range.begin, range.size()),
                            root);
  });
  if (linkage == Linkage::ward && std::ranges::max(sizes) > 1) {
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) rows[i].distances[j] /= 0.5 / sizes[i] + 0.5 / sizes[j];
    }
  }
  Steps steps = kernels::merge_closest_rows(triangle, sizes, linkage, memory.data(), executor);
  order_steps(steps, linkage);
  for (Edge& step : steps) {
    step.length = root ? space.rescale(step.length) : space.distance(std::max(step.length, 0.0));
  }
  return steps;
}

Steps merge_in_place(const PairwiseDistances& distances, double scale, Linkage linkage,
                     const Executor& executor) {
  const Index n = distances.rows();
  if (linkage != Linkage::single) check_distances_fit(n);
  kernels::Triangle triangle{distances.after(0), std::vector<Index>(n), true};
  for (Index i = 0; i < n; ++i) triangle.starts[i] = distances.after(i) - triangle.values - i - 1;
  if (uses_centers(linkage)) triangle.squaring_scale = scale;
  Buffer<double> room(kernels::room_for_rows(n, linkage));
  Steps steps =
      kernels::merge_closest_rows(triangle, std::vector(n, 1.0), linkage, room.data(), executor);
  order_steps(steps, linkage);
  return steps;
}

}  // namespace covey
