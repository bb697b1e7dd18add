#pragma once

#include "tagging/lexicon.h"

namespace covey::tagging {

struct Prepared {
  /// `source` is valid.
  explicit Prepared(TaggerModel source);

  TaggerModel model;
  Lexicon lexicon;
  LatticeDecoder decoder;
  bool reads_characters;
};

}  // namespace covey::tagging
