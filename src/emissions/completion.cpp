#include "emissions/completion.h"

#include <cmath>
#include <numbers>

#include "core/require.h"

namespace covey {
namespace {

using kernels::kBundle;

const double kLogRootTwoPi = 0.5 * std::log(2 * std::numbers::pi);

/// With so many gaps a row, sorting the rows costs less than the factorisations that it may save.
constexpr Index kGapsWorthSorting = 5;

/// The `size` values `value(component, entry)` of each component, in bundles. The last component
/// fills up the last bundle.
template <class Value>
AlignedMatrix<double> bundled(Index k, Index size, const Value& value) {
  AlignedMatrix<double> bundles(divide_up(k, kBundle), size * kBundle);
  for (Index j = 0; j < round_up(k, kBundle); ++j) {
    double* first = bundles.row(j / kBundle) + j % kBundle;
    for (Index entry = 0; entry < size; ++entry) {
      first[entry * kBundle] = value(std::min(j, k - 1), entry);
    }
  }
  return bundles;
}

void make_room(Buffer<double>& buffer, Index n_bundles) {
  if (buffer.size() < n_bundles * kBundle) buffer = Buffer<double>(2 * n_bundles * kBundle);
}

}  // namespace

Completion::Completion(const GaussianEmission& model, const GaussianFactors& factors)
    : model_(model), diagonal_(is_diagonal(model.covariance_type)) {
  const Index k = model.n_components();
  const Index d = model.n_features();
  means_ = bundled(k, d, model.means);
  if (diagonal_) {
    spreads_ = bundled(k, d, [&](Index j, Index c) { return variance_of(model, j, c); });
    log_peaks_ = bundled(k, d, [&](Index j, Index c) {
      return kLogRootTwoPi + 0.5 * std::log(variance_of(model, j, c));
    });
  } else {
    const Matrix<double> precisions = precisions_of(model, factors);
    spreads_ = bundled(
        k, d * d, [&](Index j, Index entry) { return precisions(model.covariance_of(j), entry); });
  }
  scatters_ = Buffer<double>(spreads_.cols());
}

void Completion::load(const DenseView& rows, std::optional<DenseView> weights) {
  rows_ = rows;
  weights_ = weights;
  bundle_ = -1;
  n_gaps_ = 0;
  incomplete_.clear();
  empty_rows_.clear();
  gap_rows_.resize(rows.rows() * rows.cols());
  gap_columns_.resize(gap_rows_.size());
  rows.visit([&](auto values) {
    for (std::int32_t i = 0; i < values.rows(); ++i) {
      Index end = n_gaps_;
      for (std::int32_t c = 0; c < values.cols(); end += std::isnan(values(i, c++))) {
        gap_rows_[end] = i;
        gap_columns_[end] = c;
      }
      if (end > n_gaps_) incomplete_.push_back({i, n_gaps_, end - n_gaps_});
      if (end - n_gaps_ == values.cols()) empty_rows_.push_back(i);
      n_gaps_ = end;
    }
  });
  make_room(gap_means_, n_gaps_);
  make_room(log_terms_, rows.rows());
  if (!diagonal_ && n_gaps_ >= kGapsWorthSorting * std::ssize(incomplete_)) {
    std::ranges::stable_sort(incomplete_, std::ranges::lexicographical_compare,
                             [&](const Incomplete& row) { return columns_of(row); });
  }
}

Index Completion::condition(Index component) {
  if (bundle_ != component / kBundle) {
    bundle_ = component / kBundle;
    if (weights_) std::ranges::fill(scatters_, 0);
    diagonal_ ? condition_independent() : condition_correlated();
  }
  return component % kBundle;
}

void Completion::read_weights(Index row, double* bundle) const {
  const Index count = std::min(kBundle, model_.n_components() - bundle_ * kBundle);
  weights_->visit([&](auto weights) {
    for (Index lane = 0; lane < count; ++lane)
      bundle[lane] = weights(bundle_ * kBundle + lane, row);
  });
}

void Completion::condition_independent() {
  double weights[kBundle] = {};
  for (const Incomplete& row : incomplete_) {
    const bool weighs = weights_ && row.n_gaps < model_.n_features();
    if (weighs) read_weights(row.number, weights);
    double terms[kBundle] = {};
    for (Index gap = row.first_gap; gap < row.first_gap + row.n_gaps; ++gap) {
      const Index first = gap_columns_[gap] * kBundle;
      std::copy_n(means_.row(bundle_) + first, kBundle, &gap_means_[gap * kBundle]);
      for (Index lane = 0; lane < kBundle; ++lane) {
        terms[lane] += log_peaks_.row(bundle_)[first + lane];
      }
      for (Index lane = 0; weighs && lane < kBundle; ++lane) {
        scatters_[first + lane] += weights[lane] * spreads_.row(bundle_)[first + lane];
      }
    }
    std::copy_n(terms, kBundle, &log_terms_[row.number * kBundle]);
  }
}

// Consecutive rows that miss the same columns share one factorisation.
void Completion::condition_correlated() {
  const kernels::GaussianBundle bundle{model_.n_features(), means_.row(bundle_),
                                       spreads_.row(bundle_)};
  std::span<const std::int32_t> missing;
  double* covariance = nullptr;
  double terms[kBundle];
  double weights[kBundle] = {};
  for (const Incomplete& row : incomplete_) {
    double* means = &gap_means_[row.first_gap * kBundle];
    const Index m = row.n_gaps;
    if (m == bundle.d) {
      std::copy_n(bundle.means, m * kBundle, means);
      std::fill_n(&log_terms_[row.number * kBundle], kBundle, 0);
      continue;
    }
    if (!std::ranges::equal(missing, columns_of(row))) {
      missing = columns_of(row);
      covariance = covariance_.get(m * m, kBundle).data();
      kernels::conditional_covariance(bundle, missing, covariance, terms);
      for (Index lane = 0; lane < kBundle; ++lane) {
        require<ParameterError>(
            std::isfinite(terms[lane]),
            "the covariance of component {} is too nearly singular to fill in missing values",
            bundle_ * kBundle + lane);
        terms[lane] += static_cast<double>(m) * kLogRootTwoPi;
      }
    }
    std::copy_n(terms, kBundle, &log_terms_[row.number * kBundle]);
    rows_.visit([&](auto values) {
      kernels::conditional_means(bundle, missing, covariance, values.row(row.number),
                                 pulls_.get(m, kBundle).data(), means);
    });
    if (!weights_) continue;
    read_weights(row.number, weights);
    kernels::add_conditional_covariance(bundle.d, missing, covariance, weights, scatters_.data());
  }
}

void Completion::add_covariances(Index component, double* scatter, Index width) {
  const Index d = model_.n_features();
  const double* sums = scatters_.data() + condition(component);
  for (Index a = 0; a < d; ++a) {
    if (diagonal_) scatter[a] += sums[a * kBundle];
    for (Index b = 0; !diagonal_ && b <= a; ++b)
      scatter[a * width + b] += sums[(a * d + b) * kBundle];
  }
}

}  // namespace covey
