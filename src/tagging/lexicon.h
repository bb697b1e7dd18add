#pragma once

#include "covey/lattice_decoder.h"
#include "tagging/guesser.h"

namespace covey::tagging {

/// Lists of states, each with the log-probability that it emits a symbol, end to end.
struct Candidates {
  std::vector<Label> states;
  std::vector<double> log_scores;
  std::vector<Index> starts{0};

  void add(Label state, double log_score) {
    states.push_back(state);
    log_scores.push_back(log_score);
  }
  void end_list() { starts.push_back(std::ssize(states)); }

  /// It is valid until the next `add`.
  LatticeArc arc(Index list, Index begin, Index end) const {
    const auto size = static_cast<std::size_t>(starts[list + 1] - starts[list]);
    return {
        begin, end, {log_scores.data() + starts[list], size}, {states.data() + starts[list], size}};
  }
};

/// The emissions of a model.
class Lexicon {
 public:
  explicit Lexicon(const TaggerModel& model);

  Label find(std::string_view symbol) const { return symbols_.find(symbol); }
  /// A list for each symbol, of the states that it was seen with.
  const Candidates& seen() const { return seen_; }
  /// Whether the symbol is so rare that it may well have other tags too. An absent one is.
  bool needs_guess(Label symbol) const;
  /// Appends the list for such a symbol.
  void guess(std::string_view name, Label symbol, Candidates& guesses) const;

 private:
  Vocabulary symbols_;
  std::vector<double> symbol_totals_;
  std::vector<double> state_totals_;
  Index n_tags_;
  Candidates seen_;
  Guesser guesser_;
};

}  // namespace covey::tagging
