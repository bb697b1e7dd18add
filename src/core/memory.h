#pragma once

#include <string_view>

namespace covey {

/// Throws `DataError` if `bytes` are more than this process can still take, rather than let the
/// system kill it later. The message reads: "`what` needs 18.3 GiB, but ...; `advice`".
void check_memory(double bytes, std::string_view what, std::string_view advice);

}  // namespace covey
