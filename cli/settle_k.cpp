#include "method.h"

namespace covey::cli {

Index settle_k(const DenseView& rows, const FitRequest& request, const Clusterer& cluster,
               KEvidence& evidence) {
  if (request.k && request.k->single()) return request.k->first;
  ChooseKOptions options;
  options.seed = request.seed;
  if (request.k) {
    options.min_k = request.k->first;
    options.max_k = request.k->last;
  }
  const KChoice choice = choose_k(rows, options, cluster, request.execution);
  evidence = evidence_of(choice);
  return choice.k;
}

}  // namespace covey::cli
