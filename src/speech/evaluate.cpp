#include <map>
#include <set>
#include <sstream>

#include "covey/speech.h"
#include "io/text.h"
#include "speech/recordings.h"

namespace covey {
namespace {

constexpr Index kNoWord = -1;

/// Numbers the model's words, and any others as they come.
class Vocabulary {
 public:
  explicit Vocabulary(const SpeechModel& model) {
    for (const WordModel& word : model.words) number(word.word);
    n_known_ = std::ssize(words_);
  }

  const std::vector<std::string>& words() const { return words_; }

  Index number(const std::string& word) {
    const auto [place, added] = numbers_.emplace(io::lower_case(word), words_.size());
    if (added) words_.push_back(word);
    return place->second;
  }

  bool is_known(const std::string& word) const {
    const auto place = numbers_.find(io::lower_case(word));
    return place != numbers_.end() && place->second < n_known_;
  }

  /// Cuts a text at its spaces, except within the longest phrases that the model has as words.
  std::vector<std::string> split(const std::string& text) const {
    constexpr std::size_t kLongestPhrase = 16;
    std::istringstream stream(text);
    std::vector<std::string> parts, words;
    for (std::string part; stream >> part;) parts.push_back(part);
    for (std::size_t first = 0, next = 0; first < parts.size(); first = next) {
      std::string phrase = words.emplace_back(parts[first]);
      next = first + 1;
      for (std::size_t i = next; i < std::min(parts.size(), first + kLongestPhrase); ++i) {
        phrase += " " + parts[i];
        if (is_known(phrase)) words.back() = phrase, next = i + 1;
      }
    }
    return words;
  }

 private:
  std::vector<std::string> words_;
  std::map<std::string, Index> numbers_;
  Index n_known_ = 0;
};

/// Pairs of a word said and the word heard for it, with the fewest edits. Either may be `kNoWord`.
std::vector<std::pair<Index, Index>> align(const std::vector<Index>& said,
                                           const std::vector<SpokenWord>& heard) {
  Matrix<std::int32_t> edits(std::ssize(said) + 1, std::ssize(heard) + 1);
  const auto by_pairing = [&](Index i, Index j) {
    return edits(i - 1, j - 1) + (said[i - 1] == heard[j - 1].word ? 0 : 1);
  };
  for (Index i = 0; i < edits.rows(); ++i) {
    for (Index j = 0; j < edits.cols(); ++j) {
      edits(i, j) = i == 0 || j == 0
                        ? static_cast<std::int32_t>(i + j)
                        : std::min({by_pairing(i, j), edits(i - 1, j) + 1, edits(i, j - 1) + 1});
    }
  }
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = std::ssize(said), j = std::ssize(heard); i + j > 0;) {
    const bool paired = i > 0 && j > 0 && edits(i, j) == by_pairing(i, j);
    const bool deleted = !paired && i > 0 && edits(i, j) == edits(i - 1, j) + 1;
    pairs.emplace_back(paired || deleted ? said[--i] : kNoWord,
                       deleted ? kNoWord : heard[--j].word);
  }
  return pairs;
}

double share_right(const std::vector<std::vector<Index>>& said,
                   const std::vector<std::vector<Hypothesis>>& heard) {
  double right = 0;
  for (std::size_t i = 0; i < said.size(); ++i) {
    right += std::ranges::equal(said[i], heard[i].at(0).words, {}, {}, &SpokenWord::word) ? 1 : 0;
  }
  return right / said.size();
}

}  // namespace

double SpeechEvaluation::word_error_rate() const {
  return static_cast<double>(substitutions + deletions + insertions) / words_said;
}

SpeechEvaluation evaluate(const Recognizer& recognizer, std::span<const Recording> recordings,
                          std::optional<Grammar> grammar, bool adapt, const Execution& execution) {
  speech::require_words(recordings);
  Vocabulary vocabulary(recognizer.model());
  const auto is_string = [&](const Recording& recording) {
    const std::vector<std::string> words = vocabulary.split(recording.word);
    return !vocabulary.is_known(recording.word) && words.size() > 1 &&
           std::ranges::all_of(words, [&](const auto& word) { return vocabulary.is_known(word); });
  };
  SpeechEvaluation result{grammar.value_or(
      std::ranges::any_of(recordings, is_string) ? Grammar::connected : Grammar::word)};

  std::vector<std::vector<Index>> said;
  std::set<std::string_view> speakers;
  for (const Recording& recording : recordings) {
    said.emplace_back();
    for (const std::string& word : result.grammar == Grammar::word
                                       ? std::vector{recording.word}
                                       : vocabulary.split(recording.word)) {
      said.back().push_back(vocabulary.number(word));
    }
    if (adapt && !recording.speaker.empty()) speakers.insert(recording.speaker);
  }
  result.words = vocabulary.words();
  result.speakers = std::ssize(speakers);
  const Index size = std::ssize(result.words);
  require<DataError>(size <= 2 * speech::kMostWords,
                     "the recordings have {} words that the model lacks; is it the right column?",
                     size - std::ssize(recognizer.model().words));

  auto heard = recognizer.recognize(recordings, {result.grammar, 1, false}, execution);
  result.unadapted_accuracy = share_right(said, heard);
  if (!speakers.empty()) heard = recognizer.recognize(recordings, {result.grammar}, execution);
  result.accuracy = share_right(said, heard);

  result.confusion = {size + 1, size + 1};
  for (std::size_t i = 0; i < said.size(); ++i) {
    result.heard.push_back(recognizer.text(heard[i][0]));
    result.words_said += std::ssize(said[i]);
    for (const auto& [from, to] : align(said[i], heard[i][0].words)) {
      ++result.confusion(from == kNoWord ? size : from, to == kNoWord ? size : to);
      if (from == to) continue;
      ++(from == kNoWord ? result.insertions
         : to == kNoWord ? result.deletions
                         : result.substitutions);
    }
  }
  return result;
}

}  // namespace covey
