#include <optional>

#include "core/require.h"
#include "covey/tag_spans.h"
#include "io/text.h"

namespace covey {
namespace {

enum class Role { begin, inside, end, single, outside };

std::optional<Role> role_of(std::string_view tag) {
  if (tag.empty() || (tag.size() > 1 && tag[1] != '-' && tag[1] != '_')) return {};
  for (const auto& [letters, role] : {std::pair<std::string_view, Role>{"Bb", Role::begin},
                                      {"IiMm", Role::inside},
                                      {"EeLl", Role::end},
                                      {"SsUu", Role::single},
                                      {"Oo", Role::outside}}) {
    if (letters.find(tag[0]) != letters.npos) return role;
  }
  return {};
}

bool extends(Role role) { return role == Role::inside || role == Role::end; }

}  // namespace

bool marks_spans(std::span<const std::string> tags) {
  bool can_begin = false;
  bool can_extend = false;
  for (const std::string& tag : tags) {
    const std::optional<Role> role = role_of(tag);
    if (!role) return false;
    can_begin |= role == Role::begin;
    can_extend |= extends(*role);
  }
  return can_begin && can_extend;
}

std::vector<TagSpan> find_spans(std::span<const std::string_view> tags) {
  std::vector<TagSpan> spans;
  bool open = false;
  for (Index t = 0; t < std::ssize(tags); ++t) {
    const std::optional<Role> role = role_of(tags[t]);
    if (!role) {
      fail<DataError>("the tag {} marks no span; expected B, I, M, E, S or O, as in B or B-PER",
                      io::excerpt(tags[t]));
    }
    const std::string_view type = tags[t].substr(std::min<std::size_t>(2, tags[t].size()));
    if (open && extends(*role) && type == spans.back().type) {
      ++spans.back().end;
    } else if (role != Role::outside) {
      spans.push_back({t, t + 1, type});
    }
    open = role == Role::begin || role == Role::inside;
  }
  return spans;
}

}  // namespace covey
