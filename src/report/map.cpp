// The picture of the rows: a histogram of one column, or a scatter plot of two or more.
#include <numbers>

#include "io/text.h"
#include "kernels/moments.h"
#include "report/projection.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kBins = 60;
constexpr Index kLeastPerCluster = 20;

/// The even sample, and more from clusters so small that it would miss them.
std::vector<Index> rows_to_draw(const Report& report, const Clusters& clusters) {
  std::vector<Index> rows = clusters.sample;
  std::vector<Index> wanted(report.k);
  for (const Index cluster : clusters.listed) wanted[cluster] = kLeastPerCluster;
  for (const Index row : rows) --wanted[report.labels[row]];
  for (Index row = 0; row < std::ssize(report.labels); ++row) {
    const Label label = report.labels[row];
    if (label < 0 || wanted[label] <= 0 || std::ranges::binary_search(clusters.sample, row))
      continue;
    --wanted[label];
    rows.push_back(row);
  }
  return rows;
}

/// The outline that holds 95% of a Gaussian in the plane.
std::vector<Point> ellipse(Point center, const std::array<double, 3>& covariance) {
  const double radius = std::sqrt(-2 * std::log(0.05));
  const double a = std::sqrt(covariance[0]);
  const double b = a > 0 ? covariance[1] / a : 0;
  const double c = std::sqrt(std::max(0.0, covariance[2] - b * b));
  std::vector<Point> outline;
  for (int step = 0; step <= 72; ++step) {
    const double u = radius * std::cos(step * std::numbers::pi / 36);
    const double v = radius * std::sin(step * std::numbers::pi / 36);
    outline.push_back({center.x + a * u, center.y + b * u + c * v});
  }
  return outline;
}

/// The point nearest to their mean, which unlike the mean lies on the cluster even if it is a ring.
Point central_point(std::span<const Point> points, Extent x, Extent y) {
  Point mean;
  for (const Point point : points)
    mean = {mean.x + point.x / points.size(), mean.y + point.y / points.size()};
  return std::ranges::min(points, {}, [&](Point point) {
    return std::hypot((point.x - mean.x) / (x.high - x.low), (point.y - mean.y) / (y.high - y.low));
  });
}

Html scatter_section(const Report& report, const Clusters& clusters) {
  const MethodDetails& details = report.details;
  const std::vector<Index> rows = rows_to_draw(report, clusters);
  Matrix<double> values = complete_rows(report, clusters, rows);
  const bool plain = values.cols() == 2;
  for (Index i = 0; i < values.rows() && details.cosine && !plain; ++i) {
    const double length =
        std::sqrt(kernels::dot({values.row(i), values.row(i + 1)}, values.row(i)));
    for (Index j = 0; j < values.cols() && length > 0; ++j) values(i, j) /= length;
  }
  // A method that goes by distances is shown the space it saw. To the others, units mean nothing.
  const bool standardize = !details.silhouettes;
  const Projection project =
      plain
          ? identity_projection()
          : principal_components(values.view().slice(0, std::ssize(clusters.sample)), standardize);

  Extent x, y;
  const auto include = [&](Point point) { x.include(point.x), y.include(point.y); };
  std::vector<std::vector<Point>> points(report.k), outlines(report.k);
  for (Index i = 0; i < values.rows(); ++i) {
    include(points[report.labels[rows[i]]].emplace_back(project(values.row(i))));
  }
  for (const Index c : clusters.listed) {
    if (details.covariances.empty()) break;
    outlines[c] =
        ellipse(project(details.means.row(c)), project.project_covariance(details.covariances[c]));
    std::ranges::for_each(outlines[c], include);
  }
  x = x.padded(0.03), y = y.padded(0.04);
  const auto axis = [&](int c, Extent extent) {
    if (plain) return column_axis(report, c, extent);
    return linear_axis(fmt::format("component {} ({} of the variance), led by {}", c + 1,
                                   percent(project.variance_shares[c]),
                                   column_name(report, project.main_columns[c])),
                       extent);
  };
  Plot plot(axis(0, x), axis(1, y), kPageWidth, 500);
  const double radius = rows.size() > 2000 ? 2 : rows.size() > 600 ? 2.7 : 3.5;
  for (Index c = 0; c < report.k; ++c) plot.markers(points[c], c, radius);
  for (const Index c : clusters.listed) plot.line(outlines[c], color_class(c));
  for (const Index c : clusters.listed) {
    if (!points[c].empty()) plot.tag(central_point(points[c], x, y), cluster_name(report, c));
  }

  std::string explanation =
      plain ? "Each mark is a row."
            : fmt::format(
                  "Each mark is a row, on the first two principal components of the {} {}columns. "
                  "Groups that overlap here may be apart in the other directions.",
                  values.cols(), standardize ? "standardised " : "");
  if (!details.covariances.empty()) explanation += " Each ellipse holds 95% of its Gaussian.";
  if (values.rows() < clusters.labeled) {
    explanation += fmt::format(" A sample of {} is drawn.", io::count_of(values.rows(), "row"));
  }
  if (std::ranges::any_of(clusters.overall,
                          [&](auto& column) { return column.count < clusters.labeled; })) {
    explanation += fmt::format(" A missing value is drawn at its {}'s mean.", report.label_name);
  }
  return section("Map", explanation,
                 legend(report, clusters) += plot.finish("Scatter plot of the rows"));
}

Html histogram_section(const Report& report, const Clusters& clusters) {
  const io::Moments& all = clusters.overall[0];
  if (all.count == 0) return {};
  Extent x =
      Extent{report.scaling.apply(all.min, 0), report.scaling.apply(all.max, 0)}.padded(0.04);
  Index bins = std::clamp<Index>(2 * std::sqrt(all.count), 10, kBins);
  // Counts get a bin for each whole number, or some bins would catch more numbers than others.
  const Matrix<double> sample = complete_rows(report, clusters, clusters.sample);
  if (report.scaling.kind == ScalingKind::none && all.max - all.min < 1e9 &&
      std::ranges::all_of(
          sample.values(), [](double value) { return value == std::round(value); })) {
    const double step = std::ceil((all.max - all.min + 1) / kBins);
    bins = static_cast<Index>(std::ceil((all.max - all.min + 1) / step));
    x = {all.min - 0.5, all.min - 0.5 + bins * step};
  }
  const double width = (x.high - x.low) / bins;
  if (!std::isnormal(width)) return {};
  Matrix<double> counts(report.k, bins);
  std::vector<double> heights(bins);
  report.data->visit([&](auto data) {
    for (Index i = 0; i < data.rows(); ++i) {
      if (report.labels[i] < 0 || std::isnan(data(i, 0))) continue;
      const auto bin =
          static_cast<Index>(std::clamp<double>((data(i, 0) - x.low) / width, 0, bins - 1));
      ++counts(report.labels[i], bin), ++heights[bin];
    }
  });
  const double top = 1.15 * std::ranges::max(heights);
  Plot plot(column_axis(report, 0, x, 10), linear_axis("rows", {0, top}, 5, 1), kPageWidth, 320);
  std::vector<double> base(bins);
  for (Index c = 0; c < std::min(report.k, kBins * kBins); ++c) {
    std::vector<Point> corners;
    for (Index bin = 0; bin < bins; ++bin) {
      if (counts(c, bin) == 0) continue;
      corners.push_back({x.low + (bin + 0.04) * width, base[bin]});
      corners.push_back({x.low + (bin + 0.96) * width, base[bin] += counts(c, bin)});
    }
    plot.boxes(corners, "dots " + color_class(c));
  }
  for (const Index c : clusters.listed) {
    const Index peak = std::max_element(counts.row(c), counts.row(c + 1)) - counts.row(c);
    if (counts(c, peak) == 0) continue;
    plot.tag({x.low + (peak + 0.5) * width, heights[peak] + top / 22}, cluster_name(report, c));
  }
  std::string explanation = "The rows, by their one column.";
  for (const Index c : clusters.listed) {
    if (report.details.covariances.empty()) break;
    const double variance = report.details.covariances[c](0, 0);
    std::vector<Point> curve;
    for (int step = -40; step <= 40; ++step) {
      const double z = step / 10.0;
      const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi * variance);
      curve.push_back({report.details.means(c, 0) + z * std::sqrt(variance),
                       clusters.sizes[c] * width * density});
    }
    plot.line(curve, "ink thin");
    explanation = "The rows, by their one column. The curves are the fitted Gaussians.";
  }
  return section("Distribution", explanation,
                 legend(report, clusters) += plot.finish("Histogram of the rows"));
}

}  // namespace

Html map_section(const Report& report, const Clusters& clusters) {
  if (!report.data) return {};
  return report.data->cols() == 1 ? histogram_section(report, clusters)
                                  : scatter_section(report, clusters);
}

}  // namespace covey::report
