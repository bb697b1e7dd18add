#pragma once

#include "covey/tagger.h"

namespace covey::tagging {

struct TagShare {
  Label tag = 0;
  double share = 0;
};

/// Adds to the tag's entry, which is made if there is none.
void add_share(std::vector<TagShare>& shares, Label tag, double share);

/// Guesses a symbol's tag from rare symbols that look like it, and from itself in another case.
class Guesser {
 public:
  explicit Guesser(const TaggerModel& model);

  /// P(tag | spelling), without the tags that are far less probable than the best.
  std::vector<TagShare> guess(std::string_view symbol) const;

 private:
  /// Tags counted under keys.
  class Tallies {
   public:
    void add(std::string_view key, Label tag, double weight);
    /// Moves `shares` towards what was counted under `key`; `prior` is the weight that they keep.
    bool blend(std::string_view key, double prior, std::vector<double>& shares) const;

   private:
    Vocabulary keys_;
    std::vector<std::vector<TagShare>> counts_;
  };

  std::vector<double> prior_;
  Tallies endings_;
  Tallies cases_;
};

}  // namespace covey::tagging
