#include <fmt/core.h>

#include "covey/report.h"
#include "io/text.h"

namespace covey {

KEvidence evidence_of(const KChoice& choice) {
  KEvidence evidence;
  evidence.reason = choice.reason;
  for (const KCriteria& row : choice.criteria) evidence.k.push_back(row.k);
  const std::pair<const char*, double KCriteria::*> members[] = {
      {"silhouette", &KCriteria::silhouette},
      {"Calinski-Harabasz", &KCriteria::calinski_harabasz},
      {"Davies-Bouldin", &KCriteria::davies_bouldin},
      {"SSE", &KCriteria::sse}};
  for (const auto& [name, member] : members) {
    KEvidence::Criterion& criterion = evidence.criteria.emplace_back();
    criterion.name = name;
    for (const KCriteria& row : choice.criteria) criterion.values.push_back(row.*member);
  }
  return evidence;
}

std::optional<Comparison> plan_comparison(Index k, Index rows, bool can_sample) {
  constexpr Index kMaxRows = 5000;
  constexpr Index kMaxRowsOfSeries = 100'000;
  constexpr Index kMaxK = 50;
  if (k > kMaxK || rows < k + 3 || (!can_sample && rows > kMaxRowsOfSeries)) return std::nullopt;
  Comparison plan{std::max<Index>(1, k - 3),
                  std::min(k + 3, rows - 1),
                  can_sample ? std::min(rows, kMaxRows) : rows,
                  {}};
  plan.preface = fmt::format(
      "The dashed line is the model's k, {}. For comparison, its neighbours were fitted too{}. ", k,
      plan.rows < rows ? ", on a sample of " + io::count_of(plan.rows, "row") : "");
  return plan;
}

}  // namespace covey
