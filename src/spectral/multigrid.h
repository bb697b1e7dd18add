#pragma once

#include <deque>
#include <vector>

#include "core/buffer.h"
#include "spectral/graph.h"

namespace covey {

/// A block that owns its values, with zero rows up to a multiple of `kernels::kBlockStep`.
class OwnedBlock : public kernels::Block {
 public:
  OwnedBlock() = default;
  OwnedBlock(Index rows, Index cols) : values_(round_up(rows, kernels::kBlockStep) * cols, 0.0) {
    static_cast<kernels::Block&>(*this) = {values_.data(), cols, cols};
  }

 private:
  Buffer<double> values_;
};

/// A rough inverse of a graph's Laplacian, by multigrid on aggregates of strongly linked nodes. It
/// makes the eigensolver's steps as good on a long thin graph as on a compact one.
class Multigrid {
 public:
  /// `graph` is borrowed. `masses` are the diagonal of the eigenproblem's right-hand side.
  Multigrid(const Graph& graph, std::vector<double> masses, Index width, const Executor& executor);

  /// Overwrites `x` with a rough solution of L x = target.
  void solve(kernels::Block target, kernels::Block x) { cycle(0, target, x, true); }

 private:
  struct Level {
    const Graph* graph = nullptr;
    std::vector<double> gains;  ///< of Jacobi's method
    std::vector<Id> parents;    ///< each node's aggregate; -1 for a node without links
    std::vector<Id> members;    ///< of each aggregate in turn
    std::vector<Index> member_starts;
    OwnedBlock scratch;
    OwnedBlock coarse_target;
    OwnedBlock coarse_x;
  };

  void cycle(std::size_t depth, kernels::Block target, kernels::Block x, bool from_zero);
  void relax(const Level& level, kernels::Block x, kernels::Block out,
             const kernels::Relaxation& relaxation) const;
  void restrict_to_coarse(const Level& level, kernels::Block residual) const;
  void add_coarse_correction(const Level& level, double factor) const;
  const Graph& coarsen(Level& level, Index n_aggregates);

  const Executor& executor_;
  std::deque<Graph> coarse_graphs_;
  std::vector<Level> levels_;
};

}  // namespace covey
