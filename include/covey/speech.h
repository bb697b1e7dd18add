// Recognising spoken words, alone or in strings. Needs COVEY_BUILD_SPEECH.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "covey/audio.h"
#include "covey/hmm.h"
#include "covey/summary.h"

namespace covey {

/// A file, or audio in memory. A call that takes several throws one `DataError` for all that it
/// cannot use.
struct Recording {
  std::string path{};
  std::optional<Audio> audio{};  ///< in place of a file
  std::string word{};            ///< what is said, for training and evaluation
  std::string speaker{};         ///< if given, the model is adapted to each one's recordings
  /// If set, says where it is listed, such as "list.csv, row 3". Only an error calls it.
  std::function<std::string()> locate{};
};

/// From a table with the columns `path` (relative to the table), `word` and, optionally, `speaker`.
/// `encoding` is as for `InputFile`.
std::vector<Recording> read_recording_list(const std::string& path,
                                           const std::string& encoding = {});

// Models

/// A chain that passes through each of its states in turn.
struct WordModel {
  std::string word{};
  std::vector<double> stay{};          ///< each state's probability of lasting another frame
  GaussianMixtureEmission emission{};  ///< with diagonal covariances

  Index n_states() const { return std::ssize(stay); }
};

struct SpeechModel {
  MfccOptions features{};  ///< with a sample rate, and without `trim`
  std::vector<WordModel> words{};
  WordModel silence{};
  /// Taken from the log-probability for each word of a string. Raise it if words are inserted.
  double word_penalty = 0;
  bool integer_words = false;  ///< the words were numbers, and Python gives them back as such
};

/// Throws `ParameterError`, naming the entry, unless the model is valid.
void validate(const SpeechModel& model);

/// The word on its own: a sequence starts in the first state and ends in the last.
HmmModel to_hmm(const WordModel& word);

// Training

struct SpeechOptions {
  /// No recording may have a lower rate than the model. Raise it if none will.
  MfccOptions features{.sample_rate = 8000};
  std::optional<Index> n_states{};  ///< for each word; unset, it follows the word's length
  std::optional<Index> n_mix{};     ///< Gaussians in each state; unset, up to 8 as the data allows
  int n_iter = 12;                  ///< Baum-Welch iterations, shared among the mixture sizes
  /// Copies of each recording with pauses, noise and another level. Unset means 1, or more for a
  /// word with few recordings. With 0, silence is learnt only from what the recordings hold.
  std::optional<Index> n_copies{};
  /// As a share of each feature's variance. More suits new speakers, and less the known ones.
  double variance_floor = 0.15;
  double word_penalty = 90;
  std::uint64_t seed = 0;
};

/// The objective is the words' log-likelihood. It jumps where the mixtures grow.
struct SpeechSummary : FitSummary {
  Index recordings = 0;
  double seconds = 0;  ///< of audio
};

struct SpeechFit {
  SpeechModel model;  ///< its words are sorted
  SpeechSummary summary;
};

/// Each recording holds its `word` once, with or without silence around it. Words that differ only
/// in case are one word, spelt as it first comes.
SpeechFit train_speech(std::span<const Recording> recordings, const SpeechOptions& options = {},
                       const Execution& execution = {});

// Recognition

enum class Grammar {
  word,       ///< one word
  connected,  ///< one word or more, with or without pauses
};

struct SpokenWord {
  Index word = 0;    ///< its place in the model's `words`
  double start = 0;  ///< in seconds
  double end = 0;
};

struct Hypothesis {
  std::vector<SpokenWord> words;
  double score = 0;  ///< the log-probability of the best path and the whole recording
};

struct RecognitionOptions {
  Grammar grammar = Grammar::word;
  Index n_best = 1;
  bool adapt = true;  ///< false ignores the recordings' `speaker`
};

/// A model prepared for recognition. It never changes: copies are cheap and threads may share one.
class Recognizer {
 public:
  explicit Recognizer(SpeechModel model);

  const SpeechModel& model() const;

  /// The best hypotheses, best first, all with different words. Throws `DataError` if the audio is
  /// empty, silent, too short, or has a lower sample rate than the model.
  std::vector<Hypothesis> recognize(const Audio& audio, const RecognitionOptions& options = {},
                                    const Execution& execution = {}) const;

  /// The same for each recording. Their `word` is not read.
  std::vector<std::vector<Hypothesis>> recognize(std::span<const Recording> recordings,
                                                 const RecognitionOptions& options = {},
                                                 const Execution& execution = {}) const;

  /// The model moved towards the voice and microphone of these recordings, by their audio alone.
  SpeechModel adapt(std::span<const Recording> recordings, Grammar grammar = Grammar::word,
                    const Execution& execution = {}) const;

  /// The words with spaces between them.
  std::string text(const Hypothesis& hypothesis) const;

 private:
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

// Evaluation

struct SpeechEvaluation {
  Grammar grammar = Grammar::word;
  std::vector<std::string> heard{};  ///< for each recording
  double accuracy = 0;               ///< the share of recordings that are wholly right
  Index speakers = 0;                ///< adapted to
  double unadapted_accuracy = 0;
  /// The model's words, then any others that were said.
  std::vector<std::string> words{};
  /// Rows are said and columns heard. A last row counts insertions, and a last column deletions.
  Matrix<Index> confusion{};
  Index words_said = 0, substitutions = 0, deletions = 0, insertions = 0;

  double word_error_rate() const;
};

/// Recognises the recordings and compares the results with their `word`. An unset `grammar` is
/// `connected` if any of those is several of the model's words, with spaces between them.
SpeechEvaluation evaluate(const Recognizer& recognizer, std::span<const Recording> recordings,
                          std::optional<Grammar> grammar = {}, bool adapt = true,
                          const Execution& execution = {});

}  // namespace covey
