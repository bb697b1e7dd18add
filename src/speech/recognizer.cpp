#include <map>

#include "covey/speech.h"
#include "speech/adapt.h"
#include "speech/recordings.h"

namespace covey {

using namespace speech;

struct Recognizer::Prepared {
  explicit Prepared(SpeechModel valid)
      : model(std::move(valid)),
        front_end(model.features),
        network(model.words, model.silence, model.word_penalty) {}

  Matrix<float> features(const Audio& audio, const Executor& executor) const {
    const double longest = front_end.time(kMostCells / network.n_states());
    require<DataError>(
        audio.sample_rate <= 0 || audio.samples.size() <= longest * audio.sample_rate,
        "{} is too long: with this model the limit is {:.0f} s; cut it at pauses", audio.name,
        longest);
    return front_end.features(analyze_speech(front_end, audio, network.least_frames(), executor));
  }

  std::vector<Hypothesis> decode(MatrixView<float> features, const RecognitionOptions& options,
                                 const Executor& executor) const {
    std::vector<Hypothesis> hypotheses;
    for (const Alignment& alignment :
         network.decode(features, options.grammar, options.n_best, executor)) {
      Hypothesis& hypothesis = hypotheses.emplace_back(Hypothesis{{}, alignment.score});
      for (const auto& [word, frames] : alignment.segments) {
        hypothesis.words.push_back(
            {word, front_end.time(frames.begin), front_end.time(frames.end)});
      }
    }
    return hypotheses;
  }

  SpeechModel model;
  FrontEnd front_end;
  Network network;
};

Recognizer::Recognizer(SpeechModel model) {
  validate(model);
  prepared_ = std::make_shared<const Prepared>(std::move(model));
}

const SpeechModel& Recognizer::model() const { return prepared_->model; }

std::vector<Hypothesis> Recognizer::recognize(const Audio& audio, const RecognitionOptions& options,
                                              const Execution& execution) const {
  check_range(options.n_best, 1, kMostWords, "n_best");
  const Executor executor(execution);
  return prepared_->decode(prepared_->features(audio, executor), options, executor);
}

std::vector<std::vector<Hypothesis>> Recognizer::recognize(std::span<const Recording> recordings,
                                                           const RecognitionOptions& options,
                                                           const Execution& execution) const {
  check_range(options.n_best, 1, kMostWords, "n_best");
  const Executor executor(execution);
  std::vector<std::vector<Hypothesis>> results(recordings.size());
  // Only the features of recordings that wait for their speaker's model are kept.
  const auto waits = [&](Index i) { return options.adapt && !recordings[i].speaker.empty(); };
  std::vector<Matrix<float>> features(recordings.size());
  for_each_recording(recordings, executor, [&](Index i, const Audio& audio) {
    features[i] = prepared_->features(audio, executor);
    if (!waits(i))
      results[i] = prepared_->decode(std::exchange(features[i], {}), options, executor);
  });

  std::map<std::string_view, std::vector<Index>> by_speaker;
  for (Index i = 0; i < std::ssize(recordings); ++i) {
    if (waits(i)) by_speaker[recordings[i].speaker].push_back(i);
  }
  Index done = 0;
  for (const auto& speaker : by_speaker) {
    executor.report({"adapting", done++, std::ssize(by_speaker)});
    const std::vector<Index>& members = speaker.second;
    std::vector<MatrixView<float>> own;
    own.reserve(members.size());
    for (const Index i : members) own.push_back(features[i]);
    const Prepared adapted(speech::adapt(model(), own, options.grammar, executor));
    executor.for_each(std::ssize(members), [&](Index m) {
      results[members[m]] = adapted.decode(own[m], options, executor);
    });
  }
  return results;
}

SpeechModel Recognizer::adapt(std::span<const Recording> recordings, Grammar grammar,
                              const Execution& execution) const {
  require<DataError>(!recordings.empty(), "there are no recordings");
  const Executor executor(execution);
  std::vector<Matrix<float>> features(recordings.size());
  for_each_recording(recordings, executor, [&](Index i, const Audio& audio) {
    features[i] = prepared_->features(audio, executor);
  });
  const std::vector<MatrixView<float>> views(features.begin(), features.end());
  return speech::adapt(model(), views, grammar, executor);
}

std::string Recognizer::text(const Hypothesis& hypothesis) const {
  std::string text;
  for (const SpokenWord& spoken : hypothesis.words) {
    text += (text.empty() ? "" : " ") + model().words.at(spoken.word).word;
  }
  return text;
}

}  // namespace covey
