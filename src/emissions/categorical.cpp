#include <optional>

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/discrete.h"
#include "emissions/probabilities.h"
#include "kernels/discrete.h"

namespace covey {
namespace {

std::span<const double> row_of(const Matrix<double>& matrix, Index j) {
  return {matrix.row(j), matrix.row(j + 1)};
}

bool same_shapes(const std::vector<Matrix<double>>& a, const std::vector<Matrix<double>>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.rows() == y.rows() && x.cols() == y.cols();
  });
}

void check_options(const CategoricalEmission& model, const CategoricalUpdate& options) {
  require<ParameterError>(
      options.pseudo_counts.empty() || same_shapes(options.pseudo_counts, model.probabilities),
      "the prior is not of the shape of the symbols' probabilities");
  for (const Matrix<double>& counts : options.pseudo_counts) {
    check_optional(counts.values(), counts.size(), "the symbols' prior", -HUGE_VAL);
  }
}

}  // namespace

CategoricalStatistics& CategoricalStatistics::operator+=(const CategoricalStatistics& other) {
  require<ParameterError>(same_shapes(counts, other.counts),
                          "the statistics are of different shapes");
  add(weights, other.weights);
  for (std::size_t c = 0; c < counts.size(); ++c) add(counts[c].values(), other.counts[c].values());
  return *this;
}

CategoricalStatistics& CategoricalStatistics::operator*=(double factor) {
  scale(weights, factor);
  for (Matrix<double>& column : counts) scale(column.values(), factor);
  return *this;
}

void validate(const CategoricalEmission& model) {
  require<ParameterError>(model.n_components() > 0, "there are no probabilities of symbols");
  for (Index c = 0; c < model.n_features(); ++c) {
    const Matrix<double>& column = model.probabilities[c];
    require<ParameterError>(column.rows() == model.n_components(),
                            "column {} has probabilities for {} components; expected {}", c,
                            column.rows(), model.n_components());
    const std::string where = model.n_features() > 1 ? fmt::format(", column {}", c) : "";
    for (Index j = 0; j < column.rows(); ++j) {
      check_probabilities(row_of(column, j),
                          fmt::format("the emission probabilities of component {}{}", j, where));
    }
  }
}

void check_data(const CategoricalEmission& model, const DenseView& data) {
  check_shape(data, model.n_features());
  check_values(
      data,
      [&](double value, Index c) { return is_whole_below(value, model.probabilities[c].cols()); },
      [&](Index c) {
        return fmt::format("a symbol from 0 to {}", model.probabilities[c].cols() - 1);
      });
}

CategoricalStatistics empty_statistics(const CategoricalEmission& model) {
  CategoricalStatistics statistics{std::vector<double>(model.n_components()), {}};
  statistics.counts.reserve(model.probabilities.size());
  for (const Matrix<double>& column : model.probabilities)
    statistics.counts.emplace_back(column.rows(), column.cols());
  return statistics;
}

Repairs update(CategoricalEmission& model, const CategoricalStatistics& statistics,
               const CategoricalUpdate& options) {
  require<ParameterError>(same_shapes(statistics.counts, model.probabilities),
                          "the statistics are not of the model's shape");
  check_options(model, options);
  Repairs repairs;
  for (Index j = 0; options.probabilities && j < model.n_components(); ++j) {
    bool changed = false;
    for (Index c = 0; c < model.n_features(); ++c) {
      Matrix<double>& column = model.probabilities[c];
      const auto prior = options.pseudo_counts.empty() ? std::span<const double>()
                                                       : row_of(options.pseudo_counts[c], j);
      changed |= update_probabilities({column.row(j), column.row(j + 1)},
                                      row_of(statistics.counts[c], j), prior);
    }
    repairs.starved += !changed;
  }
  return repairs;
}

double log_prior(const CategoricalEmission& model, const CategoricalUpdate& options) {
  check_options(model, options);
  double total = 0;
  for (std::size_t c = 0; c < options.pseudo_counts.size(); ++c) {
    total +=
        log_dirichlet_prior(model.probabilities[c].values(), options.pseudo_counts[c].values());
  }
  return total;
}

Index count_parameters(const CategoricalEmission& model, const CategoricalUpdate& options) {
  Index count = 0;
  for (const Matrix<double>& column : model.probabilities) count += column.size() - column.rows();
  return options.probabilities ? count : 0;
}

Matrix<double> sample(const CategoricalEmission& model, std::span<const Label> components,
                      Random& random) {
  check_components(components, model.n_components());
  Matrix<double> rows(std::ssize(components), model.n_features());
  for (Index c = 0; c < rows.cols(); ++c) {
    std::vector<std::optional<DiscreteSampler>> samplers(model.n_components());
    for (Index i = 0; i < rows.rows(); ++i) {
      std::optional<DiscreteSampler>& sampler = samplers[components[i]];
      if (!sampler) sampler.emplace(row_of(model.probabilities[c], components[i]));
      rows(i, c) = static_cast<double>((*sampler)(random));
    }
  }
  return rows;
}

CategoricalEmission reordered(const CategoricalEmission& model, std::span<const Index> order) {
  CategoricalEmission result;
  for (const Matrix<double>& column : model.probabilities)
    result.probabilities.push_back(take_rows(column.view(), order));
  return result;
}

PreparedCategorical::PreparedCategorical(const CategoricalEmission& model) : model_(model) {
  Index n_rows = 0;
  for (const Matrix<double>& column : model.probabilities) {
    first_rows_.push_back(std::exchange(n_rows, n_rows + 1 + column.cols()));
  }
  log_probabilities_ = Matrix<double>(n_rows, kernels::padded_width<double>(model.n_components()));
  for (Index c = 0; c < model.n_features(); ++c) {
    const Matrix<double>& column = model.probabilities[c];
    for (Index j = 0; j < column.rows(); ++j) {
      for (Index symbol = 0; symbol < column.cols(); ++symbol) {
        log_probabilities_(first_rows_[c] + 1 + symbol, j) = std::log(column(j, symbol));
      }
    }
  }
}

MatrixView<Index> CategoricalWorker::load(MatrixView<double> block) {
  const MatrixSpan<Index> picks = picks_.get(block.rows(), block.cols());
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index c = 0; c < block.cols(); ++c) {
      // With these arguments, std::max turns NaN into -1.
      picks(i, c) = prepared_.first_rows_[c] + 1 + static_cast<Index>(std::max(-1.0, block(i, c)));
    }
  }
  return picks;
}

void CategoricalWorker::log_densities(const DenseView& rows, MatrixSpan<double> table) {
  const Index k = prepared_.model_.n_components();
  for_each_block(rows, converted_, [&](MatrixView<double> block, Index first) {
    const Index width = table_width(block.rows());
    const MatrixSpan<double> sums = by_row_.get(width, prepared_.log_probabilities_.cols());
    kernels::gather_sums(prepared_.log_probabilities_, load(block), sums);
    std::fill(sums.row(block.rows()), sums.row(width), 0.0);
    kernels::transpose<double>(sums.data(), sums.cols(), width, k, table.data() + first,
                               table.cols());
  });
}

void CategoricalWorker::accumulate(const DenseView& rows, MatrixView<double> weights) {
  const Matrix<double>& layout = prepared_.log_probabilities_;
  if (counts_.size() == 0) counts_ = Matrix<double>(layout.rows(), layout.cols());
  for_each_block(rows, converted_, [&](MatrixView<double> block, Index first) {
    const MatrixSpan<double> shares = by_row_.get(block.rows(), layout.cols());
    std::fill_n(shares.data(), shares.size(), 0.0);
    kernels::transpose(weights.data() + first, weights.cols(), prepared_.model_.n_components(),
                       block.rows(), shares.data(), shares.cols());
    kernels::scatter_add(shares, load(block), counts_.span());
  });
}

CategoricalStatistics CategoricalWorker::take_statistics() {
  CategoricalStatistics statistics = empty_statistics(prepared_.model_);
  const Matrix<double> counts = std::exchange(counts_, {});
  if (counts.size() == 0) return statistics;
  for (std::size_t c = 0; c < statistics.counts.size(); ++c) {
    Matrix<double>& column = statistics.counts[c];
    kernels::transpose(counts.row(prepared_.first_rows_[c] + 1), counts.cols(), column.cols(),
                       column.rows(), column.data(), column.cols());
  }
  // Every row is counted once in the first column, if only as missing.
  for (Index row = 0; row <= statistics.counts[0].cols(); ++row) {
    add(statistics.weights, std::span(counts.row(row), statistics.weights.size()));
  }
  return statistics;
}

}  // namespace covey
