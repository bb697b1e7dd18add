#include "kmeans/two_means.h"

#include "kmeans/checks.h"
#include "kmeans/hartigan.h"
#include "kmeans/lloyd.h"
#include "kmeans/seeding.h"
#include "kmeans/solve.h"

namespace covey::kmeans {
namespace {

/// Rows spread evenly over all, or none if those are few.
std::vector<Index> draw_sample(const Rows& rows, Random& random) {
  const Index sample_size = std::max<Index>(512, rows.size() / 16);
  if (rows.size() < 2 * sample_size) return {};
  std::vector<Index> chosen(sample_size);
  const Index stride = rows.size() / sample_size;
  for (Index s = 0; s < sample_size; ++s)
    chosen[s] = s * rows.size() / sample_size + random.below(stride);
  if (std::ranges::none_of(chosen, [&](Index i) { return rows.weight(i) > 0; })) return {};
  return chosen;
}

/// Where each of Lloyd's iterations would spend its time on the centres, single moves spend none.
/// A cluster that grows from one row keeps rows of a kind together. The border between two seeds
/// would cut through every kind, by the columns that are common to all.
HartiganSplit split_by_moves(Rows& rows, const BisectingOptions& options, Random& random) {
  constexpr int kMostSweeps = 10;
  const Index founder = seed_rows(rows, 2, options.init, random)[1];
  return hartigan_split(rows, founder, std::min(kMostSweeps, options.max_iter));
}

/// For many rows, the better of two whole runs on a sample, where iterations are cheap.
Centers find_start(Rows& rows, const BisectingOptions& options, Random& random) {
  std::vector<Index> chosen = draw_sample(rows, random);
  if (rows.are_mostly_zero()) {
    if (chosen.empty()) return split_by_moves(rows, options, random).centers;
    HartiganSplit starts[2];
    const std::uint64_t seed = random.bits();
    rows.executor().for_each(2, [&](Index run) {
      Random stream(seed, run);
      starts[run] = split_by_moves(*rows.subset(chosen, {}), options, stream);
    });
    return std::move(starts[starts[1].sse < starts[0].sse ? 1 : 0].centers);
  }
  if (chosen.empty()) return seed_centers(rows, 2, options.init, random);
  const KMeansOptions runs{.n_clusters = 2,
                           .init = options.init,
                           .n_init = 2,
                           .max_iter = options.max_iter,
                           .tol = options.tol,
                           .effort = 0,
                           .seed = random.bits()};
  return solve(*rows.subset(std::move(chosen), {expected_passes(runs)}), runs, false).model.centers;
}

}  // namespace

std::optional<Split> two_means(const Rows& all, const std::vector<Index>& members,
                               const BisectingOptions& options, std::uint64_t stream) {
  constexpr Index kUsualPasses = 10;
  const auto rows = all.subset(members, {kUsualPasses * options.n_init});
  Random random(options.seed, stream);
  Partition partition(*rows);
  std::optional<Split> best;
  for (int start = 0; start < options.n_init; ++start) {
    Centers centers = options.start ? checked_start(options.start(members, random.bits()), 2, *rows)
                                    : find_start(*rows, options, random);
    const LloydRun run = run_lloyd(partition, centers, {options.max_iter, options.tol});
    if (partition.count(0) == 0 || partition.count(1) == 0) continue;
    if (best && run.sse >= best->sse()) continue;
    best =
        Split{.halves = {}, .converged = run.converged, .method = std::string(rows->method_name())};
    const std::vector<Label>& labels = partition.labels();
    Index* next[2];
    for (Label side = 0; side < 2; ++side) {
      Cluster& half = best->halves[side];
      half = {std::vector<Index>(std::ranges::count(labels, side)),
              {centers.row(side), centers.row(side + 1)},
              partition.weight(side),
              partition.sse(side)};
      next[side] = half.members.data();
    }
    for (Index i = 0; i < rows->size(); ++i) *next[labels[i]]++ = members[i];
  }
  return best;
}

}  // namespace covey::kmeans
