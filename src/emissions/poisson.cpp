#include <array>
#include <numbers>

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/discrete.h"
#include "kernels/discrete.h"
#include "kernels/moments.h"

namespace covey {
namespace {

constexpr double kCountLimit = 0x1p53;

const auto kLogFactorials = [] {
  std::array<double, 1024> table{};
  for (std::size_t n = 0; n < table.size(); ++n) table[n] = std::lgamma(n + 1.0);
  return table;
}();

/// The last terms of Stirling's series for ln(count!), which is exact to rounding beyond the table.
/// Unlike std::lgamma it is safe on any thread.
double stirling_tail(double count) {
  return 0.5 * std::log(2 * std::numbers::pi) + (1.0 / 12 - 1 / (360 * count * count)) / count;
}

/// count * ln(count / rate) - (count - rate), whose two terms nearly cancel near the rate.
double half_deviance(double count, double rate) {
  const double excess = count - rate;
  const double v = excess / (count + rate);
  if (std::abs(v) > 0.01) return count * std::log(count / rate) - excess;
  const double square = v * v;  // ln(count / rate) is 2 atanh(v)
  return v * (excess + 2 * count * square * (1.0 / 3 + square * (1.0 / 5 + square / 7)));
}

/// By inversion for a small rate, and otherwise by Hörmann's transformed rejection.
double draw_poisson(double rate, Random& random) {
  if (rate < 10) {
    double count = 0;
    double term = std::exp(-rate);
    double left = random.uniform() - term;
    while (left >= 0 && term > 0) {
      term *= rate / ++count;
      left -= term;
    }
    return count;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  const double hat_area = 1.1239 + 1.1328 / (b - 3.4);
  while (true) {
    const double u = random.uniform() - 0.5;
    const double margin = 0.5 - std::abs(u);
    const double count = std::floor((2 * a / margin + b) * u + rate + 0.43);
    const double height = random.uniform() * hat_area / (a / (margin * margin) + b);
    if (count >= 0 && std::log(height) <= log_poisson(count, rate)) {
      return count;
    }
  }
}

void score_large_counts(MatrixView<double> block, const double* rates, double* densities) {
  for (Index i = 0; i < block.rows(); ++i) {
    densities[i] = 0;
    for (Index c = 0; c < block.cols(); ++c) {
      if (!std::isnan(block(i, c))) densities[i] += log_poisson(block(i, c), rates[c]);
    }
  }
}

void check_options(const PoissonEmission& model, const PoissonUpdate& options) {
  check_optional(options.prior_counts.values(), model.rates.size(), "the rates' prior count");
  check_optional(options.prior_exposures.values(), model.rates.size(), "the rates' prior weight");
}

}  // namespace

double log_factorial(double count) {
  if (count < kLogFactorials.size()) return kLogFactorials[static_cast<int>(count)];
  return (count + 0.5) * std::log(count) - count + stirling_tail(count);
}

double log_poisson(double count, double rate) {
  if (count == 0) return -rate;
  if (count < kLogFactorials.size()) return count * std::log(rate) - rate - log_factorial(count);
  return -half_deviance(count, rate) - 0.5 * std::log(count) - stirling_tail(count);
}

PoissonStatistics& PoissonStatistics::operator+=(const PoissonStatistics& other) {
  add(weights, other.weights);
  add(counts.values(), other.counts.values());
  add(exposures.values(), other.exposures.values());
  return *this;
}

PoissonStatistics& PoissonStatistics::operator*=(double factor) {
  scale(weights, factor);
  scale(counts.values(), factor);
  scale(exposures.values(), factor);
  return *this;
}

void validate(const PoissonEmission& model) {
  require<ParameterError>(model.rates.size() > 0, "the rates are {} x {}; expected at least 1 x 1",
                          model.rates.rows(), model.rates.cols());
  for (Index at = 0; at < model.rates.size(); ++at) {
    const double rate = model.rates.data()[at];
    require<ParameterError>(rate >= 0 && rate <= kCountLimit,
                            "the rate of component {}, column {} is {}; expected 0 to 2^53",
                            at / model.n_features(), at % model.n_features(), rate);
  }
}

void check_data(const PoissonEmission& model, const DenseView& data) {
  check_shape(data, model.n_features());
  check_values(
      data, [](double value, Index) { return is_whole_below(value, kCountLimit); },
      [](Index) { return "a count: a whole number, not negative"; });
}

PoissonStatistics empty_statistics(const PoissonEmission& model) {
  const Matrix<double> zeros(model.n_components(), model.n_features());
  return {std::vector<double>(model.n_components()), zeros, zeros};
}

Repairs update(PoissonEmission& model, const PoissonStatistics& statistics,
               const PoissonUpdate& options) {
  require<ParameterError>(statistics.counts.size() == model.rates.size() &&
                              statistics.exposures.size() == model.rates.size(),
                          "the statistics are not of the model's shape");
  check_options(model, options);
  for (Index at = 0; options.rates && at < model.rates.size(); ++at) {
    const double exposure = statistics.exposures.data()[at];
    if (!std::isnormal(exposure)) continue;
    const double count =
        statistics.counts.data()[at] + entry_or_zero(options.prior_counts.values(), at);
    model.rates.data()[at] = std::min(
        count / (exposure + entry_or_zero(options.prior_exposures.values(), at)), kCountLimit);
  }
  return {.starved = std::ranges::count(statistics.weights, 0.0)};
}

double log_prior(const PoissonEmission& model, const PoissonUpdate& options) {
  check_options(model, options);
  double total = 0;
  for (Index at = 0; at < model.rates.size(); ++at) {
    const double rate = model.rates.data()[at];
    const double count = entry_or_zero(options.prior_counts.values(), at);
    if (count > 0) total += count * std::log(rate);
    total -= entry_or_zero(options.prior_exposures.values(), at) * rate;
  }
  return total;
}

Index count_parameters(const PoissonEmission& model, const PoissonUpdate& options) {
  return options.rates ? model.rates.size() : 0;
}

Matrix<double> sample(const PoissonEmission& model, std::span<const Label> components,
                      Random& random) {
  check_components(components, model.n_components());
  Matrix<double> rows(std::ssize(components), model.n_features());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index c = 0; c < rows.cols(); ++c)
      rows(i, c) = draw_poisson(model.rates(components[i], c), random);
  }
  return rows;
}

PoissonEmission reordered(const PoissonEmission& model, std::span<const Index> order) {
  return {take_rows(model.rates.view(), order)};
}

PreparedPoisson::PreparedPoisson(const PoissonEmission& model)
    : model_(model),
      coefficients_(model.n_components(), 2 * model.n_features()),
      total_rates_(model.n_components()) {
  const Index d = model.n_features();
  for (Index j = 0; j < model.n_components(); ++j) {
    for (Index c = 0; c < d; ++c) {
      coefficients_(j, c) = std::log(model.rates(j, c));
      coefficients_(j, d + c) = -model.rates(j, c);
      total_rates_[j] += model.rates(j, c);
    }
  }
}

PoissonWorker::PoissonWorker(const PreparedPoisson& prepared)
    : prepared_(prepared), statistics_(empty_statistics(prepared.model_)) {}

MatrixView<double> PoissonWorker::load(MatrixView<double> block) {
  const Index d = block.cols();
  const MatrixSpan<double> columns = columns_.get(2 * d, kBlockStride);
  if (!kernels::load_columns<double>(block, nullptr, columns)) return columns.slice(0, d);
  for (Index c = 0; c < d; ++c) {
    for (Index i = 0; i < table_width(block.rows()); ++i) {
      const bool present = !std::isnan(columns(c, i));
      columns(d + c, i) = present ? 1 : 0;
      columns(c, i) = present ? columns(c, i) : 0;
    }
  }
  return columns;
}

void PoissonWorker::log_densities(const DenseView& rows, MatrixSpan<double> table) {
  for_each_block(rows, converted_, [&](MatrixView<double> block, Index first) {
    const MatrixView<double> columns = load(block);
    double row_terms[kBlockRows] = {};
    for (Index c = 0; c < block.cols(); ++c) {
      for (Index i = 0; i < block.rows(); ++i) row_terms[i] -= log_factorial(columns(c, i));
    }
    const bool complete = columns.rows() == block.cols();
    for (Index j = 0; j < prepared_.model_.n_components(); ++j) {
      double* densities = table.row(j) + first;
      kernels::linear_scores(columns, block.rows(), prepared_.coefficients_.row(j),
                             complete ? -prepared_.total_rates_[j] : 0, row_terms, densities);
      if (prepared_.total_rates_[j] > kLargeCount * block.cols()) {
        score_large_counts(block, prepared_.model_.rates.row(j), densities);
      }
    }
  });
}

void PoissonWorker::accumulate(const DenseView& rows, MatrixView<double> weights) {
  const Index d = rows.cols();
  for_each_block(rows, converted_, [&](MatrixView<double> block, Index first) {
    const MatrixView<double> columns = load(block);
    for (Index j = 0; j < prepared_.model_.n_components(); ++j) {
      const std::span<const double> shares(weights.row(j) + first, block.rows());
      const double total = kernels::sum(shares);
      statistics_.weights[j] += total;
      for (Index c = 0; c < d; ++c) {
        statistics_.counts(j, c) += kernels::dot(shares, columns.row(c));
        statistics_.exposures(j, c) +=
            columns.rows() == d ? total : kernels::dot(shares, columns.row(d + c));
      }
    }
  });
}

PoissonStatistics PoissonWorker::take_statistics() {
  return std::exchange(statistics_, empty_statistics(prepared_.model_));
}

}  // namespace covey
