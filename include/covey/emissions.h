// The distributions of a mixture's components and of an HMM's states.
//
// Each has a model (k distributions over rows of d columns), statistics that can be added and
// scaled, and an update that turns statistics into the next model. NaN is a missing value.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "covey/matrix.h"
#include "covey/random.h"

namespace covey {

/// What an update had to mend.
struct Repairs {
  Index starved = 0;  ///< components without data, which kept their parameters
  Index floored = 0;  ///< directions, over all covariances, whose variance was raised to the floor

  Repairs& operator+=(const Repairs& other) {
    starved += other.starved;
    floored += other.floored;
    return *this;
  }
};

// Gaussian

enum class CovarianceType { full, tied, diag, spherical };

std::string_view name(CovarianceType type);

struct GaussianEmission {
  CovarianceType covariance_type = CovarianceType::full;
  Matrix<double> means;  ///< k x d
  /// One covariance a row: k x d² (full), k x d (diag), k x 1 (spherical) or 1 x d² (tied). A tied
  /// emission may also have g rows, each shared by k / g consecutive components.
  Matrix<double> covariances;

  Index n_components() const { return means.rows(); }
  Index n_features() const { return means.cols(); }
  /// The row of `covariances` that a component uses.
  Index covariance_of(Index component) const {
    return component / (means.rows() / covariances.rows());
  }
};

/// Each component's weight, mean and centred scatter. They are merged by Chan's formula, so nothing
/// cancels at an offset, and statistics taken under different models still add.
struct GaussianStatistics {
  std::vector<double> weights;  ///< k
  Matrix<double> means;         ///< k x d
  /// Sums of weight x (row - mean)(row - mean)ᵀ: k x d² (full), their diagonals as k x d (diag and
  /// spherical), or one sum for each tied covariance.
  Matrix<double> scatters;

  GaussianStatistics& operator+=(const GaussianStatistics& other);
  GaussianStatistics& operator*=(double factor);
};

/// With n, m and S a component's statistics, and an empty field standing for zeros:
///
///     mean       = (n m + mean_weight mean_prior) / (n + mean_weight)
///     covariance = (S + n (m - mean)² + mean_weight (mean_prior - mean)² + scatter_prior)
///                  / (n + covariance_weight) + added_variance
///
/// A tied covariance sums n and the first three terms over its components, and a spherical one
/// averages them over the columns.
struct GaussianUpdate {
  bool means = true;        ///< false freezes them
  bool covariances = true;  ///< false freezes them
  /// d. scikit-learn's `reg_covar`. With it the objective may fall.
  std::vector<double> added_variance{};
  /// d. Covariance - diag(min_variance) is kept positive semi-definite, by the exact constrained
  /// maximum. A spherical variance is kept above the least entry.
  std::vector<double> min_variance{};
  Matrix<double> mean_prior{};         ///< k x d
  std::vector<double> mean_weight{};   ///< k
  Matrix<double> scatter_prior{};      ///< shaped as the covariances
  Matrix<double> covariance_weight{};  ///< one for each covariance; for diag also k x d
};

// Poisson

/// Independent counts.
struct PoissonEmission {
  Matrix<double> rates;  ///< k x d

  Index n_components() const { return rates.rows(); }
  Index n_features() const { return rates.cols(); }
};

struct PoissonStatistics {
  std::vector<double> weights;  ///< k
  Matrix<double> counts;        ///< k x d: sums of weight x count
  Matrix<double> exposures;     ///< k x d: the weight of the rows in which the column is present

  PoissonStatistics& operator+=(const PoissonStatistics& other);
  PoissonStatistics& operator*=(double factor);
};

/// rate = (counts + prior_counts) / (exposures + prior_exposures); an empty field stands for zeros.
struct PoissonUpdate {
  bool rates = true;                 ///< false freezes them
  Matrix<double> prior_counts{};     ///< k x d
  Matrix<double> prior_exposures{};  ///< k x d
};

// Categorical

/// Independent columns of symbols, each coded from 0.
struct CategoricalEmission {
  std::vector<Matrix<double>> probabilities;  ///< for each column, k x its number of symbols

  Index n_components() const { return probabilities.empty() ? 0 : probabilities[0].rows(); }
  Index n_features() const { return std::ssize(probabilities); }
};

struct CategoricalStatistics {
  std::vector<double> weights;         ///< k
  std::vector<Matrix<double>> counts;  ///< shaped as the probabilities

  CategoricalStatistics& operator+=(const CategoricalStatistics& other);
  CategoricalStatistics& operator*=(double factor);
};

/// Probabilities are in proportion to max(counts + pseudo_counts, 0). Zeros stay zero.
struct CategoricalUpdate {
  bool probabilities = true;  ///< false freezes them
  /// Empty, or shaped as the probabilities: a Dirichlet prior's concentrations, minus 1.
  std::vector<Matrix<double>> pseudo_counts{};
};

// What every emission has

/// Throws `ParameterError`, naming the entry, unless the model is a valid distribution.
void validate(const GaussianEmission& model);
void validate(const PoissonEmission& model);
void validate(const CategoricalEmission& model);

/// Throws `DataError`, naming the row and column, at the first value that is neither NaN nor of the
/// model's kind: a finite number, a count, or one of the column's symbols.
void check_data(const GaussianEmission& model, const DenseView& data);
void check_data(const PoissonEmission& model, const DenseView& data);
void check_data(const CategoricalEmission& model, const DenseView& data);

/// The statistics of no rows.
GaussianStatistics empty_statistics(const GaussianEmission& model);
PoissonStatistics empty_statistics(const PoissonEmission& model);
CategoricalStatistics empty_statistics(const CategoricalEmission& model);

/// The M-step. The model stays valid: what the statistics say nothing about keeps its value.
Repairs update(GaussianEmission& model, const GaussianStatistics& statistics,
               const GaussianUpdate& options = {});
Repairs update(PoissonEmission& model, const PoissonStatistics& statistics,
               const PoissonUpdate& options = {});
Repairs update(CategoricalEmission& model, const CategoricalStatistics& statistics,
               const CategoricalUpdate& options = {});

/// The term, up to a constant, that `update` maximises along with the log-likelihood.
double log_prior(const GaussianEmission& model, const GaussianUpdate& options);
double log_prior(const PoissonEmission& model, const PoissonUpdate& options);
double log_prior(const CategoricalEmission& model, const CategoricalUpdate& options);

/// The number of parameters that `options` leaves free, for AIC and BIC.
Index count_parameters(const GaussianEmission& model, const GaussianUpdate& options = {});
Index count_parameters(const PoissonEmission& model, const PoissonUpdate& options = {});
Index count_parameters(const CategoricalEmission& model, const CategoricalUpdate& options = {});

/// One row for each entry of `components`, drawn from that component.
Matrix<double> sample(const GaussianEmission& model, std::span<const Label> components,
                      Random& random);
Matrix<double> sample(const PoissonEmission& model, std::span<const Label> components,
                      Random& random);
Matrix<double> sample(const CategoricalEmission& model, std::span<const Label> components,
                      Random& random);

/// The model whose component j is `model`'s component `order[j]`. Where several covariances are
/// tied, `order` must keep each one's components together.
GaussianEmission reordered(const GaussianEmission& model, std::span<const Index> order);
PoissonEmission reordered(const PoissonEmission& model, std::span<const Index> order);
CategoricalEmission reordered(const CategoricalEmission& model, std::span<const Index> order);

}  // namespace covey
