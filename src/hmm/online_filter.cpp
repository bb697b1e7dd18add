#include <cmath>

#include "core/memory.h"
#include "core/require.h"
#include "hmm/call.h"
#include "hmm/observations.h"

namespace covey {
namespace {

/// `next` is the distribution of the first state to come.
Forecast forecast_from(const HmmModel& model, std::vector<double> next, Index steps) {
  require<ParameterError>(steps > 0, "the number of steps is {}; expected 1 or more", steps);
  const Matrix<double> means = expected_observations(model.emission);
  check_memory(8.0 * steps * (model.n_states() + means.cols()), "the forecast",
               "ask for fewer steps");
  Forecast forecast{{steps, model.n_states()}, {steps, means.cols()}};
  for (Index t = 0; t < steps; ++t) {
    if (t > 0) next = step_forward(model.chain.transitions, next);
    std::ranges::copy(next, forecast.states.row(t));
    for (Index j = 0; j < means.rows(); ++j) {
      for (Index c = 0; c < means.cols(); ++c) forecast.observations(t, c) += next[j] * means(j, c);
    }
  }
  return forecast;
}

HmmModel validated(HmmModel model) {
  validate(model);
  return model;
}

}  // namespace

struct HmmFilter::State {
  explicit State(HmmModel own) : model(validated(std::move(own))) {}

  const HmmModel model;
  const hmm::PreparedChain chain{model.chain};
  std::unique_ptr<hmm::PreparedEmission> emissions[2];  ///< by `reads_symbols`
  hmm::Checkpoints checkpoints{Matrix<double>(1, model.n_states())};
  std::vector<double> filtered;  ///< of the last row
  Index position = 0;
  long double gains = 0;
};

HmmFilter::HmmFilter(HmmModel model) : state_(std::make_unique<State>(std::move(model))) {}
HmmFilter::HmmFilter(HmmFilter&&) noexcept = default;
HmmFilter& HmmFilter::operator=(HmmFilter&&) noexcept = default;
HmmFilter::~HmmFilter() = default;

Matrix<double> HmmFilter::update(const Sequences& rows) {
  State& state = *state_;
  const Executor executor({1});
  require<DataError>(rows.count() == 1, "a filter follows one sequence; there are {}",
                     rows.count());
  hmm::check_call(state.model.emission, rows, executor);
  auto& emission = state.emissions[hmm::reads_symbols(state.model.emission, rows)];
  if (!emission) emission = hmm::prepare_emission(state.model.emission, rows, executor);

  Matrix<double> probabilities(rows.rows(), state.model.n_states());
  hmm::Checkpoints checkpoints = state.checkpoints;
  hmm::Lattice lattice(state.chain, *emission, rows, checkpoints);
  long double gain = 0;
  hmm::filter_in_order(lattice, checkpoints, {0, rows.rows()}, state.position == 0,
                       [&](const hmm::Passed& passed) {
                         hmm::copy_probabilities(passed, probabilities.span());
                         gain += passed.gain;
                       });
  if (gain == hmm::kLogZero) {
    hmm::check_observations(state.model.emission, rows, executor);
    throw ImpossibleSequence(0, state.position + hmm::first_impossible(probabilities));
  }
  state.filtered.assign(probabilities.row(rows.rows() - 1), probabilities.row(rows.rows()));
  state.checkpoints = std::move(checkpoints);
  state.position += rows.rows();
  state.gains += gain;
  return probabilities;
}

double HmmFilter::log_likelihood() const {
  if (state_->position == 0) return 0;
  double rest = 0;  // a checkpoint has a maximum of 1, not a sum of 1
  for (const double value : state_->checkpoints.ahead.values()) rest += std::exp(value);
  return static_cast<double>(state_->gains + std::log(rest));
}

Forecast HmmFilter::forecast(Index steps) const {
  const MarkovChain& chain = state_->model.chain;
  return forecast_from(
      state_->model,
      state_->position == 0 ? chain.start : step_forward(chain.transitions, state_->filtered),
      steps);
}

void HmmFilter::reset() {
  state_->position = 0;
  state_->gains = 0;
}

Forecast forecast(const HmmModel& model, const Sequences& data, Index steps,
                  const Execution& execution) {
  const std::vector<double> last =
      hmm::Call(model, data, execution).passes.last_filtered(data.count() - 1);
  return forecast_from(model, step_forward(model.chain.transitions, last), steps);
}

}  // namespace covey
