// Tags that mark words, names or other spans: B begins one, I or M continues it, E or L ends it,
// S or U is one on its own, and O is outside. A type may follow, as in B-PER.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/matrix.h"

namespace covey {

struct TagSpan {
  Index begin = 0;
  Index end = 0;
  std::string_view type;  ///< part of a tag; empty if it has none

  auto operator<=>(const TagSpan&) const = default;
};

/// Whether a set of tags is such a scheme: all belong to it, and they can begin and extend a span.
bool marks_spans(std::span<const std::string> tags);

/// The spans of one sequence. A tag that cannot continue a span starts one. Throws `DataError` for
/// a tag that is not of the scheme.
std::vector<TagSpan> find_spans(std::span<const std::string_view> tags);

}  // namespace covey
