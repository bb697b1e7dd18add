#include <memory>

#include "core/require.h"
#include "hmm/sparse/trellis.h"

namespace covey {
namespace {

using hmm::sparse::Trellis;

/// A thread keeps its last trellis unless it is larger than this.
constexpr Index kMaxKeptNodes = 1 << 16;

}  // namespace

struct LatticeDecoder::Prepared {
  explicit Prepared(const StateGraph& source) : graph(source) {}

  hmm::sparse::Graph graph;
};

LatticeDecoder::LatticeDecoder(const StateGraph& graph)
    : prepared_(std::make_shared<const Prepared>(graph)) {}

std::vector<LatticePath> LatticeDecoder::decode(std::span<const LatticeArc> arcs, Index length,
                                                Index count, const Execution& execution) const {
  require<ParameterError>(count > 0, "the number of paths is {}; expected 1 or more", count);
  // The search keeps about 100 bytes for each step of each path.
  const Index most = std::max<Index>(100, (Index{1} << 24) / std::max<Index>(length, 1));
  require<ParameterError>(
      count <= most, "the number of paths is {}; expected at most {} at this length", count, most);
  const Executor executor(execution);
  // Taken out while in use, since the progress callback may decode too.
  thread_local std::unique_ptr<Trellis> kept;
  std::unique_ptr<Trellis> trellis = kept ? std::move(kept) : std::make_unique<Trellis>();
  trellis->run(prepared_->graph, arcs, length, executor);
  std::vector<LatticePath> paths = hmm::sparse::best_paths(*trellis, count, executor);
  if (trellis->n_nodes() + length <= kMaxKeptNodes) kept = std::move(trellis);
  return paths;
}

std::vector<LatticePath> LatticeDecoder::decode(MatrixView<double> log_scores, Index count,
                                                const Execution& execution) const {
  require<DataError>(log_scores.cols() == prepared_->graph.n_labels(),
                     "the scores have {} columns, but there are {} labels", log_scores.cols(),
                     prepared_->graph.n_labels());
  std::vector<LatticeArc> arcs(log_scores.rows());
  for (Index t = 0; t < log_scores.rows(); ++t) {
    arcs[t] = {t, t + 1, {log_scores.row(t), log_scores.row(t + 1)}};
  }
  return decode(arcs, log_scores.rows(), count, execution);
}

}  // namespace covey
