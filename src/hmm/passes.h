// Whole passes of one model over all sequences, on all threads.
#pragma once

#include "core/executor.h"
#include "covey/hmm_fit.h"
#include "hmm/lattice.h"

namespace covey::hmm {

/// The model must be valid, and the data must have passed `check_call`. Each pass returns a
/// log-probability for each sequence. All but `score` throw if one is impossible.
class Passes {
 public:
  Passes(const HmmModel& model, const Sequences& data, const Plan& plan, const Executor& executor);

  std::vector<double> score();
  /// `visit` is called from several threads, and in `decode` maybe again for the same piece.
  std::vector<double> filter(Visit visit);
  std::vector<double> smooth(Visit visit);
  std::vector<double> decode(Visit visit);
  /// As `smooth`, and sets the expected counts.
  std::vector<double> collect(Visit visit, HmmStatistics& statistics);

  Lattice& lattice() { return lattices_.local(chain_, *emission_, data_, checkpoints_); }
  const PreparedChain& chain() const { return chain_; }
  /// The state distribution that follows a sequence.
  std::vector<double> last_filtered(Index sequence);
  /// Throws if a sequence is impossible, naming the position.
  void require_possible();

 private:
  /// Sets the checkpoints in one direction. `ahead` also sets the long sequences' totals.
  void sweep_checkpoints(Semiring semiring, Direction direction, bool with_end = true);
  void sweep_both_ways();
  void record(const Passed& passed);
  void for_batches(Index count, FunctionRef<void(std::span<const Piece>)> body);
  Index count_tasks() const;

  const HmmModel& model_;
  const Sequences& data_;
  const Plan& plan_;
  const Executor& executor_;
  PreparedChain chain_;
  std::unique_ptr<PreparedEmission> emission_;
  Checkpoints checkpoints_;
  PerWorker<Lattice> lattices_;
  std::vector<double> totals_;
};

/// Filters a sequence block by block from where `checkpoints.ahead` leaves it.
void filter_in_order(Lattice& lattice, Checkpoints& checkpoints, Range rows, bool opens,
                     Visit visit);

/// The first of the rows that has no probability left, or -1.
Index first_impossible(MatrixView<double> filtered);

}  // namespace covey::hmm
