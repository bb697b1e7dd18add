#pragma once

#include <string>
#include <vector>

#include "covey/hmm.h"
#include "covey/mixture_file.h"
#include "covey/model_file.h"

namespace covey {

/// A model, and how to read a file's text for it.
struct SavedHmm {
  HmmModel model;
  std::vector<std::string> states{};  ///< their names, if they have any
  /// For each column of a categorical emission. If they are left out, a code stands for itself.
  std::vector<ColumnSymbols> symbols{};
  /// Whether another symbol counts as a missing observation. Otherwise it is an error.
  bool unknown_is_missing = false;
  std::string sequence_column{};  ///< the column that named each row's sequence, if one did
};

/// Of kind "hmm".
ModelFile to_model_file(const SavedHmm& saved);

SavedHmm hmm_model(const ModelFile& file);

/// The emission's "family" in a file, such as "gaussian".
std::string_view family_name(const HmmEmission& emission);

}  // namespace covey
