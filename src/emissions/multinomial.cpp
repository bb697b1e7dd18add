#include "emissions/multinomial.h"

#include <cmath>
#include <numeric>

#include "emissions/arrays.h"

namespace covey {
namespace {

/// Splits `trials` between two outcomes. Large counts are halved through the median order
/// statistic of the uniform draws, which is Beta distributed.
Index draw_binomial(Index trials, double probability, Random& random) {
  // Marsaglia and Tsang's method, for a shape of at least 1.
  const auto draw_gamma = [&](double shape) {
    const double d = shape - 1.0 / 3;
    while (true) {
      const double x = random.normal();
      const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
      if (v > 0 && std::log(1 - random.uniform()) < x * x / 2 + d * (1 - v + std::log(v))) {
        return d * v;
      }
    }
  };
  Index hits = 0;
  while (trials > 32) {
    const Index rank = trials / 2 + 1;
    const double below = draw_gamma(rank);
    const double median = below / (below + draw_gamma(trials + 1 - rank));
    if (median < probability) {
      hits += rank;
      trials -= rank;
      probability = (probability - median) / (1 - median);
    } else {
      trials = rank - 1;
      probability /= median;
    }
  }
  for (; trials > 0; --trials) hits += random.uniform() < probability;
  return hits;
}

/// For large counts: with rates that add up to the total, no term is large.
double log_multinomial(const double* counts, double total, std::span<const double> probabilities) {
  double sum = -log_poisson(total, total);
  for (const double probability : probabilities) sum += log_poisson(*counts++, total * probability);
  return sum;
}

}  // namespace

void validate(const MultinomialEmission& model) {
  validate(CategoricalEmission{{model.probabilities}});
  require<ParameterError>(model.n_trials >= 0, "n_trials is {}; expected a count", model.n_trials);
}

Repairs update(MultinomialEmission& model, const PoissonStatistics& statistics,
               const EmissionUpdate& options) {
  CategoricalEmission outcomes{{model.probabilities}};
  const Repairs repairs =
      update(outcomes, {statistics.weights, {statistics.counts}}, options.categorical);
  model.probabilities = std::move(outcomes.probabilities[0]);
  return repairs;
}

Matrix<double> sample(const MultinomialEmission& model, std::span<const Label> states,
                      Random& random) {
  require<ParameterError>(model.n_trials > 0, "sampling needs one n_trials for all rows");
  check_components(states, model.n_components());
  const Index d = model.n_features();
  Matrix<double> tails = model.probabilities;  // the probability of this outcome or a later one
  for (Index s = 0; s < tails.rows(); ++s) {
    for (Index c = d - 2; c >= 0; --c) tails(s, c) += tails(s, c + 1);
  }
  Matrix<double> rows(std::ssize(states), d);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index c = 0, left = model.n_trials; left > 0; ++c) {
      const double share = model.probabilities(states[i], c) / tails(states[i], c);
      const Index count = share < 1 ? draw_binomial(left, share, random) : left;
      rows(i, c) = static_cast<double>(count);
      left -= count;
    }
  }
  return rows;
}

MultinomialEmission reordered(const MultinomialEmission& model, std::span<const Index> order) {
  return {take_rows(model.probabilities.view(), order), model.n_trials};
}

PreparedMultinomial::PreparedMultinomial(const MultinomialEmission& model)
    : rates_(new PoissonEmission{model.probabilities}), poisson_(*rates_) {}

MatrixView<double> MultinomialWorker::load(const DenseView& rows) {
  const MatrixSpan<double> copy = rows_.get(rows.rows(), rows.cols());
  rows.visit([&](auto view) { std::copy_n(view.data(), view.size(), copy.data()); });
  totals_.resize(rows.rows());
  for (Index i = 0; i < copy.rows(); ++i) {
    totals_[i] = std::reduce(copy.row(i), copy.row(i + 1));
    if (std::isnan(totals_[i])) std::fill_n(copy.row(i), copy.cols(), NAN);
  }
  return copy;
}

void MultinomialWorker::log_densities(const DenseView& rows, MatrixSpan<double> table) {
  const MatrixView<double> counts = load(rows);
  poisson_.log_densities(counts, table);
  for (Index i = 0; i < counts.rows(); ++i) {
    double& total = totals_[i];
    const bool large = total > kLargeCount * counts.cols();
    for (Index s = 0; large && s < table.rows(); ++s) {
      table(s, i) =
          log_multinomial(counts.row(i), total, {probabilities_.row(s), probabilities_.row(s + 1)});
    }
    // Divides by the probability of the total, which is Poisson with a rate of 1.
    total = large || std::isnan(total) ? 0 : 1 + log_factorial(total);
  }
  for (Index s = 0; s < table.rows(); ++s) {
    for (Index i = 0; i < counts.rows(); ++i) table(s, i) += totals_[i];
  }
}

void MultinomialWorker::accumulate(const DenseView& rows, MatrixView<double> weights) {
  poisson_.accumulate(load(rows), weights);
}

}  // namespace covey
