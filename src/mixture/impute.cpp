#include <cmath>

#include "mixture/pass.h"

namespace covey {
namespace {

/// Calls `fill(row, column)` for each NaN of the rows, and stores what it returns.
template <class T, class Fill>
void fill_gaps(MatrixSpan<T> rows, const Fill& fill) {
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index c = 0; c < rows.cols(); ++c) {
      if (std::isnan(rows(i, c))) rows(i, c) = static_cast<T>(fill(i, c));
    }
  }
}

/// The average, under row i's probabilities, of a column of a table with a row for each component.
double average(MatrixView<double> probabilities, Index i, const Matrix<double>& table,
               Index column) {
  double sum = 0;
  for (Index j = 0; j < table.rows(); ++j) sum += probabilities(j, i) * table(j, column);
  return sum;
}

Index likeliest_symbol(MatrixView<double> probabilities, Index i, const Matrix<double>& table) {
  Index best = 0;
  double largest = 0;
  for (Index symbol = 0; symbol < table.cols(); ++symbol) {
    const double probability = average(probabilities, i, table, symbol);
    if (probability > largest) best = symbol;
    largest = std::max(largest, probability);
  }
  return best;
}

template <class T>
void fill_conditional_means(Completion& completion, MatrixView<double> probabilities,
                            MatrixSpan<T> rows) {
  completion.load(MatrixView<T>(rows));
  Matrix<double> sums(rows.rows(), rows.cols());
  for (Index j = 0; j < probabilities.rows(); ++j) {
    completion.for_gaps(j, [&](Index row, Index column, double mean) {
      sums(row, column) += probabilities(j, row) * mean;
    });
  }
  fill_gaps(rows, sums);
}

}  // namespace

template <class T>
void impute(const PreparedMixture& mixture, MatrixSpan<T> data, const Execution& execution) {
  const MatrixView<T> rows = data;
  // Any error comes before the first value is changed.
  predict(mixture, rows, execution);
  const MixtureModel& model = mixture.state().model;
  const Executor executor(execution);
  const auto* gaussian = std::get_if<GaussianEmission>(&model.components);
  const auto* poisson = std::get_if<PoissonEmission>(&model.components);
  const auto* categorical = std::get_if<CategoricalEmission>(&model.components);
  const GaussianFactors factors = gaussian ? factorize(*gaussian, executor) : GaussianFactors{};
  PerWorker<Completion> completions(executor);
  const auto fill_block = [&](Range block, MatrixView<double> probabilities) {
    const MatrixSpan<T> part(data.row(block.begin), block.size(), data.cols());
    if (gaussian) {
      fill_conditional_means(completions.local(*gaussian, factors), probabilities, part);
    } else if (poisson) {
      fill_gaps(part,
                [&](Index i, Index c) { return average(probabilities, i, poisson->rates, c); });
    } else {
      fill_gaps(part, [&](Index i, Index c) {
        return likeliest_symbol(probabilities, i, categorical->probabilities[c]);
      });
    }
  };
  for_probabilities(model, rows, fill_block, executor);
}

template void impute(const PreparedMixture&, MatrixSpan<float>, const Execution&);
template void impute(const PreparedMixture&, MatrixSpan<double>, const Execution&);

}  // namespace covey
