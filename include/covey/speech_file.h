#pragma once

#include "covey/model_file.h"
#include "covey/speech.h"

namespace covey {

/// Of kind "speech".
ModelFile to_model_file(const SpeechModel& model);

SpeechModel speech_model(const ModelFile& file);

}  // namespace covey
