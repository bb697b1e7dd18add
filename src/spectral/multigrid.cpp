#include "spectral/multigrid.h"

#include <algorithm>
#include <numeric>

namespace covey {
namespace {

using kernels::Block;

constexpr double kDamping = 0.75;
/// A correction that is constant on each aggregate has too much energy, so it falls short.
constexpr double kOvercorrection = 1.6;
/// Keeps the inverse finite, and rounding errors small, where the graph all but falls apart.
constexpr double kShift = 1e-13;
/// A link is strong if it has this share of the heaviest at both of its ends.
constexpr double kStrongShare = 0.25;

/// Sets each node's aggregate, and returns their number. Each has two nodes or more.
Index aggregate(const Graph& graph, std::vector<Id>& parents, const Executor& executor) {
  std::vector<Link> heaviest(graph.rows, {-1, 0});
  executor.for_blocks(graph.rows, nodes_per_block(graph), [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      Link best{-1, 0};
      for_each_link(graph, i, [&](Id j, double weight) {
        if (weight > best.weight) best = {j, weight};
      });
      heaviest[i] = best;
    }
  });
  parents.assign(graph.rows, -1);
  Id count = 0;
  std::vector<Id> free;
  for (Id i = 0; i < graph.rows; ++i) {
    if (parents[i] >= 0) continue;
    free.clear();
    Index taken = 0;
    for_each_link(graph, i, [&](Id j, double weight) {
      if (weight < kStrongShare * std::max(heaviest[i].weight, heaviest[j].weight)) return;
      if (parents[j] < 0) {
        free.push_back(j);
      } else {
        ++taken;
      }
    });
    if (std::ssize(free) <= taken) continue;
    parents[i] = count++;
    for (const Id j : free) parents[j] = parents[i];
  }
  for (Id i = 0; i < graph.rows; ++i) {
    if (parents[i] >= 0 || heaviest[i].to < 0) continue;
    // The rest join an aggregate that pulls on them, or else start one with their closest
    // neighbour.
    Link host{heaviest[i].to, kStrongShare * heaviest[i].weight};
    for_each_link(graph, i, [&](Id j, double weight) {
      if (parents[j] >= 0 && weight > host.weight) host = {j, weight};
    });
    if (parents[host.to] < 0) parents[host.to] = count++;
    parents[i] = parents[host.to];
  }
  return count;
}

}  // namespace

Multigrid::Multigrid(const Graph& graph, std::vector<double> masses, Index width,
                     const Executor& executor)
    : executor_(executor) {
  for (const Graph* current = &graph;;) {
    Level& level = levels_.emplace_back();
    level.graph = current;
    level.gains = degrees_of(*current, executor);
    for (Index i = 0; i < current->rows; ++i) {
      level.gains[i] = kDamping / (level.gains[i] + kShift * masses[i]);
    }
    level.scratch = OwnedBlock(current->rows, width);
    const Index n_aggregates = aggregate(*current, level.parents, executor);
    if (n_aggregates <= 1) break;
    level.coarse_target = OwnedBlock(n_aggregates, width);
    level.coarse_x = OwnedBlock(n_aggregates, width);
    std::vector<double> coarse_masses(n_aggregates);
    for (Index i = 0; i < current->rows; ++i) {
      if (level.parents[i] >= 0) coarse_masses[level.parents[i]] += masses[i];
    }
    masses = std::move(coarse_masses);
    current = &coarsen(level, n_aggregates);
  }
}

const Graph& Multigrid::coarsen(Level& level, Index n_aggregates) {
  std::vector<Index>& starts = level.member_starts;
  starts.assign(n_aggregates + 1, 0);
  for (const Id parent : level.parents) {
    if (parent >= 0) ++starts[parent];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  level.members.resize(starts.back());
  for (auto i = static_cast<Id>(level.graph->rows - 1); i >= 0; --i) {
    if (level.parents[i] >= 0) level.members[--starts[level.parents[i]]] = i;
  }
  PerWorker<std::vector<double>> scratch(executor_);
  const auto append_row = [&](Index coarse, std::vector<Link>& links) {
    std::vector<double>& sums = scratch.local(n_aggregates);
    const std::size_t first = links.size();
    for (Index at = starts[coarse]; at < starts[coarse + 1]; ++at) {
      for_each_link(*level.graph, level.members[at], [&](Id j, double weight) {
        const Id other = level.parents[j];
        if (other == coarse || other < 0) return;
        if (sums[other] == 0) links.push_back({other});
        sums[other] += weight;
      });
    }
    for (Link& link : std::span(links).subspan(first))
      link.weight = std::exchange(sums[link.to], 0);
  };
  const Index block = divide_up(nodes_per_block(*level.graph) * n_aggregates, level.graph->rows);
  return coarse_graphs_.emplace_back(build_sparse(n_aggregates, block, executor_, append_row));
}

void Multigrid::relax(const Level& level, Block x, Block out,
                      const kernels::Relaxation& relaxation) const {
  executor_.for_blocks(level.graph->rows, nodes_per_block(*level.graph), [&](Range nodes) {
    kernels::apply_laplacian(edges_of(*level.graph), nodes, x, out.from_row(nodes.begin),
                             relaxation);
  });
}

void Multigrid::restrict_to_coarse(const Level& level, Block residual) const {
  executor_.for_blocks(std::ssize(level.member_starts) - 1, 256, [&](Range aggregates) {
    for (Index coarse = aggregates.begin; coarse < aggregates.end; ++coarse) {
      double* sum = level.coarse_target.row(coarse);
      std::fill_n(sum, residual.width, 0.0);
      for (Index at = level.member_starts[coarse]; at < level.member_starts[coarse + 1]; ++at) {
        const double* row = residual.row(level.members[at]);
        for (Index j = 0; j < residual.width; ++j) sum[j] += row[j];
      }
    }
  });
}

void Multigrid::add_coarse_correction(const Level& level, double factor) const {
  executor_.for_blocks(level.graph->rows, 1024, [&](Range nodes) {
    for (Index i = nodes.begin; i < nodes.end; ++i) {
      if (level.parents[i] < 0) continue;
      double* row = level.scratch.row(i);
      const double* correction = level.coarse_x.row(level.parents[i]);
      for (Index j = 0; j < level.scratch.width; ++j) row[j] += factor * correction[j];
    }
  });
}

void Multigrid::cycle(std::size_t depth, Block target, Block x, bool from_zero) {
  const Level& level = levels_[depth];
  const kernels::Relaxation jacobi{target, level.gains.data()};
  if (from_zero) {
    executor_.for_blocks(level.graph->rows, 1024, [&](Range nodes) {
      for (Index i = nodes.begin; i < nodes.end; ++i) {
        const double gain = level.gains[i];
        for (Index j = 0; j < x.width; ++j) level.scratch.row(i)[j] = gain * target.row(i)[j];
      }
    });
  } else {
    relax(level, x, level.scratch, jacobi);
  }
  // On a dense graph, adding the two corrections does nearly as well, and needs no product.
  const bool additive = is_dense(*level.graph);
  if (depth + 1 < levels_.size()) {
    if (!additive) relax(level, level.scratch, x, {target});
    restrict_to_coarse(level, additive ? target : x);
    cycle(depth + 1, level.coarse_target, level.coarse_x, true);
    // A second visit, where it is cheap, keeps the error from growing with the depth. It also damps
    // the overshoot of the levels below, which would otherwise compound.
    const bool twice = levels_[depth + 1].graph->values.size() * 5 < level.graph->values.size() * 2;
    if (twice) cycle(depth + 1, level.coarse_target, level.coarse_x, false);
    add_coarse_correction(level, twice && !additive ? kOvercorrection : 1);
  }
  if (!additive) return relax(level, level.scratch, x, jacobi);
  for (Index i = 0; i < level.graph->rows; ++i)
    std::copy_n(level.scratch.row(i), x.width, x.row(i));
}

}  // namespace covey
