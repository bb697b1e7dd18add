// What a hidden Markov model adds: the series, the states' probabilities and the transitions.
#include "io/text.h"
#include "report/plot.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kMaxSteps = 800;
constexpr Index kCloseUpRows = 400;
constexpr Index kMaxSeries = 4;
constexpr Index kMaxStrips = 8;

/// The first `rows` rows, in at most `kMaxSteps` nearly equal runs.
std::vector<Range> runs_of(Index rows) {
  const Index count = std::min(rows, kMaxSteps);
  std::vector<Range> runs;
  runs.reserve(count);
  for (Index i = 0; i < count; ++i) runs.push_back({i * rows / count, (i + 1) * rows / count});
  return runs;
}

/// Row i spans i + 0.5 to i + 1.5, so that the axis counts from 1.
double edge(Index row) { return row + 0.5; }

Axis row_axis(Index rows, bool labeled) {
  Axis axis = linear_axis("row", {edge(0), edge(rows)}, 8, 1);
  return labeled ? axis : Axis{"", axis.extent, {}};
}

/// Stretches in which one state is the most frequent.
std::vector<std::pair<Range, Label>> stretches_of(const Report& report,
                                                  const std::vector<Range>& runs) {
  std::vector<std::pair<Range, Label>> stretches;
  for (const Range run : runs) {
    std::vector<Index> counts(report.k + 1);
    for (Index i = run.begin; i < run.end; ++i) ++counts[report.labels[i] + 1];
    const auto state = static_cast<Label>(std::ranges::max_element(counts) - counts.begin() - 1);
    if (stretches.empty() || stretches.back().second != state) stretches.emplace_back(run, state);
    stretches.back().first.end = run.end;
  }
  return stretches;
}

/// Each run's lowest and highest value, in their order, so that no spike is lost.
std::vector<Point> trace(const Report& report, Index column, const std::vector<Range>& runs) {
  std::vector<Point> points;
  report.data->visit([&](auto data) {
    for (const Range run : runs) {
      Point low{0, NAN}, high{0, NAN};
      for (Index i = run.begin; i < run.end; ++i) {
        const Point point{i + 1.0, data(i, column)};
        if (std::isnan(low.y) || point.y < low.y) low = point;
        if (std::isnan(high.y) || point.y > high.y) high = point;
      }
      points.push_back(low.x < high.x ? low : high);
      if (run.size() > 1) points.push_back(low.x < high.x ? high : low);
    }
  });
  return points;
}

Html series_charts(const Report& report, Index rows) {
  const std::vector<Range> runs = runs_of(rows);
  const auto stretches = stretches_of(report, runs);
  const Index count = report.data ? std::min(report.data->cols(), kMaxSeries) : 1;
  Html charts;
  for (Index j = 0; j < count; ++j) {
    const std::vector<Point> points = report.data ? trace(report, j, runs) : std::vector<Point>();
    Extent y;
    for (const Point point : points) y.include(point.y);
    y = y.padded();
    y.high += 0.12 * (y.high - y.low);  // room for the states' names
    const bool last = j + 1 == count;
    Plot plot(row_axis(rows, last), report.data ? column_axis(report, j, y, 4) : Axis{"", y, {}},
              kPageWidth,
              (!report.data ? 50
               : count == 1 ? 220
                            : 140) +
                  (last ? 34 : 0));
    for (const auto& [range, state] : stretches) {
      if (state < 0) continue;
      plot.boxes(std::vector<Point>{{edge(range.begin), y.low}, {edge(range.end), y.high}},
                 (report.data ? "shade " : "dots ") + color_class(state));
    }
    plot.line(points, "ink thin");
    for (const auto& [range, state] : stretches) {
      if (state < 0 || j > 0) continue;
      const std::string name = cluster_name(report, state);
      if (range.size() * 70 < rows * io::count_characters(name)) continue;
      plot.tag({edge(range.begin) + range.size() / 2.0,
                y.high - (report.data ? 0.07 : 0.5) * (y.high - y.low)},
               name);
    }
    charts += plot.finish("The series, shaded by state");
  }
  return charts;
}

std::string probability_text(double probability) {
  if (probability > 0 && probability < 1e-9) return "≈ 0";
  return io::readable(probability, probability > 0.999 ? 7 : 3);
}

}  // namespace

Html series_section(const Report& report, const Clusters& clusters) {
  if (report.details.transitions.size() == 0) return {};
  const Index rows = std::ssize(report.labels);
  Html body = legend(report, clusters) += series_charts(report, rows);
  std::string explanation = "The rows in order, shaded by the most likely path of states.";
  if (rows > kMaxSteps) {
    explanation += fmt::format(" Each step of about {} takes its most frequent state.",
                               io::count_of(divide_up(rows, kMaxSteps), "row"));
    body.add("<h3>The first {} rows</h3>{}", kCloseUpRows, series_charts(report, kCloseUpRows));
  }
  if (report.data && report.data->cols() > kMaxSeries) {
    explanation += fmt::format(" The first {} columns are drawn.", kMaxSeries);
  }
  return section("Series", explanation, body);
}

Html probabilities_section(const Report& report, const Clusters& clusters) {
  const Matrix<double>& probabilities = report.details.probabilities;
  if (probabilities.size() == 0 || report.details.transitions.size() == 0) return {};
  const Index rows = std::ssize(report.labels);
  const Index strips = std::min(kMaxStrips, std::ssize(clusters.listed));
  const double stretch = static_cast<double>(rows) / probabilities.rows();
  Html charts;
  for (Index place = 0; place < strips; ++place) {
    const Index state = clusters.listed[place];
    std::vector<Point> outline = {{edge(0), 0}};
    for (const Range run : runs_of(probabilities.rows())) {
      double mean = 0;
      for (Index i = run.begin; i < run.end; ++i) mean += probabilities(i, state) / run.size();
      outline.insert(outline.end(),
                     {{edge(0) + run.begin * stretch, mean}, {edge(0) + run.end * stretch, mean}});
    }
    outline.push_back({edge(rows), 0});
    const bool last = place + 1 == strips;
    Plot plot(row_axis(rows, last),
              {"state " + cluster_name(report, state), {0, 1}, {{0, "0"}, {1, "1"}}}, kPageWidth,
              last ? 114 : 80);
    plot.area(outline, "dots " + color_class(state));
    charts += plot.finish("The probability of state " + cluster_name(report, state));
  }
  std::string explanation = "The probability of each state at each row, given the whole sequence.";
  if (rows > kMaxSteps) explanation += " Each step is the mean over its rows.";
  if (strips < report.k)
    explanation += fmt::format(" {} of the {} states are drawn.", strips, report.k);
  return section("State probabilities", explanation, charts);
}

Html transitions_section(const Report& report, const Clusters& clusters) {
  const Matrix<double>& transitions = report.details.transitions;
  if (transitions.size() == 0) return {};
  Html head("<th>from \\ to</th>"), rows;
  for (const Index from : clusters.listed) {
    head.add("<th>{}</th>", cluster_tag(report, from));
    rows.add("<tr><th>{}</th>", cluster_tag(report, from));
    for (const Index to : clusters.listed) {
      rows += tinted_cell(-std::sqrt(transitions(from, to)),
                          Html("{}", probability_text(transitions(from, to))));
    }
    const double leaving = 1 - transitions(from, from);
    rows.add("<td>{}</td></tr>\n", leaving > 0 ? io::readable(1 / leaving, 3) : "for ever");
  }
  return section(
      "Transitions",
      "The probability of the next row's state, and how many rows a stay lasts on average." +
          mention_unlisted(report, clusters),
      table(head.add("<th>expected stay</th>"), rows));
}

}  // namespace covey::report
