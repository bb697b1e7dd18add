#pragma once

#include "covey/hierarchy.h"
#include "covey/model_file.h"

namespace covey {

/// Of kind "hierarchy". It holds the training rows, from which the model predicts.
ModelFile to_model_file(const HierarchyModel& model);

HierarchyModel hierarchy_model(const ModelFile& file);

}  // namespace covey
