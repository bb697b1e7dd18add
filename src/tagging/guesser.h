#pragma once

#include "covey/tagger.h"

namespace covey::tagging {

struct TagShare {
  Label tag = 0;
  double share = 0;
};

/// Guesses a symbol's tag from rare symbols that look like it, and from itself in another case.
class Guesser {
 public:
  explicit Guesser(const TaggerModel& model);

  /// P(tag | spelling), without the tags that are far less probable than the best.
  std::vector<TagShare> guess(std::string_view symbol) const;

 private:
  struct Counts {
    std::vector<TagShare> tags;
    double total = 0;
  };

  /// Tags counted under keys.
  class Tallies {
   public:
    /// The calls come in the order of their tags.
    void add(std::string_view key, Label tag, double weight);
    /// Keeps only each key's most frequent tags, so that a guess is quick however many there are.
    void finish();
    const Counts* find(std::string_view key) const;

   private:
    Vocabulary keys_;
    std::vector<Counts> counts_;
  };

  Index n_tags_;
  Tallies endings_;
  Tallies cases_;
};

}  // namespace covey::tagging
