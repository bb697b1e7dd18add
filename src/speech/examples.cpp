#include "speech/examples.h"

#include <cmath>
#include <numeric>

namespace covey::speech {
namespace {

// Each copy draws its conditions from these ranges.
constexpr double kLongestPause = 0.15;  ///< seconds
/// In dB below the loudest frame. The faintest is under the features' floor: digital silence.
constexpr double kLoudestNoise = 15, kFaintestNoise = 75;
constexpr double kSteepestTilt = 40;       ///< dB by which noise falls across the filters
constexpr double kLoudestNeighbor = 20;    ///< dB above the word
constexpr double kLargestWarp = 1.0 / 23;  ///< of the filters' span; about 7% in frequency

Spectrogram white_noise(const FrontEnd& front_end) {
  Random random(0);
  Audio noise{std::vector<float>(4 * front_end.sample_rate()), front_end.sample_rate()};
  for (float& sample : noise.samples) sample = static_cast<float>(random.uniform() - 0.5);
  return front_end.analyze(noise, Executor({1}));
}

float from_decibels(double decibels) { return static_cast<float>(std::pow(10, decibels / 10)); }

/// Reads each filter's energy from a nearby place, as a longer or shorter vocal tract would move
/// the formants. The mel scale is linear at its low end, so the shift tapers there.
void warp(MatrixView<float> energies, double shift, float* out) {
  const Index filters = energies.cols();
  for (Index f = 0; f < filters; ++f) {
    const double moved = f + shift * std::min(filters * 1.0, 2.3 * (f + 1));
    const double place = std::clamp(moved, 0.0, filters - 1.0);
    const auto below = static_cast<Index>(place);
    const Index above = std::min(below + 1, filters - 1);
    const auto share = static_cast<float>(place - below);
    for (Index t = 0; t < energies.rows(); ++t) {
      out[t * filters + f] = (1 - share) * energies(t, below) + share * energies(t, above);
    }
  }
}

/// Adds a stretch of `white` noise, tilted, with a mean level of `level`.
void add_noise(Matrix<float>& energies, MatrixView<float> white, double tilt, float level,
               Random& random) {
  const Index filters = energies.cols(), first = random.below(white.rows());
  const auto noise = [&](Index t) { return white.row((first + t) % white.rows()); };
  std::vector<float> gains(filters);
  for (Index f = 0; f < filters; ++f) gains[f] = from_decibels(-tilt * f / filters);
  float total = 0;
  for (Index t = 0; t < energies.rows(); ++t) {
    total += std::transform_reduce(gains.begin(), gains.end(), noise(t), 0.0F);
  }
  for (float& gain : gains) gain *= level * (static_cast<float>(energies.rows()) / total);
  for (Index t = 0; t < energies.rows(); ++t) {
    const float* row = noise(t);
    for (Index f = 0; f < filters; ++f) energies(t, f) += gains[f] * row[f];
  }
}

}  // namespace

Range find_word(const Spectrogram& spectrogram, Index least_frames) {
  // The stretch with the largest sum, where a loud frame makes up for three quiet ones.
  const std::vector<bool> loud = loud_frames(spectrogram);
  Range word;
  for (Index t = 0, begin = 0, sum = 0, best = 0; t < spectrogram.n_frames(); ++t) {
    sum += loud[t] ? 3 : -1;
    if (sum > best) best = sum, word = {begin, t + 1};
    if (sum <= 0) sum = 0, begin = t + 1;
  }
  if (word.size() >= least_frames) return word;
  const Index begin = std::clamp<Index>((word.begin + word.end - least_frames) / 2, 0,
                                        spectrogram.n_frames() - least_frames);
  return {begin, begin + least_frames};
}

Augmenter::Augmenter(const FrontEnd& front_end)
    : front_end_(front_end), white_noise_(white_noise(front_end)) {}

Example Augmenter::copy(const Spectrogram& original, Range word, Random& random) const {
  const auto between = [&](double low, double high) {
    return low + (high - low) * random.uniform();
  };
  const auto pause = [&] {
    return static_cast<Index>(between(0, kLongestPause) / front_end_.step());
  };
  const Index before = pause();
  Matrix<float> energies(before + original.n_frames() + pause(), original.energies.cols());
  warp(original.energies, between(-kLargestWarp, kLargestWarp), energies.row(before));
  const double tilt = between(0, kSteepestTilt);
  const float level = original.peak * from_decibels(-between(kLoudestNoise, kFaintestNoise));
  add_noise(energies, white_noise_.energies, tilt, level, random);
  Spectrogram spectrogram(std::move(energies));
  spectrogram.peak *= from_decibels(kLoudestNeighbor * std::pow(random.uniform(), 2));
  return {front_end_.features(spectrogram), {before + word.begin, before + word.end}};
}

}  // namespace covey::speech
