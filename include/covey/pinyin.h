// An input method: typed keys to Chinese sentences.
#pragma once

#include "covey/tagger.h"

namespace covey {

struct PinyinCandidate {
  std::string text;
  std::string syllables;  ///< how the keys were split, with spaces between
  double log_probability = 0;
};

/// Searches all ways to split the keys into syllables, and all their characters, at once. It never
/// changes: copies are cheap and threads may share one.
class PinyinDecoder {
 public:
  /// The tagger's symbols are the syllables, and its tags are their characters.
  explicit PinyinDecoder(const Tagger& tagger);

  /// The `count` most probable sentences, best first, or all if there are fewer.
  ///
  /// No syllable crosses a space or an apostrophe. Where these cut the keys into several groups and
  /// each is a syllable, none is split further. Case is ignored, and "ü" is "v". Digits and
  /// punctuation are copied, and end a phrase. Throws `DataError`, with the place, if the keys
  /// cannot be split into the model's syllables.
  std::vector<PinyinCandidate> convert(std::string_view keys, Index count = 1,
                                       const Execution& execution = {}) const;

 private:
  struct Syllables;
  Tagger tagger_;
  std::shared_ptr<const Syllables> syllables_;
};

}  // namespace covey
