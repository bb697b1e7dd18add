#include "hmm/collect.h"

#include "emissions/arrays.h"
#include "hmm/call.h"
#include "hmm/observations.h"

namespace covey {
namespace hmm {
namespace {

constexpr Index kLeastTaskRows = 4096;
constexpr Index kMostTasks = 16;

Expectation<HmmStatistics> expect_best_paths(const HmmModel& model, const Sequences& data,
                                             Passes& passes, MatrixSpan<double> posteriors,
                                             const Executor& executor) {
  std::vector<Label> path(data.rows(), -1);
  const std::vector<double> totals = passes.decode([&](const Passed& passed) {
    std::ranges::copy(passed.path, path.begin() + passed.piece.rows.begin);
  });
  HmmStatistics statistics = count_path(model.chain, data, path);
  const std::vector<double> weights = row_weights(data);
  const auto weigh = [&](Index row, double* by_state) {
    if (path[row] < 0) return;
    by_state[path[row]] = weights.empty() ? 1 : weights[row];
    if (posteriors.size() > 0) posteriors(row, path[row]) = 1;
  };
  statistics.emission = collect_weighted(model.emission, data, weigh, executor);
  return {std::move(statistics), weighted_sum(data, totals)};
}

}  // namespace

std::vector<double> row_weights(const Sequences& data) {
  std::vector<double> weights;
  if (data.weights.empty()) return weights;
  for_each_sequence(data, [&](Index s, Range rows) { weights.resize(rows.end, data.weights[s]); });
  return weights;
}

HmmStatistics count_path(const MarkovChain& chain, const Sequences& data,
                         std::span<const Label> path) {
  HmmStatistics counts{std::vector<double>(chain.n_states()),
                       std::vector<double>(chain.transitions.n_arcs())};
  for_each_sequence(data, [&](Index sequence, Range rows) {
    const double weight = weight_of(data, sequence);
    if (path[rows.begin] >= 0) counts.starts[path[rows.begin]] += weight;
    for (Index r = rows.begin + 1; r < rows.end; ++r) {
      if (path[r - 1] < 0 || path[r] < 0) continue;
      const Index arc = chain.transitions.find_arc(path[r - 1], path[r]);
      if (arc >= 0) counts.arcs[arc] += weight;
    }
  });
  return counts;
}

EmissionStatistics collect_weighted(const HmmEmission& emission, const Sequences& data,
                                    FunctionRef<void(Index, double*)> weigh,
                                    const Executor& executor) {
  const Sequences rows{.observations = data.observations, .missing_value = data.missing_value};
  const auto prepared = prepare_emission(emission, rows, executor);
  const Index stride = stride_for(n_states(emission));
  const Index task_rows = std::max(kLeastTaskRows, divide_up(data.rows(), kMostTasks));
  return prepared->finish(executor.sum_blocks(data.rows(), task_rows, [&](Range task) {
    const auto reader = prepared->reader(rows);
    Matrix<double> weights(std::min(kBlockRows, task.size()), stride);
    for (Index begin = task.begin; begin < task.end; begin += kBlockRows) {
      const Run run{{begin, std::min(begin + kBlockRows, task.end)}};
      std::ranges::fill(weights.values(), 0);
      for (Index i = 0; i < run.rows.size(); ++i) weigh(begin + i, weights.row(i));
      reader->accumulate({&run, 1}, weights.data());
    }
    return reader->take_tally();
  }));
}

Expectation<HmmStatistics> expect(const HmmModel& model, const Sequences& data, const Plan& plan,
                                  Training training, MatrixSpan<double> posteriors,
                                  const Executor& executor) {
  Passes passes(model, data, plan, executor);
  std::fill_n(posteriors.data(), posteriors.size(), 0.0);
  if (training == Training::viterbi) {
    return expect_best_paths(model, data, passes, posteriors, executor);
  }
  HmmStatistics statistics;
  const auto keep = [&](const Passed& passed) {
    if (posteriors.size() > 0) copy_probabilities(passed, posteriors);
  };
  const double objective = weighted_sum(data, passes.collect(keep, statistics));
  return {std::move(statistics), objective};
}

}  // namespace hmm

HmmStatistics& HmmStatistics::operator+=(const HmmStatistics& other) {
  if (starts.empty()) return *this = other;
  add(starts, other.starts);
  add(arcs, other.arcs);
  emission += other.emission;
  return *this;
}

HmmStatistics& HmmStatistics::operator*=(double factor) {
  scale(starts, factor);
  scale(arcs, factor);
  emission *= factor;
  return *this;
}

Expectation<HmmStatistics> collect(const HmmModel& model, const Sequences& data, Training training,
                                   MatrixSpan<double> posteriors, const Execution& execution) {
  const Executor executor(execution);
  validate(model);
  hmm::check_call(model.emission, data, executor);
  if (posteriors.size() > 0) hmm::check_table(posteriors, data, model.n_states());
  return hmm::expect(model, data, hmm::Plan(data, model.n_states(), true), training, posteriors,
                     executor);
}

EmissionStatistics collect(const HmmEmission& emission, const Sequences& data,
                           MatrixView<double> posteriors, const Execution& execution) {
  const Executor executor(execution);
  hmm::check_in_full(emission, data, executor);
  hmm::check_table(posteriors, data, n_states(emission));
  check_optional({posteriors.data(), posteriors.row(data.rows())}, posteriors.size(),
                 "the table of weights");
  const auto weigh = [&](Index row, double* weights) {
    std::copy_n(posteriors.row(row), posteriors.cols(), weights);
  };
  return hmm::collect_weighted(emission, data, weigh, executor);
}

}  // namespace covey
