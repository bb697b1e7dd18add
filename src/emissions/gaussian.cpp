#include "emissions/gaussian.h"

#include "kernels/gaussian_density.h"

namespace covey {

template <class T>
PreparedGaussian<T>::PreparedGaussian(const GaussianEmission& model, GaussianFactors factors)
    : model_(model),
      factors_(std::move(factors)),
      origin_(factors_.origin.begin(), factors_.origin.end()),
      offsets_(model.n_components(), model.n_features()),
      square_factors_(model.n_components(), T{-0.5}),
      log_peaks_(model.n_components()) {
  const Index d = model.n_features();
  const CovarianceType type = model.covariance_type;
  if (type == CovarianceType::diag) whiteners_ = Matrix<T>(factors_.whiteners.view());
  if (!is_diagonal(type)) {
    whiteners_ = Matrix<T>(model.covariances.rows(), d * (d + 1) / 2);
    for (Index g = 0; g < whiteners_.rows(); ++g) {
      kernels::pack_lower(factors_.whiteners.row(g), d, whiteners_.row(g));
    }
  }
  std::vector<double> gap(d);
  for (Index j = 0; j < model.n_components(); ++j) {
    const Index g = model.covariance_of(j);
    const double* whitener = factors_.whiteners.row(g);
    log_peaks_[j] = static_cast<T>(factors_.log_peaks[g]);
    if (type == CovarianceType::spherical) square_factors_[j] /= model.covariances(j, 0);
    for (Index c = 0; c < d; ++c) gap[c] = origin_[c] - model.means(j, c);
    for (Index c = 0; c < d; ++c) {
      offsets_(j, c) =
          static_cast<T>(type == CovarianceType::spherical ? gap[c]
                         : type == CovarianceType::diag
                             ? gap[c] * whitener[c]
                             : kernels::dot(std::span(gap).first(c + 1), whitener + c * d));
    }
  }
}

template <class T>
void GaussianWorker<T>::log_densities(const DenseView& rows, MatrixSpan<T> table) {
  const MatrixSpan<T> columns = columns_.get(rows.cols(), kBlockStride);
  for_each_block(rows, converted_, [&](MatrixView<T> block, Index first) {
    const MatrixSpan<T> part(table.data() + first, table.rows(), table.cols());
    if (kernels::load_columns(block, prepared_.origin_.data(), columns)) {
      incomplete_densities(block, columns, part);
    } else {
      complete_densities(columns, block.rows(), {0, prepared_.model_.n_components()}, part);
    }
  });
}

template <class T>
void GaussianWorker<T>::complete_densities(MatrixView<T> columns, Index rows, Range components,
                                           MatrixSpan<T> table) {
  const PreparedGaussian<T>& p = prepared_;
  const CovarianceType type = p.model_.covariance_type;
  const kernels::DiagonalGaussians<T> diagonal{
      type == CovarianceType::diag ? p.whiteners_.data() : nullptr, p.offsets_.data(),
      p.square_factors_.data(), p.log_peaks_.data()};
  if (is_diagonal(type)) {
    kernels::diagonal_log_densities(columns, rows, diagonal, components, table);
    return;
  }
  // Components that share a covariance are spherical once the rows are whitened.
  const Index sharing = std::min(components.size(), p.model_.n_components() / p.whiteners_.rows());
  for (Index j = components.begin; j < components.end; j += sharing) {
    const T* whitener = p.whiteners_.row(p.model_.covariance_of(j));
    if (sharing == 1) {
      kernels::full_log_densities(columns, rows, whitener, p.offsets_.row(j), p.log_peaks_[j],
                                  table.row(j));
    } else {
      const MatrixSpan<T> whitened = whitened_.get(columns.rows(), kBlockStride);
      kernels::whiten(columns, rows, whitener, whitened);
      kernels::diagonal_log_densities(whitened, rows, diagonal, {j, j + sharing}, table);
    }
  }
}

template <class T>
Completion& GaussianWorker<T>::completion() {
  if (!completion_) completion_.emplace(prepared_.model_, prepared_.factors_);
  return *completion_;
}

template <class T>
void GaussianWorker<T>::incomplete_densities(MatrixView<T> block, MatrixSpan<T> columns,
                                             MatrixSpan<T> table) {
  completion().load(block);
  for (Index j = 0; j < prepared_.model_.n_components(); ++j) {
    completion_->for_gaps(j, [&](Index row, Index column, double mean) {
      columns(column, row) = static_cast<T>(mean - prepared_.origin_[column]);
    });
    complete_densities(columns, block.rows(), {j, j + 1}, table);
    completion_->marginalize(j, table.row(j));
  }
}

template <class T>
void GaussianWorker<T>::accumulate(const DenseView& rows, MatrixView<T> weights) {
  if (!moments_) moments_.emplace(prepared_.model_);
  for_each_block(rows, converted_, [&](MatrixView<T> block, Index first) {
    if (moments_->load(block)) {
      accumulate_incomplete(block, {weights.data() + first, weights.rows(), weights.cols()});
      return;
    }
    for (Index j = 0; j < prepared_.model_.n_components(); ++j) {
      moments_->add(j, std::span(weights.row(j) + first, block.rows()));
    }
  });
}

template <class T>
void GaussianWorker<T>::accumulate_incomplete(MatrixView<T> block, MatrixView<T> weights) {
  completion().load(block, weights);
  T kept[kBlockRows];
  for (Index j = 0; j < prepared_.model_.n_components(); ++j) {
    std::copy_n(weights.row(j), block.rows(), kept);
    // An empty row would only slow EM down, by voting for the current parameters.
    for (const Index row : completion_->empty_rows()) kept[row] = 0;
    const kernels::MomentSums<T> sums = moments_->sums_of(j);
    completion_->add_covariances(j, sums.products, sums.width);
    completion_->for_gaps(j, [&](Index row, Index column, double mean) {
      moments_->at(row, column) = static_cast<T>(mean);
    });
    moments_->add(j, {kept, kept + block.rows()});
  }
}

template <class T>
GaussianStatistics GaussianWorker<T>::take_statistics() {
  return moments_ ? moments_->take() : empty_statistics(prepared_.model_);
}

template class PreparedGaussian<float>;
template class PreparedGaussian<double>;
template class GaussianWorker<float>;
template class GaussianWorker<double>;

}  // namespace covey
