#pragma once

#include <string>
#include <variant>
#include <vector>

#include "covey/mixture.h"
#include "covey/model_file.h"

namespace covey {

/// What a categorical column's codes stand for.
using ColumnSymbols = std::variant<std::vector<double>, std::vector<std::string>>;

struct SavedMixture {
  MixtureModel model;
  /// For each column of a categorical mixture. If they are left out, a code stands for itself.
  std::vector<ColumnSymbols> symbols{};
};

/// Of kind "mixture".
ModelFile to_model_file(const MixtureModel& model, const std::vector<ColumnSymbols>& symbols = {});

SavedMixture mixture_model(const ModelFile& file);

}  // namespace covey
