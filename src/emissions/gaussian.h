#pragma once

#include <optional>
#include <vector>

#include "emissions/completion.h"
#include "emissions/moment_accumulator.h"
#include "emissions/worker.h"

namespace covey {

template <class T>
class GaussianWorker;

/// A Gaussian emission laid out for kernels in T. It refers to the model, which must outlive it.
template <class T>
class PreparedGaussian {
 public:
  using Real = T;
  using Worker = GaussianWorker<T>;

  PreparedGaussian(const GaussianEmission& model, GaussianFactors factors);

 private:
  friend Worker;

  const GaussianEmission& model_;
  GaussianFactors factors_;
  std::vector<T> origin_;
  Matrix<T> whiteners_;  ///< packed if full or tied, and empty if spherical
  Matrix<T> offsets_;    ///< k x d: the origin minus each mean, whitened unless spherical
  std::vector<T> square_factors_, log_peaks_;
};

inline PreparedGaussian<double> prepare(const GaussianEmission& model, const Executor& executor) {
  return {model, factorize(model, executor)};
}

template <class T>
class GaussianWorker final : public EmissionWorker<T> {
 public:
  explicit GaussianWorker(const PreparedGaussian<T>& prepared) : prepared_(prepared) {}

  void log_densities(const DenseView& rows, MatrixSpan<T> table) override;
  void accumulate(const DenseView& rows, MatrixView<T> weights) override;
  GaussianStatistics take_statistics();

 private:
  void complete_densities(MatrixView<T> columns, Index rows, Range components, MatrixSpan<T> table);
  void incomplete_densities(MatrixView<T> block, MatrixSpan<T> columns, MatrixSpan<T> table);
  void accumulate_incomplete(MatrixView<T> block, MatrixView<T> weights);
  Completion& completion();

  const PreparedGaussian<T>& prepared_;
  Scratch<T> converted_, columns_, whitened_;
  std::optional<MomentAccumulator<T>> moments_;
  std::optional<Completion> completion_;
};

}  // namespace covey
