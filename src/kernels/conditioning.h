// Gaussians' conditional distributions of some columns, given the others.
//
// Components lie across the lanes: every entry of every array here is a bundle of `kBundle` values,
// one for each of as many components.
#pragma once

#include <cstdint>
#include <span>

#include "covey/matrix.h"

namespace covey::kernels {

constexpr Index kBundle = 8;

struct GaussianBundle {
  Index d = 0;
  const double* means = nullptr;       ///< d
  const double* precisions = nullptr;  ///< d x d
};

/// Writes the m x m covariance of the `missing` columns, and half of its log-determinant. That is
/// NaN or infinite for a component whose precision is too nearly singular.
void conditional_covariance(const GaussianBundle& model, std::span<const std::int32_t> missing,
                            double* covariance, double* half_log_determinant);

/// Writes the m conditional means of a row that is NaN in those columns. `pulls` is room for m.
template <class T>
void conditional_means(const GaussianBundle& model, std::span<const std::int32_t> missing,
                       const double* covariance, const T* row, double* pulls, double* means);

/// Adds weight x covariance to those columns' entries in the lower triangle of a d x d scatter.
void add_conditional_covariance(Index d, std::span<const std::int32_t> missing,
                                const double* covariance, const double* weight, double* scatter);

}  // namespace covey::kernels
