// Pieces of the page. Every parameter of the type `Html` is markup, and every string is plain text.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "covey/report.h"

namespace covey::report {

/// Markup. Text can only enter it as an argument of `add`, which escapes it.
class Html {
 public:
  Html() = default;
  template <class... Args>
  explicit Html(const char* markup, const Args&... args) {
    add(markup, args...);
  }

  /// For a literal that has braces of its own.
  static Html literal(const char* markup) { return Html().append("{}", markup); }

  /// `markup` is a literal with {} for each argument: a number, text or more `Html`.
  template <class... Args>
  Html& add(const char* markup, const Args&... args) {
    return append(markup, safe(args)...);
  }
  Html& operator+=(const Html& more) { return add("{}", more); }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  static std::string escape(std::string_view text);
  static std::string_view safe(const Html& html) { return html.markup_; }
  static std::string safe(std::string_view text) { return escape(text); }
  template <class T>
    requires std::is_arithmetic_v<T>
  static T safe(T number) {
    return number;
  }
  template <class... Args>
  Html& append(const char* markup, const Args&... args) {
    markup_ += fmt::vformat(markup, fmt::make_format_args(args...));
    return *this;
  }

  std::string markup_;
};

/// Nothing, if `body` is empty.
Html section(std::string_view title, std::string_view explanation, const Html& body);
Html page(std::string_view title, const Html& body);

/// Clusters differ in both colour and shape. This is the CSS class of the colour.
std::string color_class(Index cluster);
/// The outline of the shape, for the `d` of an SVG path.
std::string marker_path(Index cluster, double x, double y, double radius);
std::string cluster_name(const Report& report, Index cluster);
/// The marker and the name.
Html cluster_tag(const Report& report, Index cluster);

/// A table cell, tinted from -1 (blue) through 0 (plain) to 1 (orange).
Html tinted_cell(double tint, const Html& content);
Html table(const Html& head, const Html& rows);
/// Such as "12%", "0.3%" or "<0.1%".
std::string percent(double share);

}  // namespace covey::report
