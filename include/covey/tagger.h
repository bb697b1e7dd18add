// Supervised hidden Markov models over strings: parts of speech, word boundaries, names, pinyin.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "covey/error.h"
#include "covey/execution.h"
#include "covey/tagged_corpus.h"

namespace covey {

/// What was counted in a corpus. A `Tagger` smooths these counts into probabilities.
///
/// Each tag is a state. So is each of the first `n_lexical` emissions: with states of its own, a
/// frequent symbol, such as "to", bears on the tags around it. They are numbered after the tags.
struct TaggerModel {
  /// Stands for a state before a sequence's start or after its end.
  static constexpr Label kBoundary = -1;

  struct Emission {
    Label symbol = 0;
    Label tag = 0;
    Index count = 0;
  };

  struct Transition {
    /// The two states before, then the state that followed. A first-order model ignores the first.
    std::array<Label, 3> states{};
    Index count = 0;
  };

  int order = 2;
  std::vector<std::string> symbols{};
  std::vector<std::string> tags{};
  std::vector<Emission> emissions{};
  Index n_lexical = 0;
  std::vector<Transition> transitions{};

  Index n_states() const { return std::ssize(tags) + n_lexical; }
};

/// Throws `ParameterError`, naming the entry, unless the model is valid.
void validate(const TaggerModel& model);

struct TaggerOptions {
  /// How many earlier states a state depends on: 1, or 2, which is slower and as a rule better.
  int order = 2;
  /// Symbols seen this often get states of their own. 0 gives none, as in the textbook model. The
  /// default is 10, or 0 if that does better on held-out parts of the corpus.
  std::optional<Index> lexical_count{};
};

TaggerModel train_tagger(const TaggedCorpus& corpus, const TaggerOptions& options = {},
                         const Execution& execution = {});

struct Tagging {
  std::vector<Label> tags;  ///< places in the model's `tags`
  /// Of the tags and the symbols together. An unseen symbol counts as if it had been seen once.
  double log_probability = 0;
};

namespace tagging {
struct Prepared;
}

/// A model prepared for decoding. It never changes: copies are cheap and threads may share one.
class Tagger {
 public:
  explicit Tagger(TaggerModel model);

  const TaggerModel& model() const;
  /// Whether each of its symbols is one character, as for Chinese text.
  bool reads_characters() const;
  /// Whether the symbol was seen in training.
  bool knows(std::string_view symbol) const;

  /// The most probable tags. Every sequence has some.
  Tagging tag(std::span<const std::string_view> symbols, const Execution& execution = {}) const;
  /// The `count` most probable, best first, or all if there are fewer.
  std::vector<Tagging> best_taggings(std::span<const std::string_view> symbols, Index count,
                                     const Execution& execution = {}) const;
  /// `best_taggings` of each sequence, on several threads.
  std::vector<std::vector<Tagging>> tag_all(
      std::span<const std::vector<std::string_view>> sequences, Index count = 1,
      const Execution& execution = {}) const;

 private:
  friend class PinyinDecoder;
  std::shared_ptr<const tagging::Prepared> prepared_;
};

struct Tally {
  Index right = 0;
  Index total = 0;

  /// NaN if there is nothing to count.
  double share() const { return static_cast<double>(right) / static_cast<double>(total); }
};

/// Words, names or other spans. One is right if its ends and its type are.
struct SpanScores {
  Tally precision;
  Tally recall;

  double f1() const;
};

struct TagConfusion {
  std::string expected;
  std::string found;
  Index count = 0;
};

struct TaggerEvaluation {
  Tally tokens;
  Tally unseen;     ///< the tokens whose symbols the tagger does not know
  Tally sequences;  ///< right if all their tags are
  /// Present where the tags mark spans, as tag_spans.h describes.
  std::optional<SpanScores> spans;
  std::vector<TagConfusion> confusions;  ///< the most frequent first
};

TaggerEvaluation evaluate(const Tagger& tagger, const TaggedCorpus& corpus,
                          const Execution& execution = {});

}  // namespace covey
