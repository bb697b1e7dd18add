// What the recogniser refuses.
#pragma once

#include <string_view>

#include "core/require.h"
#include "covey/audio.h"

namespace covey::speech {

/// The word loop has an arc for each pair of words.
constexpr Index kMostWords = 1000;
/// Frames x states of one recording. Decoding takes about 32 bytes for each.
constexpr Index kMostCells = 100'000'000;

inline void check_range(double value, double least, double most, std::string_view name) {
  require<ParameterError>(value >= least && value <= most, "{} is {}; expected {:g} to {:g}", name,
                          value, least, most);
}

/// What the options of a fit pass on to the model.
inline void check_settings(const MfccOptions& features, double word_penalty) {
  require<ParameterError>(!features.trim,
                          "a recogniser's features cannot be trimmed; it has a model of silence");
  check_range(word_penalty, -1e6, 1e6, "word_penalty");
}

template <class ErrorType>
void check_sample_rate(int rate, std::string_view of) {
  require<ErrorType>(rate >= 1000 && rate <= 768'000,
                     "{} has a sample rate of {} Hz; expected 1000 to 768000", of, rate);
}

}  // namespace covey::speech
