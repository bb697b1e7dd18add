#include "covey/forward_backward.h"

#include <algorithm>
#include <cmath>

#include "core/require.h"

namespace covey {
namespace {

/// A sum below this may have lost terms to underflow.
constexpr double kLeastSafeSum = 1e-280;

double add_logs(double a, double b) {
  const double high = std::max(a, b);
  return high == -HUGE_VAL ? high : high + std::log1p(std::exp(std::min(a, b) - high));
}

/// Carries the logarithms `from` along the arcs, or against them, into `to`.
void step(const Transitions& transitions, bool along, std::span<const double> from, double* to,
          std::vector<double>& scratch) {
  const Index k = transitions.n_states();
  const auto for_arcs = [&](const auto& body) {
    for (Index source = 0; source < k; ++source) {
      for (Index arc = transitions.first_arc(source); arc < transitions.first_arc(source + 1);
           ++arc) {
        const Index target = transitions.targets()[arc];
        body(along ? source : target, along ? target : source, transitions.probabilities()[arc]);
      }
    }
  };
  const double top = std::max(std::ranges::max(from), -std::numeric_limits<double>::max());
  scratch.assign(2 * k, 0);
  const std::span scaled(scratch.data(), k), sums(scratch.data() + k, k);
  for (Index i = 0; i < k; ++i) scaled[i] = std::exp(from[i] - top);
  for_arcs([&](Index i, Index j, double p) { sums[j] += scaled[i] * p; });
  for (Index j = 0; j < k; ++j) {
    to[j] = sums[j] < kLeastSafeSum ? -HUGE_VAL : top + std::log(sums[j]);
  }
  if (std::ranges::min(sums) >= kLeastSafeSum) return;
  for_arcs([&](Index i, Index j, double p) {
    if (sums[j] < kLeastSafeSum) to[j] = add_logs(to[j], from[i] + std::log(p));
  });
}

}  // namespace

ForwardBackward forward_backward(const MarkovChain& chain, MatrixView<double> log_densities) {
  validate(chain);
  const Index n = log_densities.rows(), k = chain.n_states();
  require<DataError>(n > 0 && log_densities.cols() == k,
                     "the log-densities are {} x {}; expected some rows of {} states", n,
                     log_densities.cols(), k);
  for (Index at = 0; at < n * k; ++at) {
    require<DataError>(log_densities.data()[at] < HUGE_VAL,
                       "the log-density at row {}, state {} is {}", at / k, at % k,
                       log_densities.data()[at]);
  }
  ForwardBackward tables{{n, k}, {n, k}};
  auto& [forward, backward] = tables;
  std::vector<double> scratch, ahead(k);
  for (Index j = 0; j < k; ++j) {
    forward(0, j) = std::log(chain.start[j]) + log_densities(0, j);
    backward(n - 1, j) = chain.end.empty() ? 0 : std::log(chain.end[j]);
  }
  for (Index t = 1; t < n; ++t) {
    step(chain.transitions, true, {forward.row(t - 1), forward.row(t)}, forward.row(t), scratch);
    for (Index j = 0; j < k; ++j) forward(t, j) += log_densities(t, j);
  }
  for (Index t = n - 1; t > 0; --t) {
    for (Index j = 0; j < k; ++j) ahead[j] = backward(t, j) + log_densities(t, j);
    step(chain.transitions, false, ahead, backward.row(t - 1), scratch);
  }
  return tables;
}

}  // namespace covey
