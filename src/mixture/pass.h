// One pass of a mixture over rows, a block at a time.
#pragma once

#include <mutex>
#include <vector>

#include "core/executor.h"
#include "covey/mixture.h"
#include "emissions/discrete.h"
#include "emissions/gaussian.h"
#include "emissions/overloaded.h"

namespace covey {

/// Rows that have been checked, with their weights.
struct WeightedRows {
  DenseView data;
  Weights weights;
  double total_weight = 0;

  WeightedRows(const DenseView& rows, Weights row_weights);
  Index size() const { return data.rows(); }
  double weight(Index row) const { return weights.empty() ? 1 : weights[row]; }
};

/// All of `validate` but whether the covariances are positive definite, which a pass finds out.
void check_entries(const MixtureModel& model);

/// All checks of the data but those that a Gaussian pass makes on its way.
void check_for_pass(const MixtureModel& model, const DenseView& data, Weights weights);

/// Throws `DataError`: the row holds an infinity, or no component can have produced it.
[[noreturn]] void fail_at_impossible_row(const MixtureModel& model, const DenseView& data,
                                         Index row);

/// What each component's log-density is raised by.
std::vector<double> log_weights_of(const MixtureModel& model);

/// Roughly the nanoseconds of one core that an EM iteration takes.
struct PassCost {
  double per_row = 0;
  double fixed = 0;

  explicit PassCost(const MixtureModel& model);
  double of(Index rows) const { return fixed + per_row * rows; }
  /// Enough to outweigh a task's overhead, and few enough to leave tasks for every thread.
  Index task_rows(Index rows) const;
};

/// The weighted sum of rows' log-densities, and the first row that has no finite one.
struct LogLikelihood {
  double total = 0;
  Index impossible_row = -1;

  bool finite() const { return impossible_row < 0; }
  LogLikelihood& operator+=(const LogLikelihood& later) {
    total += later.total;
    if (finite()) impossible_row = later.impossible_row;
    return *this;
  }
};

/// Sums the scores of the rows `block`, and replaces NaN, which comes of overflow, by -infinity.
template <class T>
LogLikelihood sum_scores(T* scores, Range block, Weights weights);

/// One thread's space.
template <class Prepared>
struct PassWorker {
  using T = typename Prepared::Real;

  PassWorker(const Prepared& prepared, const std::vector<double>& all_log_weights)
      : emission(prepared),
        log_weights(all_log_weights.begin(), all_log_weights.end()),
        table(space.get(std::ssize(log_weights), kBlockStride)) {}

  typename Prepared::Worker emission;
  std::vector<T> log_weights;
  Scratch<T> space;
  MatrixSpan<T> table;
  alignas(64) T scores[kBlockRows];
};

/// The sum of `body(block)` over the blocks of `range`.
template <class Body>
LogLikelihood sum_over_blocks(Range range, const Body& body) {
  LogLikelihood sum;
  for (Index first = range.begin; first < range.end; first += kBlockRows) {
    sum += body(Range{first, std::min(first + kBlockRows, range.end)});
  }
  return sum;
}

/// A model's components as the kernels want them. Each form is made when it is first needed.
class PreparedComponents {
 public:
  /// `components` must outlive this.
  explicit PreparedComponents(const MixtureComponents& components) : components_(components) {}

  /// Returns `pass(prepared)`, whose result has `finite()`. Where `may_use_float`, float32 rows are
  /// tried in float if the model suits that, and again in double if they overflow.
  template <class Pass>
  auto run(const DenseView& data, bool may_use_float, const Executor& executor,
           const Pass& pass) const {
    const bool is_float =
        data.visit([](auto rows) { return sizeof(*rows.data()) == sizeof(float); });
    if (const auto* prepared = may_use_float && is_float ? in_float(executor) : nullptr) {
      auto result = pass(*prepared);
      if (result.finite()) return result;
    }
    return std::visit(pass, in_double(executor));
  }

 private:
  using InDouble = std::variant<PreparedGaussian<double>, PreparedPoisson, PreparedCategorical>;

  /// Null unless the model suits float.
  const PreparedGaussian<float>* in_float(const Executor& executor) const;
  const InDouble& in_double(const Executor& executor) const;

  const MixtureComponents& components_;
  mutable std::mutex mutex_;
  mutable bool float_tried_ = false;
  mutable std::optional<PreparedGaussian<float>> in_float_;
  mutable std::optional<InDouble> in_double_;
};

struct PreparedMixture::State {
  explicit State(MixtureModel given) : model(std::move(given)) {}

  MixtureModel model;
  PreparedComponents components{model.components};
};

/// The E-step.
Expectation<MixtureStatistics> collect(const MixtureModel& model, const WeightedRows& rows,
                                       const Executor& executor);

/// Changes the shares, a row for each component, that the rows `block` give to the components.
using ShareEditor = FunctionRef<void(Range block, MatrixSpan<double> shares)>;

/// The statistics of shares that start as the probabilities under `log_weights`, or as zeros if
/// that is empty, and go through `edit`. It is called from several threads.
MixtureStatistics collect_edited(const MixtureModel& model, const std::vector<double>& log_weights,
                                 const WeightedRows& rows, ShareEditor edit,
                                 const Executor& executor);

/// Shows `visit` the probabilities of each block, from several threads.
void for_probabilities(const MixtureModel& model, const DenseView& data,
                       FunctionRef<void(Range block, MatrixView<double> probabilities)> visit,
                       const Executor& executor);

}  // namespace covey
