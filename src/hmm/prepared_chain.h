// A chain in the layouts that the kernels read.
#pragma once

#include <limits>
#include <vector>

#include "core/buffer.h"
#include "covey/markov_chain.h"
#include "hmm/lazy.h"
#include "kernels/chain.h"

namespace covey::hmm {

using kernels::Semiring;

constexpr double kLogZero = -std::numeric_limits<double>::infinity();

enum class Direction { ahead, back };

/// The length of a table's row for this many states.
Index stride_for(Index states);

/// Whether no probability is so small, without being 0, that a product could underflow unseen.
bool safe_factors(std::span<const double> probabilities);

/// For each state, the arcs that lead into it, by rising source.
struct IncomingArcs {
  std::vector<Index> first;  ///< for each state, and the end
  std::vector<Label> sources;
  std::vector<Index> arcs;  ///< as numbered by `Transitions`
};

/// Immutable, and shared by the threads. The chain must outlive it.
class PreparedChain {
 public:
  explicit PreparedChain(const MarkovChain& chain);

  const MarkovChain& chain() const { return chain_; }
  Index states() const { return chain_.n_states(); }
  Index stride() const { return stride_; }
  /// Whether the kernels take all k x k entries, which is faster unless most are 0.
  bool dense() const { return dense_; }
  /// Whether no arc leads back. Such a chain never forgets where it started.
  bool one_way() const { return one_way_; }
  /// Whether the chain has zeros, and `safe_factors` holds for it.
  bool has_exact_zeros() const;

  /// Padded to `stride()`, as probabilities for the scaled semiring and otherwise as logarithms.
  const double* start(Semiring semiring) const { return &ends_(semiring != Semiring::scaled, 0); }
  const double* end(Semiring semiring) const {
    return &ends_(2 + (semiring != Semiring::scaled), 0);
  }

  const kernels::Arcs& arcs(Semiring semiring, Direction direction) const;
  /// The size of the `sums` of `kernels::count_arcs`.
  Index count_slots(Semiring semiring) const;
  /// Adds those sums to the count of each arc.
  void add_counts(Semiring semiring, std::span<const double> sums, std::span<double> counts) const;

  kernels::RankedArcs ranked() const;
  /// Row j holds the log-weights into state j.
  MatrixView<double> incoming_table() const;
  const IncomingArcs& incoming() const;
  std::span<const double> log_probabilities() const;

 private:
  struct ArcTable {
    kernels::Arcs view;
    Buffer<double> weights{};
    std::vector<Index> term_starts{};
    std::vector<std::int32_t> windows{};
    std::vector<std::int64_t> sources{};
    std::vector<Index> arcs{};  ///< for each term and lane, or -1
  };

  const ArcTable& table(Semiring semiring, Direction direction) const;
  ArcTable dense_table(Semiring semiring, Direction direction) const;
  ArcTable sparse_table(Semiring semiring, Direction direction) const;

  const MarkovChain& chain_;
  Index stride_;
  bool dense_ = true;
  bool one_way_ = false;
  Matrix<double> ends_;  ///< start, its logarithm, end, its logarithm
  Lazy<ArcTable> tables_[3][2];
  Lazy<bool> exact_zeros_;
  Lazy<Buffer<double>> log_probabilities_, ranked_, incoming_table_;
  Lazy<IncomingArcs> incoming_;
};

}  // namespace covey::hmm
