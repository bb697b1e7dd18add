// Passes a message from block to block of the long sequences, on all threads.
//
// Each stretch of blocks starts from a guess. Chains forget, so when it is run again from what the
// stretch before it really handed over, it soon meets its own earlier messages and can stop. A
// chain that does not forget is run in order, and is just as right.
#pragma once

#include <span>

#include "core/executor.h"
#include "hmm/plan.h"
#include "hmm/prepared_chain.h"

namespace covey::hmm {

/// Hands over the message that leaves a block.
using Deliver = FunctionRef<void(const Piece&, std::span<const double>)>;

struct SweepOptions {
  Direction direction = Direction::ahead;
  double guess = 0;      ///< for every entry of a message
  double tolerance = 0;  ///< messages whose entries all lie this close are the same
  bool speculate = true;
};

/// Sets row b of `messages` to what enters block b. `run(blocks, deliver)` reads those rows. It may
/// see a block more than once, and the last time counts.
void sweep(const Plan& plan, const SweepOptions& options, Matrix<double>& messages,
           const Executor& executor, FunctionRef<void(std::span<const Piece>, Deliver)> run);

}  // namespace covey::hmm
