#pragma once

#include <variant>

namespace covey {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls the case that takes what the variant holds.
template <class Variant, class... Cases>
auto match(Variant& variant, const Cases&... cases) {
  return std::visit(Overloaded<Cases...>{cases...}, variant);
}

}  // namespace covey
