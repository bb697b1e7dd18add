#pragma once

#include <fmt/core.h>

#include "covey/error.h"

namespace covey {

/// Throws `ErrorType` with a formatted message.
template <class ErrorType, class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> message, const Args&... args) {
  throw ErrorType(fmt::format(message, args...));
}

/// Throws `ErrorType` with a formatted message unless `condition` holds.
template <class ErrorType, class... Args>
void require(bool condition, fmt::format_string<const Args&...> message, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<ErrorType>(message, args...);
  }
}

}  // namespace covey
