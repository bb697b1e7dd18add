// With few states and few symbols, a pass that keeps no rows can take several symbols in one step,
// from a table of the products of their matrices.
#pragma once

#include <optional>
#include <span>

#include "core/buffer.h"
#include "covey/hmm.h"
#include "hmm/prepared_chain.h"

namespace covey::hmm {

class Words {
 public:
  /// Nothing unless the table fits the cache, and the data is long enough to pay for it.
  static std::optional<Words> of(const PreparedChain& chain, const HmmEmission& emission,
                                 const Sequences& data, Semiring semiring, Direction direction);

  /// The symbols in a word. It divides the length of a block.
  Index length() const { return length_; }
  /// Word w's matrix, which leads from one prediction to the next, starts at row w x states.
  kernels::Arcs arcs() const { return {states_, stride_, matrices_.data()}; }
  /// Replaces symbols[t], for t from 1, by the t-th word of the symbols.
  void spell(std::span<std::int32_t> symbols) const;

 private:
  Words(const PreparedChain& chain, const Matrix<double>& probabilities, Index length,
        Semiring semiring, Direction direction);

  Index states_;
  Index stride_;
  Index length_;
  std::int32_t letters_;  ///< the symbols, and one for a missing observation
  Buffer<double> matrices_;
};

}  // namespace covey::hmm
