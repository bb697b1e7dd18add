#pragma once

#include "dataset.h"

namespace covey::cli {

/// --labels writes the rows of all files under one header. This refuses, before any work is done,
/// files whose cells would not belong there.
void check_same_columns(const DataArguments& data);

}  // namespace covey::cli
