#include "report/plot.h"

#include <algorithm>

#include "io/text.h"

namespace covey::report {
namespace {

constexpr double kTop = 8;
constexpr double kRight = 24;
constexpr double kDigitWidth = 7.6;

/// With as many digits as tell it from its neighbours.
std::string tick_label(double value, double step) {
  if (std::abs(value) < step / 2) return "0";
  if (step >= 1 && std::abs(value) < 1e9) {
    const auto size = static_cast<Index>(std::abs(std::round(value)));
    if (step >= 1e5) return fmt::format("{:g}M", value / 1e6);
    return size < 10000 ? fmt::format("{:.0f}", value)
                        : fmt::format("{}{}", value < 0 ? "-" : "", io::with_commas(size));
  }
  return fmt::format("{:.{}g}", value, 2 + static_cast<int>(std::log10(std::abs(value) / step)));
}

}  // namespace

Extent Extent::padded(double share) const {
  if (low > high) return {0, 1};
  const double size = std::max(std::abs(low), std::abs(high));
  const double margin = high - low > 1e-12 * size ? share * (high - low)
                        : size > 0                ? size / 100
                                                  : 1;
  return {low - margin, high + margin};
}

Extent extent_of(std::span<const double> values) {
  Extent extent;
  for (const double value : values) extent.include(value);
  return extent;
}

Axis linear_axis(std::string title, Extent extent, int count, double least_step) {
  Axis axis{std::move(title), extent, {}};
  const double rough = std::max((extent.high - extent.low) / count, least_step);
  if (!std::isnormal(rough)) return axis;
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = power * (rough > 7 * power     ? 10
                               : rough > 3 * power   ? 5
                               : rough > 1.5 * power ? 2
                                                     : 1);
  const double first = std::ceil(extent.low / step);
  for (int i = 0; i <= 2 * count && (first + i) * step <= extent.high; ++i) {
    axis.ticks.push_back({(first + i) * step, tick_label((first + i) * step, step)});
  }
  return axis;
}

std::string column_name(const Report& report, Index column) {
  return report.columns.empty() ? fmt::format("column{}", column + 1)
                                : io::shorten(report.columns[column], 40);
}

Axis column_axis(const Report& report, Index column, Extent extent, int count) {
  const Scaling& scaling = report.scaling;
  const Extent original{scaling.undo(extent.low, column), scaling.undo(extent.high, column)};
  Axis axis = linear_axis(column_name(report, column), original, count);
  if (scaling.kind == ScalingKind::log && original.high > 30 * original.low) {
    axis.ticks.clear();
    const double decades =
        std::ceil((extent.high - extent.low) * scaling.scale[column] / std::log(10.0) / count);
    double value = std::pow(10.0, std::floor(std::log10(original.high)));
    for (int i = 0; i <= count && value > std::max(original.low, scaling.shift[column] / 2); ++i) {
      axis.ticks.push_back({value, io::readable(value)});
      value /= std::pow(10.0, decades);
    }
  }
  axis.extent = extent;
  for (Axis::Tick& tick : axis.ticks) tick.value = scaling.apply(tick.value, column);
  return axis;
}

Plot::Plot(Axis x, Axis y, double width, double height)
    : x_(std::move(x)), y_(std::move(y)), width_(width), height_(height) {
  // A common margin lines up charts that share their rows.
  double label_width = 5 * kDigitWidth;
  for (const Axis::Tick& tick : y_.ticks) {
    label_width = std::max(label_width, kDigitWidth * io::count_characters(tick.label));
  }
  left_ = 28 + label_width;
  bottom_ = height - (x_.ticks.empty() ? 8 : 22) - (x_.title.empty() ? 0 : 20);
}

Point Plot::pixel(Point point) const {
  const auto share = [](double value, Extent extent) {
    const double part = (value - extent.low) / (extent.high - extent.low);
    return std::isnan(part) ? 0 : std::clamp(part, 0.0, 1.0);
  };
  return {left_ + share(point.x, x_.extent) * (width_ - kRight - left_),
          bottom_ - share(point.y, y_.extent) * (bottom_ - kTop)};
}

/// A point that is not finite leaves a gap.
std::string Plot::path_through(std::span<const Point> points) const {
  std::string path;
  bool drawing = false;
  for (const Point point : points) {
    const bool finite = std::isfinite(point.x) && std::isfinite(point.y);
    const auto [x, y] = pixel(point);
    if (finite) path += fmt::format("{}{:.1f} {:.1f}", drawing ? ' ' : 'M', x, y);
    drawing = finite;
  }
  return path;
}

void Plot::add_path(std::string_view path, std::string_view style) {
  if (!path.empty()) marks_.add("<path class=\"{}\" d=\"{}\"/>\n", style, path);
}

void Plot::line(std::span<const Point> points, std::string_view style) {
  add_path(path_through(points), fmt::format("line {}", style));
}

void Plot::area(std::span<const Point> outline, std::string_view style) {
  add_path(path_through(outline), style);
}

void Plot::boxes(std::span<const Point> corners, std::string_view style) {
  std::string path;
  for (std::size_t i = 0; i + 1 < corners.size(); i += 2) {
    const Point a = pixel(corners[i]), b = pixel(corners[i + 1]);
    path += fmt::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z", a.x, a.y, b.x, b.y);
  }
  add_path(path, style);
}

void Plot::markers(std::span<const Point> points, Index cluster, double radius) {
  std::string path;
  for (const Point point : points) {
    if (std::isfinite(point.y))
      path += marker_path(cluster, pixel(point).x, pixel(point).y, radius);
  }
  add_path(path, "dots " + color_class(cluster));
}

void Plot::tag(Point place, std::string_view text) {
  marks_.add(R"(<text class="tag" x="{:.1f}" y="{:.1f}">{}</text>)", pixel(place).x,
             pixel(place).y + 5, text);
}

void Plot::vertical_rule(double x) {
  line(std::vector<Point>{{x, y_.extent.low}, {x, y_.extent.high}}, "ink thin dashed");
}

void Plot::horizontal_rule(double y) {
  line(std::vector<Point>{{x_.extent.low, y}, {x_.extent.high, y}}, "ink thin dashed");
}

Html Plot::finish(std::string_view description) const {
  const double right = width_ - kRight;
  std::string grid = fmt::format("M{} {}V{}H{}", left_, kTop, bottom_, right);
  Html labels;
  for (const auto& [value, label] : x_.ticks) {
    const double x = pixel({value, 0}).x;
    grid += fmt::format("M{:.1f} {}v5", x, bottom_);
    labels.add(R"(<text class="middle" x="{:.1f}" y="{}">{}</text>)", x, bottom_ + 18, label);
  }
  for (const auto& [value, label] : y_.ticks) {
    const double y = pixel({0, value}).y;
    grid += fmt::format("M{:.1f} {:.1f}H{}", left_, y, right);
    labels.add(R"(<text class="end" x="{:.1f}" y="{:.1f}">{}</text>)", left_ - 6, y + 4, label);
  }
  labels.add(R"(<text class="middle" x="{:.1f}" y="{}">{}</text>)", (left_ + right) / 2,
             height_ - 5, x_.title);
  labels.add(R"x(<text class="middle" transform="translate(13 {:.1f}) rotate(-90)">{}</text>)x",
             (kTop + bottom_) / 2, io::shorten(y_.title, static_cast<Index>(height_ / 7)));
  return Html(
      "<svg width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" role=\"img\" aria-label=\"{2}\">"
      "<path class=\"rule\" d=\"{3}\"/>{4}\n{5}</svg>\n",
      width_, height_, description, grid, labels, marks_);
}

}  // namespace covey::report
