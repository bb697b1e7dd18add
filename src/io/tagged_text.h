#pragma once

#include <string>
#include <string_view>

namespace covey::io {

/// Appends a symbol or a tag as `read_tagged` reads it: after an apostrophe, if a spreadsheet would
/// compute it.
void append_tagged_cell(std::string_view cell, std::string& text);

}  // namespace covey::io
