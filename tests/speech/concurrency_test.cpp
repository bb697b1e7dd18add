#include "covey/speech.h"
#include "support/concurrent.h"

namespace covey {
namespace {

TEST(Concurrency, Recognizer) {
  // Two tones, at a rate that has to be resampled.
  Random random(1);
  std::vector<Recording> recordings;
  for (int i = 0; i < 8; ++i) {
    Audio audio{std::vector<float>(3000), 11'025};
    for (Index t = 500; t < 2500; ++t) {
      audio.samples[t] = static_cast<float>(0.3 * std::sin((i % 2 == 0 ? 0.3 : 0.9) * t));
    }
    for (float& sample : audio.samples) sample += static_cast<float>(1e-3 * random.normal());
    recordings.push_back({.audio = audio, .word = i % 2 == 0 ? "low" : "high", .speaker = "one"});
  }
  const Recognizer recognizer(train_speech(recordings, {.n_iter = 2, .n_copies = 1}).model);
  testing::expect_as_alone("recognize", [&](auto& run) {
    testing::Numbers scores;
    for (const auto& best : recognizer.recognize(recordings, {}, run)) {
      scores.push_back(best.at(0).score);
    }
    return scores;
  });
}

}  // namespace
}  // namespace covey
