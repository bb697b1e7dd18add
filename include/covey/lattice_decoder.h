// Exact decoding where each position has few candidates and each state few transitions: tagging,
// input methods, word loops. hmm.h has the dense recursions.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

/// Which labels may follow which, and how likely they are. A state is whatever the past must be
/// remembered by: an HMM's state, or the last two tags. Paths start in state 0.
///
/// Scores need not be normalised. -infinity means impossible; NaN and +infinity are refused.
struct StateGraph {
  static constexpr Label kNone = -1;

  /// Reads one candidate of the lattice. A state may have several for the same label.
  struct Transition {
    Label from = 0;
    Label to = 0;
    Label label = 0;
    Label output = kNone;  ///< what it adds to the result, such as a word at its first frame
    double log_probability = 0;
  };

  struct State {
    double log_end = 0;  ///< added to a path that ends here
    /// A label for which this state has no transition is read as this other state would read it,
    /// at the price of `log_backoff`. So a smoothed n-gram model lists only what it has seen.
    Label backoff = kNone;
    double log_backoff = 0;
  };

  Index n_labels = 0;
  std::vector<State> states{};
  std::vector<Transition> transitions{};  ///< in any order
};

/// The candidates that can explain the observations [begin, end). It owns nothing.
struct LatticeArc {
  Index begin = 0;
  Index end = 0;
  std::span<const double> log_scores{};  ///< of those observations, under each candidate
  std::span<const Label> labels{};       ///< the candidates, all different; empty means 0, 1, 2...
};

struct LatticeStep {
  Index begin = 0;
  Index end = 0;
  Label label = 0;
  Label output = StateGraph::kNone;
};

struct LatticePath {
  std::vector<LatticeStep> steps;
  double log_probability = 0;
};

/// A graph prepared for decoding. It never changes: copies are cheap and threads may share one.
class LatticeDecoder {
 public:
  /// Throws `ParameterError`, naming the entry, unless the graph is valid.
  explicit LatticeDecoder(const StateGraph& graph);

  /// The best path from position 0 to `length` for each of the `count` best sequences of outputs,
  /// best first. There are fewer if fewer are possible, and none if no path is. `arcs` may come in
  /// any order. Takes 24 bytes for each state that can be reached at each position, and one thread.
  std::vector<LatticePath> decode(std::span<const LatticeArc> arcs, Index length, Index count = 1,
                                  const Execution& execution = {}) const;

  /// The same for an ordinary HMM: a row for each observation and a column for each label.
  std::vector<LatticePath> decode(MatrixView<double> log_scores, Index count = 1,
                                  const Execution& execution = {}) const;

 private:
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

}  // namespace covey
