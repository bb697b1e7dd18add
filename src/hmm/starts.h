// Starting models. Each is estimated from a guess at the rows' states, and the guesses differ in
// kind, because states show in different ways: in single rows, in stretches of them, or only in
// what follows what.
#pragma once

#include "core/executor.h"
#include "covey/random.h"
#include "hmm/outline.h"
#include "hmm/subsample.h"

namespace covey::hmm {

class Starts {
 public:
  /// The arguments must outlive it.
  Starts(const Outline& outline, const Subsample& sample, const HmmOptions& options,
         const Executor& executor);

  /// The i-th start, on any thread.
  HmmModel operator()(Index i) const;
  /// A start from the rows' `states`, in which `spare` takes over some of the rows of `whole`.
  HmmModel split(std::vector<Label> states, Label whole, Label spare, Index draw) const;

 private:
  struct Guess {
    std::vector<Label> states;  ///< of each row, or -1
    bool in_order = true;       ///< whether it says anything about the transitions
    double blur = 0.1;          ///< how much of every row goes to every state
  };

  Guess guess(Index i, Random& random) const;
  std::vector<Label> cluster_windows(const Matrix<float>& features, Index k, Index width,
                                     bool with_care, Random& random) const;
  std::vector<Label> cut_sequences(bool evenly, Random& random) const;
  std::vector<Label> scatter_symbols(Random& random) const;
  std::vector<Label> split_states(std::span<const Label> states, Index n_mix, Random& random) const;
  void defer_to_known(std::vector<Label>& states) const;
  HmmModel estimate(const Guess& guessed, bool with_chain, Random& random) const;
  void estimate_emission(HmmEmission& emission, std::span<const Label> labels, double blur) const;
  void estimate_chain(MarkovChain& chain, const Guess& guess, Random& random) const;

  const Outline& outline_;
  const Subsample& sample_;
  const HmmOptions& options_;
  const Executor& executor_;
  Index states_;
  bool symbols_;
  Matrix<float> features_;  ///< in which distances mean something, whatever the units
};

}  // namespace covey::hmm
