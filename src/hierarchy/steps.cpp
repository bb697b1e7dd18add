#include "hierarchy/steps.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/memory.h"
#include "neighbors/disjoint_sets.h"

namespace covey {
namespace {

/// An integer that rises with the length.
std::uint64_t sort_key(const Edge& edge) {
  const auto bits = std::bit_cast<std::int64_t>(edge.length + 0.0);
  return static_cast<std::uint64_t>(bits ^
                                    ((bits >> 63) | std::numeric_limits<std::int64_t>::min()));
}

}  // namespace

// A comparison sort would be a fifth of single linkage in few dimensions. Radix passes over the
// leading bits leave it only the lengths that agree to six digits.
void sort_steps(Steps& steps) {
  constexpr int kDigitBits = 11;
  constexpr int kUnsortedBits = 64 - 3 * kDigitBits;
  constexpr std::size_t kFewestForRadix = 256;
  if (std::ranges::is_sorted(steps, {}, &Edge::length)) return;
  if (steps.size() < kFewestForRadix) {
    std::ranges::stable_sort(steps, {}, &Edge::length);
    return;
  }
  Steps sorted = large_vector<Edge>(steps.size());
  for (int shift = kUnsortedBits; shift < 64; shift += kDigitBits) {
    const auto digit = [&](const Edge& edge) {
      return (sort_key(edge) >> shift) % (1 << kDigitBits);
    };
    std::array<std::size_t, 1 << kDigitBits> starts{};
    for (const Edge& edge : steps) ++starts[digit(edge)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const Edge& edge : steps) sorted[starts[digit(edge)]++] = edge;
    steps.swap(sorted);
  }
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::find_if(first + 1, steps.end(), [&](const Edge& edge) {
      return (sort_key(edge) ^ sort_key(*first)) >> kUnsortedBits != 0;
    });
    if (!std::ranges::is_sorted(first, last, {}, &Edge::length)) {
      std::ranges::stable_sort(first, last, {}, &Edge::length);
    }
    first = last;
  }
}

void order_steps(Steps& steps, Linkage linkage) {
  if (!is_reducible(linkage)) return;
  if (linkage == Linkage::single) return sort_steps(steps);
  // Rounding must not sort a merge before those that made its parts.
  std::vector<double> heights(steps.size() + 1, -kNoLimit);
  for (Edge& step : steps) {
    step.length = std::max({step.length, heights[step.a], heights[step.b]});
    heights[step.a] = heights[step.b] = step.length;
  }
  sort_steps(steps);
}

Dendrogram assemble(const Steps& steps) {
  const Index n = std::ssize(steps) + 1;
  DisjointSets sets(n);
  std::vector<Id> nodes = all_ids(n);
  Dendrogram tree{large_room<Merge>(n - 1)};
  for (const Edge& step : steps) {
    const Edge& ahead = steps[std::min<Index>(&step - steps.data() + 16, n - 2)];
    for (const Id point : {ahead.a, ahead.b}) {
      sets.prefetch(point);
      __builtin_prefetch(&nodes[point]);
    }
    const Id a = sets.find(step.a);
    const Id b = sets.find(step.b);
    const auto node = static_cast<Id>(n + std::ssize(tree.merges));
    tree.merges.push_back({std::min(nodes[a], nodes[b]), std::max(nodes[a], nodes[b]), step.length,
                           sets.size(a) + sets.size(b)});
    nodes[a] = nodes[b] = node;
    sets.join(a, b);
  }
  return tree;
}

}  // namespace covey
