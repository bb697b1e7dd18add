#include "hmm/spare_state.h"

#include <algorithm>
#include <cmath>

namespace covey::hmm {
namespace {

constexpr Index kDensitiesAtOnce = 1 << 20;

/// Entry (a, b) is the log-likelihood that the rows of state a lose under b's emission.
Matrix<double> takeover_losses(const HmmEmission& emission, const Sequences& data,
                               std::span<const Label> states, const Execution& execution) {
  const Index k = n_states(emission);
  Matrix<double> losses(k, k);
  for (Index first = 0; first < data.rows();) {
    const Index end = std::min(data.rows(), first + divide_up(kDensitiesAtOnce, k));
    const Sequences rows = data.observations.visit([&](auto all) {
      return Sequences{.observations = all.slice(first, end), .missing_value = data.missing_value};
    });
    const Matrix<double> logs = log_densities(emission, rows, execution);
    for (Index i = 0; i < logs.rows(); ++i, ++first) {
      const Label own = states[first];
      for (Index j = 0; j < k; ++j) losses(own, j) += logs(i, own) - logs(i, j);
    }
  }
  for (Index j = 0; j < k; ++j) losses(j, j) = HUGE_VAL;
  return losses;
}

}  // namespace

std::optional<SpareState> find_spare_state(const HmmModel& model, const Sequences& data,
                                           const Executor& executor) {
  const Index k = model.n_states();
  if (k < 3) return {};
  const Execution execution{executor.n_threads()};
  Decoding best = decode(model, data, Decoder::viterbi, execution);
  const Matrix<double> losses = takeover_losses(model.emission, data, best.states, execution);
  const Index least = std::ranges::min_element(losses.values()) - losses.values().begin();
  const auto heir = static_cast<Label>(least % k);
  SpareState spare{static_cast<Label>(least / k), std::move(best.states)};
  if (heir == spare.state) return {};
  std::ranges::replace(spare.states, spare.state, heir);

  std::vector<Index> visits(k);
  for (const Label state : spare.states) ++visits[state];
  for (Label j = 0; j < k; ++j) {
    if (j != spare.state && j != heir) spare.others.push_back(j);
  }
  std::ranges::stable_sort(spare.others, std::greater(), [&](Label j) { return visits[j]; });
  return spare;
}

}  // namespace covey::hmm
