// A chart with two axes, as inline SVG.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "report/html.h"

namespace covey::report {

struct Point {
  double x = 0;
  double y = 0;
};

/// The range of the finite values that it was shown.
struct Extent {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void include(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  /// Wider by a share of its length at each end, and never of length 0.
  Extent padded(double share = 0.05) const;
};

Extent extent_of(std::span<const double> values);

struct Axis {
  struct Tick {
    double value = 0;
    std::string label;
  };
  std::string title;
  Extent extent;
  std::vector<Tick> ticks;
};

/// With about `count` ticks at round numbers, at least `least_step` apart.
Axis linear_axis(std::string title, Extent extent, int count = 6, double least_step = 0);
/// For scaled values of one of the report's columns, labelled in the original units.
Axis column_axis(const Report& report, Index column, Extent extent, int count = 6);
std::string column_name(const Report& report, Index column);

/// Points are in the axes' units. `style` is a list of CSS classes.
class Plot {
 public:
  Plot(Axis x, Axis y, double width, double height);

  void line(std::span<const Point> points, std::string_view style);
  void area(std::span<const Point> outline, std::string_view style);
  /// Each pair of points is the opposite corners of a box.
  void boxes(std::span<const Point> corners, std::string_view style);
  void markers(std::span<const Point> points, Index cluster, double radius);
  void tag(Point place, std::string_view text);
  void vertical_rule(double x);
  void horizontal_rule(double y);

  /// `description` is for readers who cannot see it.
  Html finish(std::string_view description) const;

 private:
  Point pixel(Point point) const;
  std::string path_through(std::span<const Point> points) const;
  void add_path(std::string_view path, std::string_view style);

  Axis x_;
  Axis y_;
  double width_;
  double height_;
  double left_;
  double bottom_;
  Html marks_;
};

}  // namespace covey::report
