#pragma once

#include <string>

#include "covey/model_file.h"

namespace covey::cli {

/// Larger tables of transitions are left out of summaries and reports.
constexpr Index kMostStatesShown = 1000;

/// The chain and the emissions, as tables for a terminal.
std::string describe_hmm(const ModelFile& file);

}  // namespace covey::cli
