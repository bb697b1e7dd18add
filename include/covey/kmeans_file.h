#pragma once

#include "covey/bisecting.h"
#include "covey/kmeans.h"
#include "covey/minibatch.h"
#include "covey/model_file.h"

namespace covey {

ModelFile to_model_file(const KMeansModel& model);     ///< of kind "kmeans"
ModelFile to_model_file(const BisectingModel& model);  ///< of kind "bisect"
/// Of kind "kmeans", with what is needed to go on learning.
ModelFile to_model_file(const MiniBatchState& state);

KMeansModel kmeans_model(const ModelFile& file);
BisectingModel bisecting_model(const ModelFile& file);
/// Empty for a "kmeans" file that no mini-batch fit wrote.
std::optional<MiniBatchState> minibatch_state(const ModelFile& file);

}  // namespace covey
