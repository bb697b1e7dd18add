#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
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
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::vector<std::string> names_;
  std::unordered_map<std::string, Label, Hash, std::equal_to<>> numbers_;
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
