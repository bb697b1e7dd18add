// Sound, and the features by which speech is recognised. Needs COVEY_BUILD_SPEECH.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/execution.h"
#include "covey/matrix.h"

namespace covey {

/// One channel. Full scale is -1 to 1.
struct Audio {
  std::vector<float> samples{};
  int sample_rate = 0;
  std::string name = "the audio";  ///< for messages
};

/// Reads WAV, FLAC or whatever else libsndfile knows, and averages the channels. "-" is standard
/// input. Throws `DataError`, naming the file and the time, if it is damaged or cut short.
Audio read_audio(const std::string& path);

Audio resample(const Audio& audio, int sample_rate);

enum class Normalization {
  none,
  level,  ///< the loudest frame has energy 1, so the gain makes no difference
  /// Each coefficient has mean 0 over the speech, which undoes the microphone's colour. A single
  /// word is too short for it: its mean is part of what tells it from others.
  mean,
  mean_variance,  ///< and variance 1
};

/// Times are in seconds and frequencies in Hz.
struct MfccOptions {
  std::optional<int> sample_rate{};  ///< resample to this first
  double window = 0.025;
  double step = 0.010;  ///< frame t is centred on (t + 1/2) steps
  double preemphasis = 0.97;
  Index n_filters = 23;
  double low_frequency = 100;
  std::optional<double> high_frequency{};  ///< unset means 95% of half the sample rate
  Index n_coefficients = 13;               ///< the first is the level
  /// A floor this many dB below the loudest frame is added to the filters' energies, so that
  /// digital silence is no outlier. Infinity adds none.
  double dynamic_range = 60;
  Normalization normalization = Normalization::level;
  int deltas = 2;         ///< 1 appends each coefficient's slope, and 2 the slope's slope too
  Index delta_width = 3;  ///< slopes are fitted to this many frames on each side
  bool trim = false;      ///< leave out the silence before and after the speech
};

/// Mel-frequency cepstral coefficients: a row for each frame, of `n_coefficients` x (1 + `deltas`).
/// Throws `DataError` if the audio is empty, silent, shorter than a window or not finite.
Matrix<float> mfcc(const Audio& audio, const MfccOptions& options = {},
                   const Execution& execution = {});

}  // namespace covey
