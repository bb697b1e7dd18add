#pragma once

#include "covey/bisecting.h"
#include "covey/kmeans.h"
#include "covey/model_file.h"

namespace covey {

ModelFile to_model_file(const KMeansModel& model);     ///< of kind "kmeans"
ModelFile to_model_file(const BisectingModel& model);  ///< of kind "bisect"

KMeansModel kmeans_model(const ModelFile& file);
BisectingModel bisecting_model(const ModelFile& file);

}  // namespace covey
