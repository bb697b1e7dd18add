#include "kernels/distance_rows.h"

#include <array>
#include <bit>
#include <limits>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distance_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/leaves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

/// For each set of lanes, those lanes in order. Highway 1.0's Compress has such a table too, but
/// g++ copies it to the stack at every call.
constexpr auto kKeptLanes = [] {
  std::array<std::array<std::int64_t, kDoubles>, 1 << kDoubles> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    for (Index lane = 0, next = 0; lane < kDoubles; ++lane) {
      if (((bits >> lane) & 1) != 0) table[bits][next++] = lane;
    }
  }
  return table;
}();

HWY_INLINE void lower(double distance, std::int64_t link, double& least, std::int64_t& least_link) {
  if (distance < least || (distance == least && link < least_link)) {
    least = distance;
    least_link = link;
  }
}

HWY_INLINE void lower(Vec<double> distances, Vec<std::int64_t> links, Vec<double>& least,
                      Vec<std::int64_t>& least_links) {
  const auto wins_tie =
      hn::And(distances == least, hn::RebindMask(Tag<double>(), links < least_links));
  const auto wins = hn::RebindMask(Tag<std::int64_t>(), hn::Or(distances < least, wins_tie));
  least = hn::Min(least, distances);
  least_links = hn::IfThenElse(wins, links, least_links);
}

}  // namespace

void fill_distances(const Leaves& leaves, std::span<const DistanceRow> rows, bool root) {
  // Each row is written a page at a time, unless so many leaves would not stay in cache.
  const Index stride = std::clamp<Index>(1024 / leaves.cols, 1, 16) * kLeafSize;
  HWY_ALIGN double distances[kTileQueries * kLeafSize];
  for (Index start = 0; start < rows.back().count; start += stride) {
    for (Index tile = 0; tile < std::ssize(rows); tile += kTileQueries) {
      const Index size = std::min<Index>(kTileQueries, std::ssize(rows) - tile);
      const double* points[kTileQueries];
      for (Index q = 0; q < kTileQueries; ++q) points[q] = rows[tile + std::min(q, size - 1)].point;
      const Index end = std::min(rows[tile + size - 1].count, start + stride);
      for (Index first = start; first < end; first += kLeafSize) {
        tile_distances(leaves, first / kLeafSize, points, distances);
        for (Index q = 0; q < size; ++q) {
          const Index count = rows[tile + q].count;
          double* out = rows[tile + q].distances + first;
          for (Index i = 0; i < std::min(kLeafSize, count - first); i += kDoubles) {
            auto values = load(distances + q * kLeafSize + i);
            if (root) values = hn::Sqrt(values);
            if (first + i + kDoubles <= count) {
              store(values, out + i);
            } else {
              store_first(Tag<double>(), values, out + i, count - first - i);
            }
          }
        }
      }
    }
  }
}

void update_minima(Minima minima, Index row, Index first, const double* distances, Index count,
                   const double* groups) {
  auto row_least = broadcast(minima.distances[row]);
  auto row_links = broadcast(minima.links[row]);
  auto row_bar = row_least;
  Index j = first;
  for (; j + kDoubles <= first + count; j += kDoubles) {
    auto values = load(distances + j - first);
    if (groups != nullptr) {
      values = hn::IfThenElse(load(groups + j) == broadcast(groups[row]),
                              broadcast(std::numeric_limits<double>::infinity()), values);
    }
    auto least = load(minima.distances + j);
    if (HWY_LIKELY(hn::AllFalse(Tag<double>(), values <= hn::Max(least, row_bar)))) continue;
    const auto links = hn::Xor(hn::Iota(Tag<std::int64_t>(), j), broadcast<std::int64_t>(row));
    auto least_links = load(minima.links + j);
    lower(values, links, least, least_links);
    store(least, minima.distances + j);
    store<std::int64_t>(least_links, minima.links + j);
    lower(values, links, row_least, row_links);
    row_bar = hn::MinOfLanes(Tag<double>(), row_least);
  }
  double lanes[kDoubles];
  std::int64_t lane_links[kDoubles];
  store(row_least, lanes);
  store<std::int64_t>(row_links, lane_links);
  for (Index i = 0; i < kDoubles; ++i) {
    lower(lanes[i], lane_links[i], minima.distances[row], minima.links[row]);
  }
  for (; j < first + count; ++j) {
    if (groups != nullptr && groups[j] == groups[row]) continue;
    lower(distances[j - first], j ^ row, minima.distances[j], minima.links[j]);
    lower(distances[j - first], j ^ row, minima.distances[row], minima.links[row]);
  }
}

void compact(double* values, const std::uint8_t* kept, Index count) {
  double* out = values;
  Index j = 0;
  for (; j + kDoubles <= count; j += kDoubles) {
    const unsigned bits = (kept[j / 8] >> (j % 8)) & ((1U << kDoubles) - 1);
    const auto order = hn::SetTableIndices(Tag<double>(), kKeptLanes[bits].data());
    store(hn::TableLookupLanes(load(values + j), order), out);
    out += std::popcount(bits);
  }
  for (; j < count; ++j) {
    *out = values[j];
    out += (kept[j / 8] >> (j % 8)) & 1;
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void fill_distances(const Leaves& leaves, std::span<const DistanceRow> rows, bool root) {
  COVEY_DISPATCH(fill_distances)(leaves, rows, root);
}

void update_minima(Minima minima, Index row, Index first, const double* distances, Index count,
                   const double* groups) {
  COVEY_DISPATCH(update_minima)(minima, row, first, distances, count, groups);
}

void compact(double* values, const std::uint8_t* kept, Index count) {
  COVEY_DISPATCH(compact)(values, kept, count);
}

}  // namespace covey::kernels
#endif
