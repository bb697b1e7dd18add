#include "speech/front_end.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/buffer.h"
#include "kernels/transpose.h"

namespace covey {
namespace speech {
namespace {

using kernels::kFramesAtOnce;
using std::numbers::pi;

constexpr Index kTaskFrames = 1024;
/// Four steps of 16-bit audio, so that dither is silence too.
constexpr float kSilentAmplitude = 0x1p-13F;
/// Above this, a frame's energy could overflow.
constexpr float kLargestSample = 1e12F;

double to_mel(double frequency) { return 1127 * std::log1p(frequency / 700); }

/// Triangles on the mel scale, each reaching to its neighbours' peaks.
std::vector<kernels::Filter> mel_filters(const MfccOptions& options, Index bins) {
  const double nyquist = *options.sample_rate / 2.0;
  const double high = high_frequency(options);
  check_range(high, 1, nyquist, "high_frequency");
  check_range(options.low_frequency, 0, high - 1, "low_frequency");
  const double low = to_mel(options.low_frequency);
  const double spacing = (to_mel(high) - low) / (options.n_filters + 1);
  std::vector<kernels::Filter> filters(options.n_filters);
  for (Index bin = 0; bin < bins; ++bin) {
    const double place = (to_mel(nyquist * bin / bins) - low) / spacing - 1;
    for (const double f : {std::floor(place), std::floor(place) + 1}) {
      if (f < 0 || f >= options.n_filters) continue;
      kernels::Filter& filter = filters[static_cast<Index>(f)];
      if (filter.weights.empty()) filter.first_bin = bin;
      filter.weights.push_back(static_cast<float>(1 - std::abs(place - f)));
    }
  }
  require<ParameterError>(
      std::ranges::none_of(filters, [](const auto& filter) { return filter.weights.empty(); }),
      "{} filters are too narrow for the window; use fewer, or a longer window", filters.size());
  return filters;
}

kernels::SpectrumPlan make_plan(const MfccOptions& options, Index length) {
  const auto bins = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(length)) / 2);
  check_range(options.n_filters, 1, std::min<Index>(bins, 1024), "n_filters");
  kernels::SpectrumPlan plan{.preemphasis = static_cast<float>(options.preemphasis),
                             .bit_reversed = std::vector<Index>(bins),
                             .filters = mel_filters(options, bins)};
  for (Index i = 0; i < length; ++i) {
    plan.window.push_back(static_cast<float>(0.54 - 0.46 * std::cos(2 * pi * i / (length - 1))));
  }
  for (Index k = 0; k < bins; ++k) {
    plan.cosines.push_back(static_cast<float>(std::cos(pi * k / bins)));
    plan.sines.push_back(static_cast<float>(-std::sin(pi * k / bins)));
    plan.bit_reversed[k] = (plan.bit_reversed[k / 2] + k % 2 * bins) / 2;
  }
  return plan;
}

/// The orthonormal DCT-II.
Matrix<float> cosine_basis(Index filters, Index coefficients) {
  Matrix<float> basis(filters, coefficients);
  for (Index f = 0; f < filters; ++f) {
    for (Index c = 0; c < coefficients; ++c) {
      basis(f, c) = static_cast<float>(std::sqrt((c == 0 ? 1.0 : 2.0) / filters) *
                                       std::cos(pi * c * (f + 0.5) / filters));
    }
  }
  return basis;
}

void check_samples(const Audio& audio, double window) {
  check_sample_rate<DataError>(audio.sample_rate, audio.name);
  const std::vector<float>& samples = audio.samples;
  const double rate = audio.sample_rate;
  require<DataError>(!samples.empty(), "{} is empty: it has no samples", audio.name);
  const auto is_wild = [](float sample) { return !(std::abs(sample) <= kLargestSample); };
  int wild = 0;  // a loop that never leaves early is vectorised
  for (const float sample : samples) wild |= static_cast<int>(is_wild(sample));
  if (wild != 0) {
    const Index i = std::ranges::find_if(samples, is_wild) - samples.begin();
    fail<DataError>("{} is damaged at {:.3f} s: sample {} is {}", audio.name, i / rate, i,
                    samples[i]);
  }
  const double seconds = samples.size() / rate;
  require<DataError>(seconds >= window,
                     "{} is too short: it ends at {:.3f} s; a frame takes {:g} s", audio.name,
                     seconds, window);
  const auto stirs = [&](float x) { return std::abs(x - samples[0]) > kSilentAmplitude; };
  require<DataError>(std::ranges::any_of(samples, stirs),
                     "{} is silent from its start to its end at {:.3f} s", audio.name, seconds);
}

/// A resampler would turn an offset into a click at each end.
Audio centered(Audio audio) {
  std::vector<float>& samples = audio.samples;
  const auto mean =
      static_cast<float>(std::reduce(samples.begin(), samples.end(), 0.0) / samples.size());
  for (float& sample : samples) sample -= mean;
  return audio;
}

}  // namespace

Spectrogram::Spectrogram(Matrix<float> filter_energies)
    : energies(std::move(filter_energies)), levels(energies.rows()) {
  for (Index t = 0; t < n_frames(); ++t) {
    levels[t] = std::reduce(energies.row(t), energies.row(t + 1));
    peak = std::max(peak, levels[t]);
  }
}

std::vector<bool> loud_frames(const Spectrogram& spectrogram) {
  constexpr Index kBackgroundFrames = 15;
  float threshold = 1e-3F * spectrogram.peak;
  if (spectrogram.n_frames() > 2 * kBackgroundFrames) {
    // Where many of the quietest frames are alike, they are noise, and speech is 5 dB above it.
    std::vector<float> sorted = spectrogram.levels;
    std::ranges::nth_element(sorted, sorted.begin() + kBackgroundFrames);
    const float noise = sorted[kBackgroundFrames];
    if (noise < 2.5F * *std::min_element(sorted.begin(), sorted.begin() + kBackgroundFrames)) {
      threshold = std::clamp(3 * noise, threshold, 0.25F * spectrogram.peak);
    }
  }
  std::vector<bool> loud;
  loud.reserve(spectrogram.levels.size());
  for (const float level : spectrogram.levels) loud.push_back(level >= threshold);
  return loud;
}

FrontEnd::FrontEnd(const MfccOptions& options) : options_(options) {
  require<ParameterError>(options.sample_rate.has_value(), "the features need a sample_rate");
  check_sample_rate<ParameterError>(sample_rate(), "the analysis");
  check_range(options.window, 0.004, 1, "window");
  check_range(options.step, 0.001, options.window, "step");
  check_range(options.preemphasis, 0, 1, "preemphasis");
  check_range(options.dynamic_range, 10, HUGE_VAL, "dynamic_range");
  check_range(options.deltas, 0, 2, "deltas");
  check_range(options.delta_width, 1, 100, "delta_width");
  const auto samples_in = [&](double seconds) {
    return static_cast<Index>(seconds * sample_rate() + 1e-6);
  };
  step_ = samples_in(options.step);
  plan_ = make_plan(options, samples_in(options.window));
  check_range(options.n_coefficients, 1, options.n_filters, "n_coefficients");
  cosine_basis_ = cosine_basis(options.n_filters, options.n_coefficients);
}

Spectrogram FrontEnd::analyze(const Audio& audio, const Executor& executor) const {
  check_samples(audio, options_.window);
  Spectrogram spectrogram(audio.sample_rate == sample_rate()
                              ? filter(audio.samples, executor)
                              : filter(resample(centered(audio), sample_rate()).samples, executor));
  require<DataError>(spectrogram.peak > 1e-20F, "{} is silent at all the filters' frequencies",
                     audio.name);
  return spectrogram;
}

Matrix<float> FrontEnd::filter(std::span<const float> samples, const Executor& executor) const {
  const Index size = std::ssize(samples);
  const Index length = std::ssize(plan_.window);
  Matrix<float> energies((size + step_ / 2) / step_, options_.n_filters);
  executor.for_blocks(energies.rows(), kTaskFrames, [&](Range task) {
    const Index reach = (kFramesAtOnce - 1) * step_ + length;
    Buffer<float> frames(2 * plan_.n_bins() * kFramesAtOnce), scratch(frames.size()), edge(reach);
    for (Index t = task.begin; t < task.end; t += kFramesAtOnce) {
      const Index first = t * step_ + step_ / 2 - length / 2;
      const bool inside = first >= 0 && first + reach <= size;
      for (Index i = first; !inside && i < first + reach; ++i) {
        // The signal is mirrored at its ends. Only unused frames reach beyond the mirror image.
        edge[i - first] =
            samples[std::max<Index>(i < 0 ? -1 - i : std::min(i, 2 * size - 1 - i), 0)];
      }
      kernels::transpose(inside ? &samples[first] : edge.data(), step_, kFramesAtOnce, length,
                         frames.data(), kFramesAtOnce);
      kernels::filter_energies(plan_, frames.data(), scratch.data());
      kernels::transpose(frames.data(), kFramesAtOnce, energies.cols(),
                         std::min(kFramesAtOnce, task.end - t), energies.row(t), energies.cols());
    }
  });
  return energies;
}

Matrix<float> FrontEnd::features(const Spectrogram& spectrogram) const {
  const Normalization normalization = options_.normalization;
  const float gain = normalization == Normalization::none ? 1 : 1 / spectrogram.peak;
  const auto floor = static_cast<float>(gain * spectrogram.peak / options_.n_filters *
                                        std::pow(10, -options_.dynamic_range / 10));
  Matrix<float> features(spectrogram.n_frames(), n_features());
  kernels::cepstra(spectrogram.energies, gain, std::max(floor, std::numeric_limits<float>::min()),
                   cosine_basis_, features.span());
  if (normalization >= Normalization::mean) standardize(features, loud_frames(spectrogram));
  const Index count = options_.n_coefficients;
  for (Index order = 0; order < options_.deltas; ++order) {
    kernels::slopes(features.span(), order * count, count, options_.delta_width);
  }
  return features;
}

void FrontEnd::standardize(Matrix<float>& features, const std::vector<bool>& loud) const {
  const Index columns = options_.n_coefficients;
  std::vector<double> means(columns), scatters(columns);
  double count = 0;
  for (Index t = 0; t < features.rows(); ++t) {
    if (!loud[t]) continue;
    const double share = 1 / ++count;
    for (Index c = 0; c < columns; ++c) {
      const double gap = features(t, c) - means[c];
      means[c] += share * gap;
      scatters[c] += gap * (features(t, c) - means[c]);
    }
  }
  std::vector<double> scales(columns, 1);
  for (Index c = 0; options_.normalization == Normalization::mean_variance && c < columns; ++c) {
    if (scatters[c] > 0) scales[c] = std::sqrt(count / scatters[c]);
  }
  for (Index t = 0; t < features.rows(); ++t) {
    for (Index c = 0; c < columns; ++c) {
      features(t, c) = static_cast<float>((features(t, c) - means[c]) * scales[c]);
    }
  }
}

}  // namespace speech

Matrix<float> mfcc(const Audio& audio, const MfccOptions& options, const Execution& execution) {
  speech::check_sample_rate<DataError>(audio.sample_rate, audio.name);
  MfccOptions complete = options;
  complete.sample_rate = options.sample_rate.value_or(audio.sample_rate);
  const speech::FrontEnd front_end(complete);
  const speech::Spectrogram spectrogram = front_end.analyze(audio, Executor(execution));
  Matrix<float> features = front_end.features(spectrogram);
  if (!options.trim) return features;
  const std::vector<bool> loud = speech::loud_frames(spectrogram);
  return Matrix<float>(
      features.view().slice(std::find(loud.begin(), loud.end(), true) - loud.begin(),
                            loud.rend() - std::find(loud.rbegin(), loud.rend(), true)));
}

}  // namespace covey
