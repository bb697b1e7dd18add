// MFCCs in two steps, so that training can add noise between them without another FFT.
#pragma once

#include <span>

#include "core/executor.h"
#include "covey/audio.h"
#include "kernels/mel.h"
#include "speech/limits.h"

namespace covey::speech {

/// The top of the highest filter. Above it, resamplers begin to cut.
inline double high_frequency(const MfccOptions& options) {
  return options.high_frequency.value_or(0.475 * *options.sample_rate);
}

/// The mel filters' energies: a row for each frame.
struct Spectrogram {
  explicit Spectrogram(Matrix<float> filter_energies);

  Index n_frames() const { return energies.rows(); }

  Matrix<float> energies;
  std::vector<float> levels;  ///< each row's sum
  float peak = 0;             ///< the largest of those
};

/// The frames that stand out from the background, by their levels alone.
std::vector<bool> loud_frames(const Spectrogram& spectrogram);

class FrontEnd {
 public:
  /// `options` must have a sample rate. Throws `ParameterError` if one is out of range.
  explicit FrontEnd(const MfccOptions& options);

  int sample_rate() const { return *options_.sample_rate; }
  Index n_features() const { return options_.n_coefficients * (1 + options_.deltas); }
  /// Seconds from one frame to the next.
  double step() const { return time(1); }
  /// Seconds to the start of a frame.
  double time(Index frame) const { return static_cast<double>(frame * step_) / sample_rate(); }

  /// Checks the audio and resamples it.
  Spectrogram analyze(const Audio& audio, const Executor& executor) const;
  Matrix<float> features(const Spectrogram& spectrogram) const;

 private:
  Matrix<float> filter(std::span<const float> samples, const Executor& executor) const;
  void standardize(Matrix<float>& features, const std::vector<bool>& loud) const;

  MfccOptions options_;
  Index step_ = 0;
  kernels::SpectrumPlan plan_;
  Matrix<float> cosine_basis_;  ///< filters x coefficients
};

}  // namespace covey::speech
