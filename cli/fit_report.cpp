#include "fit_report.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "covey/error.h"
#include "covey/fasta.h"
#include "fit_summary.h"
#include "io/text.h"

namespace covey::cli {
namespace {

constexpr Index kMaxLevels = 1000;
constexpr Index kMaxTextColumns = 50;

/// Adds the criteria for the values of k near a given one, from a sample where the rows are many.
void add_comparison(Report& report, Dataset& data, Method& method, FitRequest request) {
  MethodDetails& details = report.details;
  const Index rows = std::ssize(report.labels);
  const auto plan = plan_comparison(report.k, rows, report.data && details.transitions.size() == 0);
  if (!plan) return;
  request.k = {std::max<Index>(plan->min_k, details.silhouettes ? 2 : 1), plan->max_k};
  request.report = false;
  Dataset sample = data.sample(plan->rows);
  try {
    const Fit wider = method.fit(sample, request);
    report.evidence = wider.evidence;
    report.evidence.reason.insert(0, plan->preface);
    // The eigenvalues beyond the k-th are those that show a gap.
    if (plan->rows == rows && wider.details.eigenvalues.size() > details.eigenvalues.size()) {
      details.eigenvalues = wider.details.eigenvalues;
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    return;  // the options, such as known states, allow no other k
  }
}

Categories letters_of(InputFile& file) {
  const Fasta fasta = read_fasta(file);
  Categories letters;
  std::array<Label, 256> codes{};
  codes.fill(-1);
  for (const std::uint8_t letter : fasta.letters) {
    if (codes[letter] < 0) {
      codes[letter] = static_cast<Label>(letters.names.size());
      letters.names.emplace_back(1, letter);
    }
    letters.codes.push_back(codes[letter]);
  }
  return letters;
}

std::vector<std::pair<std::string, Categories>> text_columns(Dataset& data, bool as_symbols) {
  std::vector<std::pair<std::string, Categories>> named;
  if (!data.is_table()) {
    if (is_fasta(data.file())) named.emplace_back("letter", letters_of(data.file()));
    return named;
  }
  const std::vector<Column>& columns = data.table().columns();
  std::vector<Index> places;
  for (Index j = 0; j < std::ssize(columns) && std::ssize(places) < kMaxTextColumns; ++j) {
    const bool used = std::ranges::count(data.used_columns(), j) > 0;
    const bool text = columns[j].type == ColumnType::text || columns[j].type == ColumnType::label;
    if (used ? as_symbols : text) places.push_back(j);
  }
  if (places.empty()) return named;
  std::vector<Categories> found = data.table().categories(places, kMaxLevels);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (found[i].names.empty()) continue;
    found[i].codes = data.kept(std::move(found[i].codes));
    named.emplace_back(columns[places[i]].name, std::move(found[i]));
  }
  return named;
}

}  // namespace

std::string fit_report(const Fit& fit, Dataset& data, Method& method,
                       const std::string& method_name, const FitRequest& request) {
  Report report;
  report.title = fmt::format("{} in {}", io::count_of(fit.k, fit.label_name),
                             std::filesystem::path(data.file().name()).filename().string());
  report.facts = fit_facts(fit, data, method_name);
  std::erase_if(report.facts, [](const auto& fact) { return fact.first == "Sizes"; });
  report.notes = data.notes();
  report.notes.insert(report.notes.end(), fit.summary.warnings.begin(), fit.summary.warnings.end());
  report.labels = fit.labels;
  report.k = fit.k;
  report.label_name = fit.label_name;
  report.cluster_names = fit.cluster_names;
  report.data = data.given_numbers();
  report.columns = data.column_names();
  report.scaling = data.scaling();
  report.categories = text_columns(data, !report.data);
  report.evidence = fit.evidence;
  report.objective_history = fit.summary.objective_history;
  report.details = fit.details;
  if (fit.evidence.k.empty()) add_comparison(report, data, method, request);
  return render_report(report, request.execution);
}

}  // namespace covey::cli
