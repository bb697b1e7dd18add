// With Λ the precision, M the missing columns and δ the row minus the mean, 0 in M, the gaps have
// covariance Λ[M, M]⁻¹ and lie Λ[M, M]⁻¹ Λ[M, :] δ below the mean.
#include "kernels/conditioning.h"

#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conditioning.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

// Gauss-Jordan elimination in place. A positive definite matrix needs no pivoting.
void conditional_covariance(const GaussianBundle& model, std::span<const std::int32_t> missing,
                            double* covariance, double* half_log_determinant) {
  const Index m = std::ssize(missing);
  for (Index lane = 0; lane < kBundle; lane += kLanes<double>) {
    const auto at = [&](Index a, Index b) { return covariance + (a * m + b) * kBundle + lane; };
    for (Index a = 0; a < m; ++a) {
      for (Index b = 0; b < m; ++b) {
        store(load(model.precisions + (missing[a] * model.d + missing[b]) * kBundle + lane),
              at(a, b));
      }
    }
    auto log_pivots = broadcast(0.0);
    for (Index p = 0; p < m; ++p) {
      const auto pivot = load(at(p, p));
      log_pivots += fast_log(pivot);
      const auto inverse = broadcast(1.0) / pivot;
      store(broadcast(1.0), at(p, p));
      for (Index b = 0; b < m; ++b) store(load(at(p, b)) * inverse, at(p, b));
      for (Index a = 0; a < m; ++a) {
        if (a == p) continue;
        const auto factor = load(at(a, p));
        store(broadcast(0.0), at(a, p));
        for (Index b = 0; b < m; ++b) {
          store(hn::NegMulAdd(factor, load(at(p, b)), load(at(a, b))), at(a, b));
        }
      }
    }
    store(log_pivots * broadcast(-0.5), half_log_determinant + lane);
  }
}

template <class T>
void conditional_means(const GaussianBundle& model, std::span<const std::int32_t> missing,
                       const double* covariance, const T* row, double* pulls, double* means) {
  const Index m = std::ssize(missing);
  for (Index lane = 0; lane < kBundle; lane += kLanes<double>) {
    for (Index a = 0; a < m; ++a) {
      const double* precision = model.precisions + missing[a] * model.d * kBundle + lane;
      auto pull = broadcast(0.0);
      for (Index c = 0; c < model.d; ++c) {
        const auto value = broadcast<double>(row[c]);
        const auto gap = value - load(model.means + c * kBundle + lane);
        pull = hn::MulAdd(load(precision + c * kBundle), hn::IfThenZeroElse(hn::IsNaN(value), gap),
                          pull);
      }
      store(pull, pulls + a * kBundle + lane);
    }
    for (Index a = 0; a < m; ++a) {
      auto mean = load(model.means + missing[a] * kBundle + lane);
      for (Index b = 0; b < m; ++b) {
        mean = hn::NegMulAdd(load(covariance + (a * m + b) * kBundle + lane),
                             load(pulls + b * kBundle + lane), mean);
      }
      store(mean, means + a * kBundle + lane);
    }
  }
}

void add_conditional_covariance(Index d, std::span<const std::int32_t> missing,
                                const double* covariance, const double* weight, double* scatter) {
  const Index m = std::ssize(missing);
  for (Index a = 0; a < m; ++a) {
    for (Index b = 0; b <= a; ++b) {
      const double* from = covariance + (a * m + b) * kBundle;
      double* to = scatter + (missing[a] * d + missing[b]) * kBundle;
      for (Index lane = 0; lane < kBundle; lane += kLanes<double>) {
        store(hn::MulAdd(load(weight + lane), load(from + lane), load(to + lane)), to + lane);
      }
    }
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

using Columns = std::span<const std::int32_t>;

void conditional_covariance(const GaussianBundle& model, Columns missing, double* covariance,
                            double* half_log_determinant) {
  COVEY_DISPATCH(conditional_covariance)(model, missing, covariance, half_log_determinant);
}

template <class T>
void conditional_means(const GaussianBundle& model, Columns missing, const double* covariance,
                       const T* row, double* pulls, double* means) {
  COVEY_DISPATCH(conditional_means<T>)(model, missing, covariance, row, pulls, means);
}

void add_conditional_covariance(Index d, Columns missing, const double* covariance,
                                const double* weight, double* scatter) {
  COVEY_DISPATCH(add_conditional_covariance)(d, missing, covariance, weight, scatter);
}

template void conditional_means(const GaussianBundle&, Columns, const double*, const float*,
                                double*, double*);
template void conditional_means(const GaussianBundle&, Columns, const double*, const double*,
                                double*, double*);

}  // namespace covey::kernels
#endif
