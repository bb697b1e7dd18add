#include "emissions/completion.h"

#include <cmath>
#include <numbers>

#include "core/require.h"
#include "kernels/gaussian_density.h"
#include "kernels/moments.h"

namespace covey {
namespace {

const double kLogRootTwoPi = 0.5 * std::log(2 * std::numbers::pi);

}  // namespace

Completion::Completion(const GaussianEmission& model, const GaussianFactors& factors)
    : model_(model), centered_(model.n_features()), pulls_(model.n_features()) {
  if (!is_diagonal(model.covariance_type)) {
    precisions_ = precisions_of(model, factors);
    return;
  }
  log_terms_ = Matrix<double>(model.n_components(), model.n_features());
  for (Index j = 0; j < log_terms_.rows(); ++j) {
    for (Index c = 0; c < log_terms_.cols(); ++c) {
      log_terms_(j, c) = kLogRootTwoPi + 0.5 * std::log(variance_of(model, j, c));
    }
  }
}

void Completion::load(const DenseView& rows) {
  rows_ = rows;
  gaps_.clear();
  empty_rows_.clear();
  rows.visit([&](auto values) {
    for (Index i = 0; i < values.rows(); ++i) {
      const Index before = std::ssize(gaps_);
      for (Index c = 0; c < values.cols(); ++c) {
        if (std::isnan(values(i, c))) gaps_.push_back({i, c});
      }
      if (std::ssize(gaps_) - before == values.cols()) empty_rows_.push_back(i);
    }
  });
  if (is_diagonal(model_.covariance_type)) return;

  std::vector<std::span<const Gap>> incomplete_rows;
  for (auto begin = gaps_.begin(); begin != gaps_.end();) {
    const auto end =
        std::find_if(begin, gaps_.end(), [&](const Gap& gap) { return gap.row != begin->row; });
    incomplete_rows.emplace_back(std::exchange(begin, end), end);
  }
  group_by_pattern(incomplete_rows);
}

void Completion::group_by_pattern(std::vector<std::span<const Gap>>& rows) {
  const auto before = [](std::span<const Gap> a, std::span<const Gap> b) {
    return std::ranges::lexicographical_compare(a, b, {}, &Gap::column, &Gap::column);
  };
  std::ranges::stable_sort(rows, before);
  std::vector<Gap> sorted;
  sorted.reserve(gaps_.size());
  patterns_.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || before(rows[i - 1], rows[i]))
      patterns_.push_back({std::ssize(sorted), std::ssize(rows[i])});
    ++patterns_.back().n_rows;
    sorted.insert(sorted.end(), rows[i].begin(), rows[i].end());
  }
  gaps_ = std::move(sorted);
}

std::span<const Completion::Gap> Completion::complete(Index component, const double* weights,
                                                      double* scatter, Index width) {
  for (Gap& gap : gaps_) gap.mean = model_.means(component, gap.column);
  if (is_diagonal(model_.covariance_type)) {
    for (Gap& gap : gaps_) {
      gap.log_term = log_terms_(component, gap.column);
      if (weights)
        scatter[gap.column] += weights[gap.row] * variance_of(model_, component, gap.column);
    }
    return gaps_;
  }
  for (const Pattern& pattern : patterns_) {
    const Gap* gaps = &gaps_[pattern.first_gap];
    const Index m = pattern.n_missing;
    double weight = 0;
    for (Index i = 0; weights && i < pattern.n_rows; ++i) weight += weights[gaps[i * m].row];
    if (m == model_.n_features() || (weights && weight == 0)) continue;
    condition(pattern, component);
    for (Index a = 0; weights && a < m; ++a) {
      for (Index b = 0; b <= a; ++b) {
        scatter[gaps[a].column * width + gaps[b].column] += weight * covariance_[a * m + b];
      }
    }
  }
  return gaps_;
}

// With Λ the precision, M the missing columns and δ the row minus the mean, 0 in M, the gaps have
// covariance Λ[M, M]⁻¹ and lie Λ[M, M]⁻¹ Λ[M, :] δ below the mean.
void Completion::condition(const Pattern& pattern, Index component) {
  const Index d = model_.n_features();
  const Index m = pattern.n_missing;
  const double* precision = precisions_.row(model_.covariance_of(component));
  const double* mean = model_.means.row(component);
  Gap* gaps = &gaps_[pattern.first_gap];

  whitener_.resize(m * m);
  covariance_.resize(m * m);
  for (Index a = 0; a < m; ++a) {
    for (Index b = a; b < m; ++b)
      whitener_[a * m + b] = precision[gaps[a].column * d + gaps[b].column];
  }
  require<ParameterError>(
      kernels::invert_cholesky(whitener_.data(), m),
      "the covariance of component {} is too nearly singular to fill in missing values", component);
  kernels::gram_of_lower(whitener_.data(), m, covariance_.data());
  double log_term = m * kLogRootTwoPi;
  for (Index a = 0; a < m; ++a) log_term += std::log(whitener_[a * m + a]);

  for (Index i = 0; i < pattern.n_rows; ++i, gaps += m) {
    rows_.visit([&](auto values) {
      const auto* row = values.row(gaps->row);
      for (Index c = 0; c < d; ++c) centered_[c] = row[c] == row[c] ? row[c] - mean[c] : 0.0;
    });
    for (Index a = 0; a < m; ++a)
      pulls_[a] = kernels::dot(centered_, precision + gaps[a].column * d);
    for (Index a = 0; a < m; ++a) {
      for (Index b = 0; b < m; ++b) gaps[a].mean -= covariance_[a * m + b] * pulls_[b];
    }
    gaps->log_term = log_term;
  }
}

}  // namespace covey
