#pragma once

#include "covey/lattice_decoder.h"
#include "tagging/guesser.h"

namespace covey::tagging {

/// Lists of states, each with the log-probability that it emits a symbol, end to end.
struct Candidates {
  std::vector<Label> states;
  std::vector<double> log_scores;
  std::vector<Index> starts{0};

  /// It is valid until a list is added.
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
  /// The same, with the further tags that a rare symbol may well have.
  const Candidates& smoothed() const { return smoothed_; }
  /// Appends a list for a symbol that was not seen.
  void guess(std::string_view symbol, Candidates& lists) const;

 private:
  void add_list(std::span<const TagShare> counts, Candidates& lists) const;

  Vocabulary symbols_;
  std::vector<double> state_totals_;
  Guesser guesser_;
  Candidates seen_;
  Candidates smoothed_;
};

}  // namespace covey::tagging
