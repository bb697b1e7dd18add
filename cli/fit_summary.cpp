#include "fit_summary.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "io/text.h"
#include "text.h"

namespace covey::cli {
namespace {

std::vector<Index> cluster_sizes(const Fit& fit) {
  if (!fit.sizes.empty()) return fit.sizes;
  std::vector<Index> sizes(fit.k);
  for (const Label label : fit.labels) {
    if (label >= 0) ++sizes.at(label);
  }
  return sizes;
}

Index rows_used(const Fit& fit) {
  return std::reduce(fit.sizes.begin(), fit.sizes.end(), std::ssize(fit.labels));
}

/// Each unused column's name, and why.
Facts columns_left_out(Dataset& data) {
  Facts left_out;
  if (!data.is_table()) return left_out;
  const std::vector<Column>& columns = data.table().columns();
  std::vector<bool> used(columns.size());
  for (const Index j : data.used_columns()) used[j] = true;
  for (const Index j : data.columns_set_aside()) used[j] = true;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (used[j]) continue;
    const ColumnType type = columns[j].type;
    left_out.emplace_back(columns[j].name, type == ColumnType::number ? "not chosen" : name(type));
  }
  return left_out;
}

std::string describe_scaling(const Dataset& data) {
  switch (data.scaling().kind) {
    case ScalingKind::none:
      return "none";
    case ScalingKind::log:
      return "logarithms, standardised";
    case ScalingKind::standard:
      break;
  }
  if (data.scaling_reason().empty()) return "standardised";
  return fmt::format("standardised, since {} (--scale none turns this off)", data.scaling_reason());
}

}  // namespace

Json fit_record(const Fit& fit, std::uint64_t seed) {
  Json record;
  record.set("rows", rows_used(fit)).set("sizes", cluster_sizes(fit));
  record.set(fit.objective.key, fit.objective.value).merge(fit.extra);
  record.set("iterations", fit.summary.iterations).set("converged", fit.summary.converged());
  return record.set("seed", std::to_string(seed));  // a double cannot hold every seed
}

Json fit_json(const Fit& fit, Dataset& data, const std::string& method) {
  Json::Object left_out;
  for (const auto& [column, reason] : columns_left_out(data)) left_out.emplace_back(column, reason);
  Json json, reasons;
  reasons.value() = std::move(left_out);
  json.set("method", method).set("k", fit.k);
  json.set("rows", rows_used(fit)).set("rows_left_out", data.rows_left_out());
  json.set("columns", data.column_names()).set("columns_left_out", std::move(reasons));
  json.set("scale", name(data.scaling().kind)).set("sizes", cluster_sizes(fit));
  json.set("iterations", fit.summary.iterations).set("converged", fit.summary.converged());
  json.set(fit.objective.key, fit.objective.value).merge(fit.extra);
  if (!fit.evidence.k.empty()) {
    Json criteria;
    criteria.set("k", fit.evidence.k);
    for (const auto& [title, values] : fit.evidence.criteria) {
      std::string key = io::lower_case(title);
      std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
      criteria.set(key, values);
    }
    json.set("criteria", std::move(criteria)).set("reason", fit.evidence.reason);
  }
  return json.set("warnings", fit.summary.warnings);
}

Facts fit_facts(const Fit& fit, Dataset& data, const std::string& method) {
  Facts facts = {{"Method", fmt::format("{}, {}", method, io::count_of(fit.k, fit.label_name))},
                 {"Rows", io::with_commas(rows_used(fit)) + " used"}};
  if (const Index dropped = data.rows_left_out()) {
    facts.back().second +=
        fmt::format(", {} left out for a missing value", io::with_commas(dropped));
  }
  if (data.is_table()) facts.emplace_back("Columns", format_list(data.column_names()));
  std::vector<std::string> left_out;
  for (const auto& [column, reason] : columns_left_out(data)) {
    left_out.push_back(fmt::format("{} ({})", io::shorten(column, 60), reason));
  }
  if (!left_out.empty()) facts.emplace_back("Left out", format_list(left_out));
  if (data.given_numbers()) facts.emplace_back("Scaling", describe_scaling(data));

  Json totals;
  totals.set(fit.objective.key, fit.objective.value).merge(fit.extra);
  Facts readable = facts_of(totals);
  if (fit.objective.key == "sse" && data.scaling().kind != ScalingKind::none) {
    readable[0].second += ", in scaled units";
  }
  facts.insert(facts.end(), readable.begin(), readable.end());
  if (fit.summary.iterations > 0) {
    facts.emplace_back("Iterations", fmt::format("{}, {}converged", fit.summary.iterations,
                                                 fit.summary.converged() ? "" : "not "));
  }
  std::vector<std::string> sizes;
  for (const Index size : cluster_sizes(fit)) sizes.push_back(std::to_string(size));
  facts.emplace_back("Sizes", format_list(sizes));
  return facts;
}

std::string format_evidence(const Fit& fit) {
  const KEvidence& evidence = fit.evidence;
  if (evidence.k.empty()) return {};
  std::vector<std::vector<std::string>> grid = {{"k"}};
  for (const auto& criterion : evidence.criteria) grid[0].push_back(criterion.name);
  for (std::size_t i = 0; i < evidence.k.size(); ++i) {
    auto& row = grid.emplace_back(1, std::to_string(evidence.k[i]));
    for (const auto& criterion : evidence.criteria) {
      row.push_back(std::isnan(criterion.values[i]) ? "-" : io::readable(criterion.values[i], 5));
    }
    if (evidence.k[i] == fit.k) row.emplace_back("<- picked");
  }
  return "\n" + format_grid(grid) + "\n" + format_fact("Choice of k", evidence.reason);
}

}  // namespace covey::cli
