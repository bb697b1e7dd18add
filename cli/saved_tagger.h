// What `covey tag` and `covey pinyin` share.
#pragma once

#include <optional>
#include <string>

#include "covey/tagger.h"

namespace covey::cli {

Tagger load_tagger(const std::string& path);

/// The next line of standard input, as soon as it is there. A terminal gets a prompt.
std::optional<std::string> read_typed_line();
bool input_is_terminal();

}  // namespace covey::cli
