// The charts that judge a fit: criteria against k, convergence, eigenvalues and silhouettes.
#include <numeric>

#include "covey/metrics.h"
#include "io/text.h"
#include "report/plot.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kMaxCurvePoints = 400;
constexpr Index kMaxCriteria = 8;

/// `values` against `steps`, which are whole numbers.
Plot curve(std::string x_title, const std::vector<double>& steps, std::string y_title,
           std::span<const double> values, double width) {
  const Index count = std::ssize(values);
  Plot plot(linear_axis(std::move(x_title), extent_of(steps).padded(0.04), 10, 1),
            linear_axis(std::move(y_title), extent_of(values).padded(0.08), 4), width, 220);
  std::vector<Point> points;
  for (Index i = 0; i < count; ++i) {
    const bool kept =
        i < kMaxCurvePoints || i + 1 == count || i % divide_up(count, kMaxCurvePoints) == 0;
    if (kept) points.push_back({steps[i], values[i]});
  }
  if (count > 1) plot.line(points, "c0");
  if (count <= 60) plot.markers(points, 0, 3.5);
  return plot;
}

std::vector<double> from_one(std::size_t count) {
  std::vector<double> steps(count);
  std::iota(steps.begin(), steps.end(), 1.0);
  return steps;
}

std::string with_direction(const std::string& criterion) {
  const std::string name = io::lower_case(criterion);
  if (io::is_one_of(name, {"silhouette", "calinski-harabasz", "eigengap"}))
    return "higher is better";
  if (name == "davies-bouldin" || name.starts_with("bic") || name.starts_with("aic"))
    return "lower is better";
  return io::is_one_of(name, {"sse", "log-likelihood"}) ? "look for the bend" : "";
}

}  // namespace

Html evidence_section(const Report& report) {
  const KEvidence& evidence = report.evidence;
  if (evidence.k.empty()) return {};
  const std::vector<double> steps(evidence.k.begin(), evidence.k.end());
  Html panels;
  for (Index i = 0; i < std::min(kMaxCriteria, std::ssize(evidence.criteria)); ++i) {
    const auto& [name, values] = evidence.criteria[i];
    Plot plot = curve("k", steps, "", values, evidence.criteria.size() == 1 ? kPageWidth : 440);
    if (report.k >= evidence.k.front() && report.k <= evidence.k.back())
      plot.vertical_rule(report.k);
    panels.add("<div><h3>{} <span>{}</span></h3>{}</div>", name, with_direction(name),
               plot.finish(name + " against k"));
  }
  return section("Choice of k", evidence.reason, Html("<div class=\"grid\">{}</div>", panels));
}

Html convergence_section(const Report& report) {
  const std::vector<double>& history = report.objective_history;
  if (history.empty()) return {};
  const MethodDetails& details = report.details;
  const char* objective = !details.eigenvalues.empty() ? "sum of the eigenvalues"
                          : details.silhouettes        ? "SSE, in the model's units,"
                          : details.transitions.size() > 0
                              ? "log-likelihood"
                              : "log-likelihood per row (for a Bayesian fit, its lower bound)";
  return section("Convergence",
                 fmt::format("The {} at each iteration of the fit that was kept.", objective),
                 curve("iteration", from_one(history.size()), "objective", history, kPageWidth)
                     .finish("The objective against the iteration"));
}

Html eigenvalue_section(const Report& report) {
  const std::vector<double>& values = report.details.eigenvalues;
  if (values.empty()) return {};
  Plot plot = curve("rank", from_one(values.size()), "eigenvalue", values, kPageWidth);
  if (report.k < std::ssize(values)) plot.vertical_rule(report.k + 0.5);
  return section("Eigenvalues",
                 "The smallest eigenvalues of the graph's Laplacian. Each one near 0 stands for a "
                 "nearly separate group, so a jump after the k-th supports k clusters.",
                 plot.finish("The eigenvalues in increasing order"));
}

Html silhouette_section(const Report& report, const Clusters& clusters,
                        const Execution& execution) {
  if (!report.details.silhouettes || !report.data) return {};
  std::vector<Label> labels;
  std::vector<std::vector<double>> groups(report.k);
  std::vector<bool> present(report.k);
  for (const Index row : clusters.sample) present[labels.emplace_back(report.labels[row])] = true;
  const Index distinct = std::count(present.begin(), present.end(), true);
  if (distinct < 2 || distinct >= std::ssize(labels)) return {};
  const std::vector<double> scores = silhouette_samples(
      complete_rows(report, clusters, clusters.sample), labels,
      report.details.cosine ? SilhouetteMetric::cosine : SilhouetteMetric::euclidean, execution);
  for (std::size_t i = 0; i < scores.size(); ++i) groups[labels[i]].push_back(scores[i]);

  const double gap = std::max(1.0, scores.size() / 150.0);
  double length = gap;
  for (const Index c : clusters.listed) length += groups[c].size() + gap;
  Plot plot({"", {0, length}, {}},
            linear_axis("silhouette", {std::min(0.0, std::ranges::min(scores) - 0.02), 1}, 5),
            kPageWidth, 240);
  double start = gap;
  for (const Index c : clusters.listed) {
    std::vector<double>& group = groups[c];
    std::ranges::sort(group, std::greater());
    std::vector<Point> outline = {{start, 0}};
    for (const double score : group)
      outline.insert(outline.end(), {{start, score}, {++start, score}});
    outline.push_back({start, 0});
    plot.area(outline, "dots " + color_class(c));
    if (!group.empty()) plot.tag({start - group.size() / 2.0, 0.07}, cluster_name(report, c));
    start += gap;
  }
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / scores.size();
  plot.horizontal_rule(mean);
  std::string explanation = fmt::format(
      "How much nearer each row is to its own cluster than to the next: 1 is clearly placed, 0 is "
      "on "
      "the border, and below 0 is nearer to another. The dashed line is the mean, {:.2f}.",
      mean);
  if (std::ssize(scores) < clusters.labeled) {
    explanation +=
        fmt::format(" These are from a sample of {}.", io::count_of(std::ssize(scores), "row"));
  }
  return section("Silhouettes", explanation, plot.finish("The silhouette of each row, by cluster"));
}

}  // namespace covey::report
