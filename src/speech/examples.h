// What a word is trained on: its recordings, and copies of them in other conditions.
#pragma once

#include "covey/random.h"
#include "speech/front_end.h"

namespace covey::speech {

struct Example {
  Matrix<float> features;
  Range word;  ///< the frames that hold it; the others are silence
};

/// The main stretch of loud frames, widened to `least_frames`. A click apart from it is left out.
Range find_word(const Spectrogram& spectrogram, Index least_frames);

/// Puts a word in another voice, between pauses, in noise and among louder words. That teaches the
/// models what strings, other speakers and other rooms are like, which trimmed recordings cannot.
class Augmenter {
 public:
  explicit Augmenter(const FrontEnd& front_end);

  Example copy(const Spectrogram& original, Range word, Random& random) const;

 private:
  const FrontEnd& front_end_;
  Spectrogram white_noise_;
};

}  // namespace covey::speech
