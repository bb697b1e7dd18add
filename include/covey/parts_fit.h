// K-means, mixtures and HMMs on data in parts. docs/large-data.md describes the method.
//
// From a whole start, a fit takes the iterations that it would take in memory. Otherwise it first
// fits a weighted sample, with all its options, and then iterates on all the rows from there. Its
// summary describes those iterations. An interrupt throws `InterruptedFit`.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "covey/hmm_fit.h"
#include "covey/interrupted_fit.h"
#include "covey/kmeans.h"
#include "covey/mixture.h"
#include "covey/parts.h"

namespace covey {

struct PartsOptions {
  /// A file that holds the state of the fit, and is replaced in one step as the fit goes on. If it
  /// is there already, the fit resumes from it. It must then be of the same data and options, but
  /// for `max_iter`.
  std::string checkpoint{};
  /// About how many rows the sample has. Unset, it follows from the size of the model.
  std::optional<Index> sample_rows{};
};

/// The result has no `labels`.
KMeansFit fit_kmeans(Parts& data, const KMeansOptions& options, const PartsOptions& parts = {},
                     const Execution& execution = {});

MixtureFit fit_mixture(Parts& data, const MixtureOptions& options, const PartsOptions& parts = {},
                       const Execution& execution = {});

HmmFit fit_hmm(const HmmModel& outline, Parts& data, const HmmOptions& options = {},
               const PartsOptions& parts = {}, const Execution& execution = {});

using AnyModel = std::variant<KMeansModel, MixtureModel, HmmModel>;

struct PartsScore {
  double objective = 0;  ///< the SSE or the log-likelihood
  Index rows = 0;
  double weight = 0;         ///< of the rows that a model has something to say about
  std::vector<Index> sizes;  ///< the rows that `predict` gives each label, if they were asked for

  PartsScore& operator+=(const PartsScore& other);
};

PartsScore score(const AnyModel& model, Parts& data, bool with_sizes = false,
                 const Execution& execution = {});

/// Calls `take` with the clusters, the components or the Viterbi path of each part in turn.
void predict(const AnyModel& model, const LocalParts& data,
             const std::function<void(std::span<const Label>)>& take,
             const Execution& execution = {});

/// About `rows` of the rows that have a weight, each as likely as any other.
Matrix<double> sample_rows(Parts& data, Index rows, std::uint64_t seed = 0,
                           const Execution& execution = {});

}  // namespace covey
