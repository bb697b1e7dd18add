// Runs the recursions over a batch of pieces: scaled where that is provably exact, and otherwise
// again in logarithms.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "emissions/worker.h"
#include "hmm/plan.h"
#include "hmm/prepared_chain.h"
#include "hmm/reader.h"
#include "hmm/words.h"

namespace covey::hmm {

/// What enters each block of the long sequences, before the emission of the row where it enters:
/// logarithms, with a maximum of 0.
struct Checkpoints {
  Matrix<double> ahead{};  ///< at its first row
  Matrix<double> back{};   ///< at its last row
};

/// A piece's result.
struct Passed {
  const Piece& piece;
  /// Its term of the sequence's log-likelihood, or of the best path's log-probability.
  double gain = 0;
  std::span<const double> message{};   ///< the next block's checkpoint, if there is one
  MatrixView<double> probabilities{};  ///< for its own rows, with padding
  std::span<const Label> path{};       ///< for its own rows
};

using Visit = FunctionRef<void(const Passed&)>;

/// Sums over the rows, not yet in the model's terms.
struct Tally {
  Sums starts{};
  Sums arcs[2] = {};  ///< from the scaled and from the log semiring
  EmissionTally emission{};

  Tally& operator+=(const Tally& other);
};

/// One for each thread. Pieces are visited in no set order.
class Lattice {
 public:
  Lattice(const PreparedChain& chain, const PreparedEmission& emission, const Sequences& data,
          const Checkpoints& checkpoints);

  /// Gives the gains and messages of all paths or, in the max semiring, of the best.
  void propagate(std::span<const Piece> pieces, Semiring semiring, Direction direction,
                 const std::optional<Words>& words, Visit visit);

  /// Gives gains, messages and filtered probabilities. The rows after an impossible one are 0.
  void filter(std::span<const Piece> pieces, Visit visit);

  /// Gives posteriors, and gains for whole sequences. Adds to `tally` unless it is null; the
  /// emission's part stays in `reader()`.
  void smooth(std::span<const Piece> pieces, Tally* tally, Visit visit);

  /// Gives best paths, and gains for whole sequences. A block ends in `last_state(block)`, or in
  /// its best state if that is negative.
  void decode(std::span<const Piece> pieces, FunctionRef<Label(const Piece&)> last_state,
              Visit visit);

  /// The best score of each state in each row of one sequence, and what to add to them.
  std::pair<MatrixView<double>, double> best_scores(const Piece& piece);

  Reader& reader() { return *reader_; }

 private:
  /// `ahead` and `back` stop short of the emission of the row where they hand over.
  enum class Pass { ahead, back, both };

  /// Calls `attempt(semiring)`, which marks the pieces that it has settled, until all are.
  void until_exact(std::span<const Piece> pieces, Semiring first,
                   FunctionRef<void(Semiring)> attempt);
  bool logs_are_cheaper() const;

  void load(Semiring semiring, Pass pass);
  void run_forward(Semiring semiring, Pass pass, bool keep_rows);
  /// Returns whether it could take all pieces, and is exact. If not, they must be loaded again.
  bool run_words(const Words& words, Semiring semiring, Pass pass);
  void run_backward(Semiring semiring);
  /// Writes a checkpoint or the chain's own vector in the semiring's terms. Returns whether no
  /// value is too small for a prediction of 0 to be exact.
  bool place(const Piece& piece, Direction direction, Semiring semiring, double* row) const;
  /// Visits a piece after a forward pass, unless a scaled one may be wrong.
  bool hand_over(Index s, Semiring semiring, Pass pass, bool filtering, Visit visit);
  void count(Semiring semiring, Tally& tally);
  void trace_sparse(const kernels::Strand& strand, Label* path) const;

  double* row(double* table, Index s, Index t) const {
    return table + (strands_[s].first + t) * chain_.stride();
  }
  Index n_pieces() const { return std::ssize(pieces_); }

  const PreparedChain& chain_;
  const PreparedEmission& emission_;
  const Sequences& data_;
  const Checkpoints& checkpoints_;
  std::unique_ptr<Reader> reader_;

  std::vector<Piece> pieces_;  ///< longest first
  std::vector<kernels::Strand> strands_;
  std::vector<Run> runs_;
  std::vector<char> settled_;
  std::vector<double> gains_, message_;
  Index slots_ = 0;
  kernels::Trellis trellis_;
  Scratch<double> forward_, backward_, posteriors_, scales_, extremes_;
  Scratch<std::int32_t> emission_rows_;
  Scratch<Label> path_;
  Scratch<std::uint8_t> choices_;
};

}  // namespace covey::hmm
