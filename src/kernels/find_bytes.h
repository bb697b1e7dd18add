#pragma once

#include <cstdint>
#include <string_view>

#include "covey/matrix.h"

namespace covey::kernels {

/// `find_bytes` may write this many entries beyond the last one that it finds.
constexpr Index kFindBytesSlack = 16;

/// Lists the places in `text` of `wanted` and of line ends, and returns their number.
Index find_bytes(std::string_view text, char wanted, std::uint32_t* places);

}  // namespace covey::kernels
