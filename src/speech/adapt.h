// Adapting a model to a speaker, with no labels.
#pragma once

#include "speech/network.h"

namespace covey::speech {

/// Recognises the recordings' `features`, moves the words' means towards what it heard, and
/// repeats.
SpeechModel adapt(const SpeechModel& model, std::span<const MatrixView<float>> features,
                  Grammar grammar, const Executor& executor);

}  // namespace covey::speech
