// The recursions of a hidden Markov model. States lie across the lanes of a vector, and several
// stretches of observations advance in step, which hides latency and reuses each loaded weight.
// docs/hmm-method.md derives the bounds that make the scaled recursions safe.
#pragma once

#include <cstdint>
#include <span>

#include "covey/matrix.h"

namespace covey::kernels {

/// Doubles in a vector of the active instruction set.
Index chain_lanes();

enum class Semiring {
  scaled,  ///< probabilities, rescaled by powers of two; fast, and reports when it may be wrong
  log,     ///< log-probabilities; right with any zeros
  max,     ///< log-probabilities of the best path
};

/// A scaled forward pass is exact while every prediction stays above this.
constexpr double kLeastSafePrediction = 0x1p-500;
/// Where no other probability of the model is below this, a prediction of 0 is exact as well.
constexpr double kLeastSafeFactor = 0x1p-250;
/// A scaled forward-backward pass is exact while every backward value stays below this.
constexpr double kGreatestSafeBackward = 0x1p700;
/// Smaller posteriors and expected counts are below the error bound, and are taken as 0.
constexpr double kLeastPosterior = 0x1p-250;

/// Transition weights, arranged by vectors of target states.
struct Arcs {
  Index states = 0;
  Index stride = 0;  ///< `states`, rounded up to whole vectors and to a multiple of 4
  /// Dense: for each vector of targets, one vector for each source. Sparse: one for each term.
  const double* weights = nullptr;

  // Sparse only. A term holds one incoming arc for each lane.
  const Index* term_starts = nullptr;  ///< for each vector of targets, and the end
  /// For each term, the state from which one vector's load covers all its sources, or -1.
  const std::int32_t* windows = nullptr;
  const std::int64_t* sources = nullptr;  ///< for each term and lane; counted from the window

  bool dense() const { return term_starts == nullptr; }
};

/// Consecutive observations of one sequence.
struct Strand {
  Index first = 0;  ///< its first row in the tables
  Index length = 0;
  double log_scale = 0;  ///< `forward` adds what it has taken out of the values
  /// Set in the scaled semiring: by `forward` to the least prediction, and by `backward` to the
  /// greatest backward value.
  double extreme = 0;
  Label state = 0;  ///< for `trace_back`: the state in the last row
};

/// Tables with a row of `Arcs::stride` values for each observation.
struct Trellis {
  std::span<Strand> strands;  ///< longest first
  /// Observation r has row emission_rows[r] of `emissions`, whose padding is 0. One more entry
  /// is read, to prefetch.
  const double* emissions = nullptr;
  const std::int32_t* emission_rows = nullptr;
  double* forward = nullptr;
  double* backward = nullptr;
  double* posteriors = nullptr;  ///< may be `emissions`, if row r belongs to observation r
  double* scales = nullptr;      ///< one for each observation
  /// If set, a max pass over states that fit one vector writes each state's best predecessor here,
  /// and `trace_back` reads that in place of the rows of `forward`.
  std::uint8_t* choices = nullptr;
  double* extremes = nullptr;  ///< scratch: one vector for each strand
};

struct ForwardOptions {
  bool keep_rows = true;     ///< otherwise step t goes to the strand's row t % 2
  bool exact_zeros = false;  ///< predictions of 0 do not count towards `Strand::extreme`
};

/// Expects each strand's prediction in its first row of `forward`. The log semiring takes sparse
/// arcs only.
void forward(Semiring semiring, const Arcs& arcs, const Trellis& trellis, ForwardOptions options);

/// As `forward` without its emissions or rows, for states that fit one vector: step t multiplies by
/// matrix emission_rows[t] of `matrices`. Not for the log semiring.
void forward_words(Semiring semiring, const Arcs& matrices, const Trellis& trellis);

/// Follows `forward`. Expects in each strand's last row of `backward` values whose product with
/// that row of `forward` sums to 1. Writes the posteriors, and leaves backward value x emission.
void backward(Semiring semiring, const Arcs& reversed, const Trellis& trellis);

/// Adds forward(r - 1, i) x backward(r, j) over the first `rows` rows to `sums`, which is stride x
/// stride for dense arcs and shaped as the weights for sparse ones. In the log semiring the terms
/// include the weight, and are added as probabilities.
void count_arcs(Semiring semiring, const Arcs& arcs, const Trellis& trellis, Index rows,
                double* sums);

/// Log-weights of a dense chain, states x stride and padded with -infinity.
struct RankedArcs {
  Index states = 0;
  Index stride = 0;
  const double* outgoing = nullptr;
  const double* staying = nullptr;       ///< the diagonal
  const double* best_leaving = nullptr;  ///< each row's maximum off the diagonal
};

/// As `forward` in the max semiring, but skips the sources that cannot win. For many states.
void forward_skipping(const RankedArcs& arcs, const Trellis& trellis, ForwardOptions options);

/// Writes the best path of each strand, by row. Row j of `incoming` holds the log-weights of the
/// arcs into j. Of equally good predecessors the last is taken.
void trace_back(MatrixView<double> incoming, const Trellis& trellis, Label* path);

}  // namespace covey::kernels
