#include "covey/report.h"

#include "core/require.h"
#include "io/text.h"
#include "report/sections.h"

namespace covey {
namespace {

using report::Html;

void check_details(const MethodDetails& details, Index rows, Index cols, Index k) {
  const auto has_shape = [](const Matrix<double>& matrix, Index height, Index width) {
    return matrix.rows() == height && matrix.cols() == width;
  };
  const bool gaussians =
      has_shape(details.means, k, cols) && std::ssize(details.covariances) == k &&
      std::ranges::all_of(details.covariances, [&](const auto& covariance) {
        return has_shape(covariance, 1, cols) || has_shape(covariance, cols, cols);
      });
  require<ParameterError>(
      details.covariances.empty() || gaussians,
      "the report needs a mean and a covariance of {} columns for each of {} clusters", cols, k);
  require<ParameterError>(std::ranges::all_of(details.leaf_labels,
                                              [&](Label label) { return label >= 0 && label < k; }),
                          "the report's leaf labels must be from 0 to {}", k - 1);
  const Index leaves = details.leaf_labels.empty() ? rows : std::ssize(details.leaf_labels);
  require<ParameterError>(details.linkage.size() == 0 || has_shape(details.linkage, leaves - 1, 4),
                          "the report's linkage matrix must be {} x 4", leaves - 1);
  require<ParameterError>(details.transitions.size() == 0 || has_shape(details.transitions, k, k),
                          "the report's transitions must be {0} x {0}", k);
  require<ParameterError>(details.probabilities.size() == 0 || details.probabilities.cols() == k,
                          "the report's probabilities must have {} columns", k);
}

void check(const Report& report) {
  const Index rows = std::ssize(report.labels);
  const auto fits = [](const auto& items, Index count) {
    return items.empty() || std::ssize(items) == count;
  };
  require<DataError>(rows > 0 && std::ranges::max(report.labels) >= 0,
                     "the report has no labelled row");
  require<ParameterError>(
      std::ranges::min(report.labels) >= -1 && std::ranges::max(report.labels) < report.k,
      "the report's labels must be from -1 to {}", report.k - 1);
  require<ParameterError>(fits(report.cluster_names, report.k),
                          "the report needs {} names of clusters", report.k);
  const Index cols = report.data ? report.data->cols() : 0;
  if (report.data) {
    require<DataError>(report.data->rows() == rows && cols > 0,
                       "the report has {} labels but {} x {} values", rows, report.data->rows(),
                       cols);
    require<ParameterError>(
        fits(report.columns, cols) &&
            (report.scaling.kind == ScalingKind::none || std::ssize(report.scaling.offset) == cols),
        "the report's names and scaling must be for {} columns", cols);
  }
  for (const auto& [name, column] : report.categories) {
    require<DataError>(std::ssize(column.codes) == rows &&
                           std::ranges::max(column.codes) < std::ssize(column.names),
                       "the report's column {} needs a valid code for each row", io::excerpt(name));
  }
  for (const auto& criterion : report.evidence.criteria) {
    require<ParameterError>(criterion.values.size() == report.evidence.k.size(),
                            "the report's criteria need a value for each k");
  }
  check_details(report.details, rows, cols, report.k);
}

Html introduction(const Report& report) {
  Html facts, notes;
  for (const auto& [name, value] : report.facts) facts.add("<dt>{}</dt><dd>{}</dd>\n", name, value);
  for (const std::string& note : report.notes) notes.add("<p><b>Note.</b> {}</p>\n", note);
  return Html("<dl>{}</dl>\n{}", facts, notes);
}

}  // namespace

std::string render_report(const Report& report, const Execution& execution) {
  using namespace report;
  check(report);
  const Clusters clusters = survey(report, Executor(execution));
  Html body = introduction(report);
  for (const Html& part :
       {sizes_section(report, clusters), series_section(report, clusters),
        probabilities_section(report, clusters), transitions_section(report, clusters),
        map_section(report, clusters), profile_section(report, clusters),
        categories_section(report, clusters), dendrogram_section(report, clusters),
        eigenvalue_section(report), silhouette_section(report, clusters, execution),
        evidence_section(report), convergence_section(report)}) {
    body += part;
  }
  return page(report.title, body).markup();
}

}  // namespace covey
