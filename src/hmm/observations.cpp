#include "hmm/observations.h"

#include <cmath>
#include <numeric>

#include "core/require.h"
#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/overloaded.h"
#include "kernels/chain_tables.h"

namespace covey::hmm {
namespace {

constexpr Index kValuesPerTask = 1 << 16;
constexpr Index kValuesPerCopy = 1 << 10;

/// The first row that fails a test, of those that a task has seen.
struct FirstFailure {
  Index row = -1;

  FirstFailure& operator+=(const FirstFailure& later) {
    if (row < 0) row = later.row;
    return *this;
  }
};

template <class RowIsGood>
Index first_bad_row(const Sequences& data, const Executor& executor, const RowIsGood& is_good) {
  const Index d = data.observations.cols();
  const auto scan = [&](Range task) {
    const Index step = std::min(divide_up(kValuesPerCopy, d), task.size());
    std::vector<double> values(step * d);
    for (Index begin = task.begin; begin < task.end; begin += step) {
      const Range rows{begin, std::min(begin + step, task.end)};
      copy_rows(data, rows, values.data());
      for (Index i = 0; i < rows.size(); ++i) {
        if (!is_good(std::span<const double>(&values[i * d], d))) return FirstFailure{begin + i};
      }
    }
    return FirstFailure{};
  };
  return executor.sum_blocks(data.rows(), divide_up(kValuesPerTask, d), scan).row;
}

/// `is_good(value, column)` and `expected(column)` describe the values that are not missing.
template <class IsGood, class Expected>
void check_each(const Sequences& data, const Executor& executor, std::string_view noun,
                const IsGood& is_good, const Expected& expected, bool may_be_missing = true) {
  const auto bad_column = [&](std::span<const double> row) {
    Index c = 0;
    while (c < std::ssize(row) && (is_good(row[c], c) || (may_be_missing && std::isnan(row[c]))))
      ++c;
    return c;
  };
  const Index bad = first_bad_row(data, executor, [&](std::span<const double> row) {
    return bad_column(row) == std::ssize(row);
  });
  if (bad < 0) return;
  std::vector<double> row(data.observations.cols());
  copy_rows(data, {bad, bad + 1}, row.data());
  const Index c = bad_column(row);
  fail<DataError>("the data contains {} {} at row {}{}; expected {}", noun, row[c], bad,
                  row.size() > 1 ? fmt::format(", column {}", c) : "", expected(c));
}

void check_counts(const Sequences& data, const Executor& executor) {
  check_each(
      data, executor, "the value",
      [](double value, Index) { return is_whole_below(value, 0x1p53); },
      [](Index) { return "a count: a whole number, not negative"; });
}

void check_shapes(const HmmEmission& emission, const Sequences& data) {
  check_layout(data, n_states(emission));
  require<DataError>(data.observations.cols() == n_features(emission),
                     "the data has {} columns; the model expects {}", data.observations.cols(),
                     n_features(emission));
}

}  // namespace

void check_layout(const Sequences& data, Index states) {
  require<DataError>(data.rows() > 0 && data.observations.cols() > 0,
                     "the data has {} rows and {} columns; expected at least one of each",
                     data.rows(), data.observations.cols());
  Index total = 0;
  for (Index i = 0; i < std::ssize(data.lengths); ++i) {
    require<DataError>(data.lengths[i] > 0, "lengths is {} for sequence {}; expected 1 or more",
                       data.lengths[i], i);
    require<DataError>(data.lengths[i] <= data.rows(),
                       "lengths is {} for sequence {}, but the data has {} rows", data.lengths[i],
                       i, data.rows());
    total += data.lengths[i];
  }
  require<DataError>(data.lengths.empty() || total == data.rows(),
                     "lengths sums to {}, but the data has {} rows", total, data.rows());
  require<DataError>(data.weights.empty() || std::ssize(data.weights) == data.count(),
                     "there are {} weights; expected one for each of {} sequences",
                     data.weights.size(), data.count());
  check_weights(data.weights, data.count());
  require<DataError>(data.states.empty() || std::ssize(data.states) == data.rows(),
                     "there are {} known states; expected one for each of {} rows",
                     data.states.size(), data.rows());
  for (Index i = 0; i < std::ssize(data.states); ++i) {
    require<DataError>(data.states[i] >= -1 && data.states[i] < states,
                       "the state at row {} is {}; expected 0 to {}, or -1 if it is unknown", i,
                       data.states[i], states - 1);
  }
}

void check_observations(const HmmEmission& emission, const Sequences& data,
                        const Executor& executor) {
  match(
      emission,
      [&](const CategoricalEmission& model) {
        const auto count = [&](Index c) { return model.probabilities[c].cols(); };
        check_each(
            data, executor, "symbol",
            [&](double value, Index c) { return is_whole_below(value, count(c)); },
            [&](Index c) { return fmt::format("a whole number from 0 to {}", count(c) - 1); });
      },
      [&](const PoissonEmission&) { check_counts(data, executor); },
      [&](const MultinomialEmission&) { check_counts(data, executor); },
      [&](const TabulatedEmission&) {
        check_each(
            data, executor, "the log-density", [](double value, Index) { return value < HUGE_VAL; },
            [](Index) { return "a number or -infinity"; }, false);
      },
      [&](const auto& /*gaussian*/) {
        check_each(
            data, executor, "the value", [](double value, Index) { return std::isfinite(value); },
            [](Index) { return "a finite number, or NaN for a missing one"; });
      });
}

Index common_total(const Sequences& data, Index expected, const Executor& executor) {
  double total = expected > 0 ? static_cast<double>(expected) : NAN;
  std::vector<double> first(data.observations.cols());
  for (Index i = 0; i < data.rows() && std::isnan(total); ++i) {
    copy_rows(data, {i, i + 1}, first.data());
    total = std::reduce(first.begin(), first.end());
  }
  const Index other = first_bad_row(data, executor, [&](std::span<const double> row) {
    const double own = std::reduce(row.begin(), row.end());
    return own == total || std::isnan(own);
  });
  require<DataError>(other < 0 || expected == 0,
                     "the counts in row {} do not add up to n_trials, which is {}", other,
                     expected);
  return other < 0 && total < 0x1p53 ? static_cast<Index>(total) : 0;
}

bool reads_symbols(const HmmEmission& emission, const Sequences& data) {
  return std::holds_alternative<CategoricalEmission>(emission) && n_features(emission) == 1 &&
         data.states.empty();
}

void check_in_full(const HmmEmission& emission, const Sequences& data, const Executor& executor) {
  validate(emission);
  check_shapes(emission, data);
  check_observations(emission, data, executor);
}

void check_call(const HmmEmission& emission, const Sequences& data, const Executor& executor) {
  check_shapes(emission, data);
  const bool gaussian = std::holds_alternative<GaussianEmission>(emission) ||
                        std::holds_alternative<GaussianMixtureEmission>(emission);
  if (!gaussian && !reads_symbols(emission, data)) check_observations(emission, data, executor);
}

void copy_rows(const Sequences& data, Range rows, double* to) {
  double* end = data.observations.visit(
      [&](auto view) { return std::copy(view.row(rows.begin), view.row(rows.end), to); });
  if (data.missing_value) std::replace(to, end, *data.missing_value, double{NAN});
}

Compacted::Compacted(const HmmEmission& emission, const Sequences& data, const Executor& executor)
    : sequences_(data) {
  // Fewer rows cost little anyway, and a copy of more would take too much memory.
  constexpr Range kWorthwhileRows{1 << 10, 1 << 26};
  const bool bytes = data.observations.visit([](auto view) { return sizeof(*view.data()) == 1; });
  if (bytes || !reads_symbols(emission, data) || data.rows() < kWorthwhileRows.begin ||
      data.rows() > kWorthwhileRows.end) {
    return;
  }
  const Index count = std::get<CategoricalEmission>(emission).probabilities[0].cols();
  if (count > std::numeric_limits<std::uint8_t>::max()) return;
  bytes_ = Buffer<std::uint8_t>(data.rows());
  executor.for_blocks(data.rows(), kValuesPerTask, [&](Range task) {
    std::int32_t symbols[kValuesPerCopy];
    for (Index begin = task.begin; begin < task.end; begin += kValuesPerCopy) {
      const Range rows{begin, std::min(begin + kValuesPerCopy, task.end)};
      read_symbols(emission, data, rows, symbols);
      std::copy_n(symbols, rows.size(), &bytes_[begin]);
    }
  });
  sequences_.observations = MatrixView(bytes_.data(), data.rows(), Index{1});
  sequences_.missing_value = count;
}

void read_symbols(const HmmEmission& emission, const Sequences& data, Range rows,
                  std::int32_t* symbols) {
  const Index count = std::get<CategoricalEmission>(emission).probabilities[0].cols();
  const bool valid = data.observations.visit([&](auto view) {
    return kernels::read_symbols(std::span(view.row(rows.begin), view.row(rows.end)),
                                 static_cast<std::int32_t>(count), data.missing_value.value_or(NAN),
                                 symbols);
  });
  if (!valid) check_observations(emission, data, Executor({1}));
}

Range rows_of(const Sequences& data, Index sequence) {
  if (data.lengths.empty()) return {0, data.rows()};
  const Index begin = std::reduce(data.lengths.begin(), data.lengths.begin() + sequence);
  return {begin, begin + data.lengths[sequence]};
}

double weighted_sum(const Sequences& data, std::span<const double> values) {
  long double sum = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (weight_of(data, i) > 0) sum += weight_of(data, i) * values[i];
  }
  return static_cast<double>(sum);
}

}  // namespace covey::hmm
