#include <cmath>

#include "core/require.h"
#include "kernels/softmax.h"
#include "mixture/pass.h"

namespace covey {
namespace {

/// Calls `finish(worker, block)` once each block's log-densities are in the worker's table. It
/// leaves a score for each row in the worker, and returns nothing.
template <class Prepared, class Finish>
LogLikelihood scan(const Prepared& prepared, const MixtureModel& model, const DenseView& data,
                   Weights weights, const Executor& executor, const Finish& finish) {
  const std::vector<double> log_weights = log_weights_of(model);
  PerWorker<PassWorker<Prepared>> workers(executor);
  return executor.sum_blocks(data.rows(), PassCost(model).task_rows(data.rows()), [&](Range task) {
    auto& worker = workers.local(prepared, log_weights);
    return sum_over_blocks(task, [&](Range block) {
      worker.emission.log_densities(slice(data, block), worker.table);
      finish(worker, block);
      return sum_scores(worker.scores, block, weights);
    });
  });
}

template <class Finish>
LogLikelihood scan(const PreparedMixture& mixture, const DenseView& data, Weights weights,
                   bool may_use_float, const Execution& execution, const Finish& finish) {
  const MixtureModel& model = mixture.state().model;
  check_for_pass(model, data, weights);
  const Executor executor(execution);
  return mixture.state().components.run(data, may_use_float, executor, [&](const auto& prepared) {
    return scan(prepared, model, data, weights, executor, finish);
  });
}

template <class Worker>
void to_probabilities(Worker& worker, Range block) {
  kernels::softmax<typename Worker::T>(worker.table, block.size(), worker.log_weights.data(),
                                       nullptr, worker.scores);
}

void require_possible(const LogLikelihood& sum, const PreparedMixture& model,
                      const DenseView& data) {
  if (!sum.finite()) fail_at_impossible_row(model.state().model, data, sum.impossible_row);
}

/// `scores` may be null.
template <class T>
double log_likelihood(const PreparedMixture& model, const DenseView& data, Weights weights,
                      T* scores, const Execution& execution) {
  const auto finish = [&](auto& worker, Range block) {
    kernels::log_sum_exp(worker.table, block.size(), worker.log_weights.data(), worker.scores);
    for (Index i = 0; scores != nullptr && i < block.size(); ++i) {
      // With these arguments, std::max turns NaN into -infinity.
      scores[block.begin + i] =
          std::max(-std::numeric_limits<T>::infinity(), static_cast<T>(worker.scores[i]));
    }
  };
  const LogLikelihood sum =
      scan(model, data, weights, sizeof(T) == sizeof(float), execution, finish);
  if (!sum.finite())
    std::visit([&](const auto& components) { check_data(components, data); },
               model.state().model.components);
  return sum.total;
}

}  // namespace

std::vector<Label> predict(const PreparedMixture& model, const DenseView& data,
                           const Execution& execution) {
  std::vector<Label> labels(data.rows());
  const auto finish = [&](auto& worker, Range block) {
    kernels::best_components(worker.table, block.size(), worker.log_weights.data(),
                             &labels[block.begin], worker.scores);
  };
  require_possible(scan(model, data, {}, true, execution, finish), model, data);
  return labels;
}

template <class T>
void predict_proba(const PreparedMixture& model, const DenseView& data, MatrixSpan<T> probabilities,
                   const Execution& execution) {
  const Index k = model.state().model.n_components();
  require<ParameterError>(probabilities.rows() == data.rows() && probabilities.cols() == k,
                          "the place for the probabilities is {} x {}; expected {} x {}",
                          probabilities.rows(), probabilities.cols(), data.rows(), k);
  const auto finish = [&]<class Worker>(Worker& worker, Range block) {
    to_probabilities(worker, block);
    if constexpr (std::is_same_v<typename Worker::T, T>) {
      kernels::transpose<T>(worker.table.data(), kBlockStride, k, block.size(),
                            probabilities.row(block.begin), k);
    } else {
      for (Index i = 0; i < block.size(); ++i) {
        for (Index j = 0; j < k; ++j)
          probabilities(block.begin + i, j) = static_cast<T>(worker.table(j, i));
      }
    }
  };
  require_possible(scan(model, data, {}, sizeof(T) == sizeof(float), execution, finish), model,
                   data);
}

template <class T>
void score_samples(const PreparedMixture& model, const DenseView& data, std::span<T> scores,
                   const Execution& execution) {
  require<ParameterError>(std::ssize(scores) == data.rows(),
                          "the place for the scores has {} entries; expected {}", scores.size(),
                          data.rows());
  log_likelihood(model, data, {}, scores.data(), execution);
}

MixtureScore score(const PreparedMixture& mixture, const DenseView& data, Weights weights,
                   const Frozen& frozen, const Execution& execution) {
  const MixtureModel& model = mixture.state().model;
  const double total = log_likelihood<float>(mixture, data, weights, nullptr, execution);
  const Index n_parameters = std::visit(
      Overloaded{
          [&](const GaussianEmission& components) {
            return count_parameters(components, {!frozen.means, !frozen.covariances});
          },
          [&](const auto& components) { return count_parameters(components, {!frozen.means}); }},
      model.components);
  return {total, WeightedRows(data, weights).total_weight,
          n_parameters + (frozen.weights ? 0 : model.n_components() - 1)};
}

double MixtureScore::aic() const { return 2.0 * n_parameters - 2 * log_likelihood; }
double MixtureScore::bic() const {
  return std::log(total_weight) * n_parameters - 2 * log_likelihood;
}

void for_probabilities(const MixtureModel& model, const DenseView& data,
                       FunctionRef<void(Range, MatrixView<double>)> visit,
                       const Executor& executor) {
  const auto finish = [&](auto& worker, Range block) {
    to_probabilities(worker, block);
    visit(block, worker.table);
  };
  const auto pass = [&](const auto& components) {
    return scan(prepare(components, executor), model, data, {}, executor, finish);
  };
  std::visit(pass, model.components);
}

template void predict_proba(const PreparedMixture&, const DenseView&, MatrixSpan<float>,
                            const Execution&);
template void predict_proba(const PreparedMixture&, const DenseView&, MatrixSpan<double>,
                            const Execution&);
template void score_samples(const PreparedMixture&, const DenseView&, std::span<float>,
                            const Execution&);
template void score_samples(const PreparedMixture&, const DenseView&, std::span<double>,
                            const Execution&);

}  // namespace covey
