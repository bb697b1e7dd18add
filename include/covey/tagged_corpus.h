#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/matrix.h"

namespace covey {

/// Strings, numbered in the order in which they were first added.
class Vocabulary {
 public:
  static constexpr Label kAbsent = -1;

  /// The number of `name`, which is added if it is new.
  Label add(std::string_view name);
  Label find(std::string_view name) const;
  const std::vector<std::string>& names() const { return names_; }
  Index size() const { return std::ssize(names_); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    Label number = kAbsent;
  };
  /// The slot that holds `name`, or the free one where it belongs.
  std::size_t place_of(std::string_view name, std::uint32_t hash) const;

  std::vector<std::string> names_;
  // Open addressing: with std::unordered_map, looking up took as long as all the rest of tagging.
  std::vector<Slot> slots_ = std::vector<Slot>(8);
};

/// Sequences of symbols, each with its tag. Takes 8 bytes for each.
class TaggedCorpus {
 public:
  struct Token {
    Label symbol = 0;
    Label tag = 0;
  };

  /// Adds a sequence, or nothing if it is empty. Throws `DataError`, and adds nothing, unless
  /// there is one tag for each symbol and all are UTF-8 and not empty.
  void add(std::span<const std::string_view> symbols, std::span<const std::string_view> tags);

  Index size() const { return std::ssize(starts_) - 1; }
  Index n_tokens() const { return std::ssize(tokens_); }
  std::span<const Token> sequence(Index i) const {
    return {tokens_.data() + starts_[i], tokens_.data() + starts_[i + 1]};
  }
  const Vocabulary& symbols() const { return symbols_; }
  const Vocabulary& tags() const { return tags_; }

 private:
  Vocabulary symbols_;
  Vocabulary tags_;
  std::vector<Token> tokens_;
  std::vector<Index> starts_{0};
};

}  // namespace covey
