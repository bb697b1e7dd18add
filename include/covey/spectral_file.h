#pragma once

#include "covey/model_file.h"
#include "covey/spectral.h"

namespace covey {

/// Of kind "spectral". It holds the training rows, from which the model predicts.
ModelFile to_model_file(const SpectralModel& model);

SpectralModel spectral_model(const ModelFile& file);

}  // namespace covey
