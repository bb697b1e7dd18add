#pragma once

#include <span>
#include <string_view>
#include <utility>

#include "core/function_ref.h"
#include "covey/json.h"

namespace covey::io {

using BorrowedMember = std::pair<std::string_view, const Json*>;

/// What `Json::dump` gives for an object of these members, a piece at a time.
void dump_object(std::span<const BorrowedMember> members,
                 FunctionRef<void(std::string_view)> write);

}  // namespace covey::io
