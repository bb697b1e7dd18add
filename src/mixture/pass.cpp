#include "mixture/pass.h"

#include <cmath>

#include "core/require.h"
#include "core/validate.h"
#include "kernels/softmax.h"
#include "mixture/bayesian.h"

namespace covey {
namespace {

/// Below this, float saves little, and its rounding would blur the last gains of a fit.
constexpr double kLeastCostForFloat = 50'000;

struct Collected : LogLikelihood {
  MixtureStatistics statistics;

  Collected& operator+=(const Collected& later) {
    LogLikelihood::operator+=(later);
    statistics += later.statistics;
    return *this;
  }
};

/// Accumulates the table that `fill(worker, block)` leaves, for every block.
template <class Prepared, class Fill>
Collected gather(const Prepared& prepared, const MixtureModel& model,
                 const std::vector<double>& log_weights, const DenseView& data,
                 const Executor& executor, const Fill& fill) {
  PerWorker<PassWorker<Prepared>> workers(executor);
  return executor.sum_blocks(data.rows(), PassCost(model).task_rows(data.rows()), [&](Range task) {
    auto& worker = workers.local(prepared, log_weights);
    const LogLikelihood sum = sum_over_blocks(task, [&](Range block) {
      const LogLikelihood part = fill(worker, block);
      worker.emission.accumulate(slice(data, block), worker.table);
      return part;
    });
    return Collected{sum, {worker.emission.take_statistics()}};
  });
}

}  // namespace

WeightedRows::WeightedRows(const DenseView& rows, Weights row_weights)
    : data(rows),
      weights(row_weights),
      total_weight(weights.empty() ? static_cast<double>(rows.rows()) : kernels::sum(weights)) {}

void fail_at_impossible_row(const MixtureModel& model, const DenseView& data, Index row) {
  std::visit([&](const auto& components) { check_data(components, data); }, model.components);
  fail<DataError>("row {} has probability 0 under every component", row);
}

std::vector<double> log_weights_of(const MixtureModel& model) {
  if (model.posterior) return expected_log_weights(model);
  std::vector<double> logs = model.weights;
  for (double& value : logs) value = std::log(value);
  return logs;
}

PassCost::PassCost(const MixtureModel& model) {
  const double k = model.n_components();
  const double d = model.n_features();
  const auto* gaussian = std::get_if<GaussianEmission>(&model.components);
  const bool full = gaussian != nullptr && !is_diagonal(gaussian->covariance_type);
  const double matrices = full ? gaussian->covariances.rows() : 0;
  // Most rows enter only one or two scatters.
  per_row = 1 + 0.3 * d + k * (0.5 + 0.08 * d) + (full ? (matrices + 1.5) * d * d / 110 : 0);
  fixed = 1000 + k * (150 + 10 * d + (full ? d * d : 0)) + matrices * d * d * (4 + d / 40);
}

Index PassCost::task_rows(Index rows) const {
  constexpr double kLeastTaskCost = 15'000;
  const auto least = static_cast<Index>(kLeastTaskCost / per_row);
  const Index wanted =
      std::max({Index{kBlockRows}, least, std::min<Index>(rows / 4, 4096), rows / 256});
  // An even number of equal tasks.
  const Index n_tasks = rows < 2 * wanted ? 1 : round_up(rows / wanted, 2);
  return round_up(divide_up(rows, n_tasks), table_width(1));
}

const PreparedGaussian<float>* PreparedComponents::in_float(const Executor& executor) const {
  const std::scoped_lock lock(mutex_);
  const auto* gaussian = std::get_if<GaussianEmission>(&components_);
  if (gaussian != nullptr && !float_tried_) {
    GaussianFactors factors = factorize(*gaussian, executor);
    if (suits_float(*gaussian, factors)) {
      in_float_.emplace(*gaussian, std::move(factors));
    } else if (!in_double_) {
      in_double_.emplace(PreparedGaussian<double>(*gaussian, std::move(factors)));
    }
    float_tried_ = true;
  }
  return in_float_ ? &*in_float_ : nullptr;
}

const PreparedComponents::InDouble& PreparedComponents::in_double(const Executor& executor) const {
  const std::scoped_lock lock(mutex_);
  if (!in_double_)
    std::visit([&](const auto& components) { in_double_.emplace(prepare(components, executor)); },
               components_);
  return *in_double_;
}

template <class T>
LogLikelihood sum_scores(T* scores, Range block, Weights weights) {
  if (weights.empty()) {
    const double total = kernels::sum<T>({scores, scores + block.size()});
    if (std::isfinite(total)) return {total};
  }
  LogLikelihood sum;
  for (Index i = 0; i < block.size(); ++i) {
    const double weight = weights.empty() ? 1 : weights[block.begin + i];
    if (weight == 0) continue;
    if (!std::isfinite(scores[i])) {
      scores[i] = -std::numeric_limits<T>::infinity();
      if (sum.finite()) sum.impossible_row = block.begin + i;
    }
    sum.total += weight * scores[i];
  }
  return sum;
}

template LogLikelihood sum_scores(float*, Range, Weights);
template LogLikelihood sum_scores(double*, Range, Weights);

Expectation<MixtureStatistics> collect(const MixtureModel& model, const WeightedRows& rows,
                                       const Executor& executor) {
  const std::vector<double> log_weights = log_weights_of(model);
  // Weights are taken relative to their mean, which keeps them in float's range.
  const double unit = rows.total_weight / rows.size();
  const auto fill = [&]<class Prepared>(PassWorker<Prepared>& worker, Range block) {
    using T = typename Prepared::Real;
    T weights[kBlockRows];
    for (Index i = 0; !rows.weights.empty() && i < table_width(block.size()); ++i) {
      weights[i] = i < block.size() ? static_cast<T>(rows.weights[block.begin + i] / unit) : 0;
    }
    worker.emission.log_densities(slice(rows.data, block), worker.table);
    kernels::softmax(worker.table, block.size(), worker.log_weights.data(),
                     rows.weights.empty() ? nullptr : weights, worker.scores);
    return sum_scores(worker.scores, block, rows.weights);
  };
  // A variational bound is judged as a total, which float's rounding would swamp.
  const bool may_use_float =
      PassCost(model).of(rows.size()) >= kLeastCostForFloat && !model.posterior;
  Collected result = PreparedComponents(model.components)
                         .run(rows.data, may_use_float, executor, [&](const auto& prepared) {
                           return gather(prepared, model, log_weights, rows.data, executor, fill);
                         });
  if (!result.finite()) fail_at_impossible_row(model, rows.data, result.impossible_row);
  if (unit != 1) result.statistics *= unit;
  return {std::move(result.statistics), result.total};
}

MixtureStatistics collect_edited(const MixtureModel& model, const std::vector<double>& log_weights,
                                 const WeightedRows& rows, ShareEditor edit,
                                 const Executor& executor) {
  const auto fill = [&](auto& worker, Range block) {
    if (log_weights.empty()) {
      std::fill_n(worker.table.data(), worker.table.size(), 0.0);
    } else {
      worker.emission.log_densities(slice(rows.data, block), worker.table);
      kernels::softmax<double>(worker.table, block.size(), log_weights.data(), nullptr,
                               worker.scores);
    }
    edit(block, worker.table);
    for (Index j = 0; !rows.weights.empty() && j < worker.table.rows(); ++j) {
      for (Index i = 0; i < block.size(); ++i) worker.table(j, i) *= rows.weights[block.begin + i];
    }
    return LogLikelihood{};
  };
  const auto pass = [&](const auto& components) {
    return gather(prepare(components, executor), model, model.weights, rows.data, executor, fill);
  };
  return std::visit(pass, model.components).statistics;
}

}  // namespace covey
