// Mixtures of Gaussian, Poisson or categorical components. NaN is a missing value throughout.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "covey/em.h"
#include "covey/emissions.h"

namespace covey {

/// In the order of `MixtureComponents`' alternatives.
enum class MixtureFamily { gaussian, poisson, categorical };

std::string_view name(MixtureFamily family);

using MixtureComponents = std::variant<GaussianEmission, PoissonEmission, CategoricalEmission>;

enum class WeightPrior { dirichlet_process, dirichlet_distribution };

/// The prior of a variational Bayesian Gaussian mixture, with scikit-learn's meanings and defaults.
struct BayesianPrior {
  WeightPrior weight_prior = WeightPrior::dirichlet_process;
  std::optional<double> weight_concentration{};  ///< unset: 1 / k
  double mean_precision = 1;
  std::vector<double> mean{};                  ///< d; empty: the data's
  std::optional<double> degrees_of_freedom{};  ///< unset: d
  std::vector<double> covariance{};            ///< shaped as one covariance; empty: the data's
};

/// What a variational fit knows beyond the expected parameters.
struct BayesianPosterior {
  BayesianPrior prior;                      ///< with the defaults filled in
  std::vector<double> concentrations;       ///< k
  std::vector<double> rest_concentrations;  ///< k, of the stick beyond each; only for a process
  std::vector<double> mean_precisions;      ///< k
  std::vector<double> degrees_of_freedom;   ///< one for each covariance
};

struct MixtureModel {
  std::vector<double> weights;  ///< k, with a sum of 1
  MixtureComponents components;
  /// With it, rows are scored by their expected log-density under the posterior.
  std::optional<BayesianPosterior> posterior{};
  /// For `partial_fit`: the total weight of the rows behind the model, and their variance floor.
  double weight_seen = 0;
  std::vector<double> min_variance{};

  MixtureFamily family() const { return static_cast<MixtureFamily>(components.index()); }
  Index n_components() const;
  Index n_features() const;
};

/// Throws `ParameterError`, naming the entry, unless the model is a valid distribution.
void validate(const MixtureModel& model);

// Fitting

/// All but `random` partition the rows, after scaling each column to unit variance.
enum class MixtureInit { kmeans, kmeans_plus_plus, random, random_from_data };

/// Parameters that keep the values of `MixtureOptions::start`.
struct Frozen {
  bool weights = false;
  bool means = false;  ///< also a Poisson mixture's rates and a categorical one's probabilities
  bool covariances = false;
};

struct MixtureOptions {
  Index n_components = 1;
  MixtureFamily family = MixtureFamily::gaussian;
  CovarianceType covariance_type = CovarianceType::full;
  /// Makes a Gaussian fit variational. `n_components` is then an upper limit.
  std::optional<BayesianPrior> bayesian{};
  /// Each categorical column's number of symbols. Empty: up to the largest code in the data.
  std::vector<Index> n_symbols{};

  /// Added to every variance. Unset: variances are instead kept above a millionth of each column's
  /// spread, which does not depend on the units.
  std::optional<double> reg_covar{};
  /// Added to each Poisson or categorical count, so that no new row is impossible.
  double pseudo_count = 0.01;

  int max_iter = 1000;
  /// Stop once an iteration changes the mean log-likelihood (a variational fit's total lower bound)
  /// by less. Unset: once the gain still to come is below 1e-3 a row, or less if that is cheap.
  std::optional<double> tol{};

  /// Parameters to start from. Empty arrays in it are estimated from a partition of the rows.
  std::optional<MixtureModel> start{};
  Frozen frozen{};
  std::optional<MixtureInit> init{};  ///< unset: k-means
  std::optional<int> n_init{};        ///< plain restarts, each run to the end
  /// The work spent on restarts and split-and-merge moves: 10 is ten times the default. Unset means
  /// 1, or 0 where `start`, `init` or `n_init` is given.
  std::optional<double> effort{};
  std::uint64_t seed = 0;
  /// The last objectives of the fit that gave `start`. With them, one that goes on for a single
  /// iteration can tell that it has converged.
  std::vector<double> earlier_objectives{};
};

/// The objective is per unit of weight: the mean log-likelihood (with the pseudo-counts' log-prior)
/// before each update, or the variational lower bound after it.
struct MixtureSummary : FitSummary {
  Index starts = 1;        ///< that were tried
  Index improvements = 0;  ///< split-and-merge moves that were kept
  Index starved = 0;       ///< components that no row belongs to
  Index floored = 0;       ///< directions, over all covariances, that lie on the variance floor
  /// Whether some of those are not flat in the data as a whole. The likelihood then means little.
  bool collapsed = false;
};

struct MixtureFit {
  MixtureModel model;
  MixtureSummary summary;
};

MixtureFit fit_mixture(const DenseView& data, const MixtureOptions& options, Weights weights = {},
                       const Execution& execution = {});

/// One step of online EM: the model after a further batch. Of `options`, the regularisers and
/// `frozen` apply. For `decay`, see `online_step_size`.
MixtureFit partial_fit(const MixtureModel& model, const DenseView& batch,
                       const MixtureOptions& options = {}, double decay = 0.6, Weights weights = {},
                       const Execution& execution = {});

struct MixtureCandidate {
  Index n_components = 0;
  CovarianceType covariance_type = CovarianceType::full;
  double log_likelihood = 0;
  double bic = 0;
  bool collapsed = false;
};

struct MixtureChoice : MixtureFit {
  std::vector<MixtureCandidate> candidates;
};

/// The fit of lowest BIC over all counts and types, of those without a collapsed component if there
/// are any. Empty `counts` means from 1 up, until three in a row bring no improvement.
MixtureChoice choose_mixture(const DenseView& data, const MixtureOptions& options,
                             std::span<const Index> counts, std::span<const CovarianceType> types,
                             Weights weights = {}, const Execution& execution = {});

// The two steps, for data that comes in parts

struct MixtureStatistics {
  std::variant<GaussianStatistics, PoissonStatistics, CategoricalStatistics> components;

  /// Each component's total weight.
  const std::vector<double>& weights() const;
  MixtureStatistics& operator+=(const MixtureStatistics& other);
  MixtureStatistics& operator*=(double factor);
};

/// The E-step. The objective is the total log-likelihood.
Expectation<MixtureStatistics> collect(const MixtureModel& model, const DenseView& data,
                                       Weights weights = {}, const Execution& execution = {});

/// The M-step, with the regularisers and `frozen` of `options`. Without `reg_covar`, the floor is
/// the model's `min_variance`.
Repairs update(MixtureModel& model, const MixtureStatistics& statistics,
               const MixtureOptions& options = {});

// Using a model. T is float or double.

/// A copy of a model that keeps its factorisations from one call to the next. A model converts to
/// it, but for many small batches make one and hold it. Threads may share it.
class PreparedMixture {
 public:
  PreparedMixture(MixtureModel model);

  struct State;
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Each row's most probable component. A row that is impossible under all is a `DataError`.
std::vector<Label> predict(const PreparedMixture& model, const DenseView& data,
                           const Execution& execution = {});

/// Writes each component's probability for each row into `probabilities`, n x k.
template <class T>
void predict_proba(const PreparedMixture& model, const DenseView& data, MatrixSpan<T> probabilities,
                   const Execution& execution = {});

/// Writes each row's log-density into `scores`: -infinity for an impossible row.
template <class T>
void score_samples(const PreparedMixture& model, const DenseView& data, std::span<T> scores,
                   const Execution& execution = {});

struct MixtureScore {
  double log_likelihood = 0;  ///< the weighted sum over the rows
  double total_weight = 0;
  Index n_parameters = 0;  ///< that are not frozen

  double aic() const;
  double bic() const;
};

MixtureScore score(const PreparedMixture& model, const DenseView& data, Weights weights = {},
                   const Frozen& frozen = {}, const Execution& execution = {});

/// Replaces each NaN by its expected value given the rest of its row, or by the likeliest symbol.
template <class T>
void impute(const PreparedMixture& model, MatrixSpan<T> data, const Execution& execution = {});

struct MixtureSample {
  Matrix<double> rows;
  std::vector<Label> components;
};

enum class SampleOrder { random, by_component };

MixtureSample sample(const MixtureModel& model, Index count, std::uint64_t seed = 0,
                     SampleOrder order = SampleOrder::random);

/// The inverses of a valid model's covariances, and their factors. Both are shaped as those.
struct Precisions {
  Matrix<double> matrices;
  Matrix<double> factors;  ///< the upper triangular U of each U Uᵀ
};

Precisions precisions(const GaussianEmission& model);

}  // namespace covey
