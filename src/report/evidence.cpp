#include "covey/report.h"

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

}  // namespace covey
