#pragma once

#include "options.h"

namespace covey::cli {

void add_tag_run(const Options& tag);

}  // namespace covey::cli
