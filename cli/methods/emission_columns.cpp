#include "emission_columns.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/require.h"
#include "io/text.h"
#include "text.h"

namespace covey::cli {
namespace {

/// NaN unless all of `text` is a finite number.
double as_number(const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? value
                                                                                          : NAN;
}

}  // namespace

ColumnSymbols symbols_of(std::vector<std::string> names) {
  std::vector<double> numbers(names.size());
  std::ranges::transform(names, numbers.begin(), as_number);
  if (std::ranges::none_of(numbers, [](double value) { return std::isnan(value); })) {
    std::ranges::sort(numbers);
    if (std::ranges::adjacent_find(numbers) == numbers.end()) return numbers;
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> names_of(const ColumnSymbols& symbols) {
  if (const auto* names = std::get_if<std::vector<std::string>>(&symbols)) return *names;
  std::vector<std::string> names;
  for (const double value : std::get<std::vector<double>>(symbols))
    names.push_back(fmt::format("{}", value));
  return names;
}

SymbolPlaces::SymbolPlaces(const std::vector<std::string>& names) {
  for (Label place = 0; place < std::ssize(names); ++place) {
    by_name_.emplace(names[place], place);
    const double value = as_number(names[place]);
    if (!std::isnan(value)) by_value_.emplace(value, place);
  }
  if (by_value_.size() < names.size()) by_value_.clear();
}

std::optional<Label> SymbolPlaces::find(const std::string& text) const {
  if (const auto found = by_name_.find(text); found != by_name_.end()) return found->second;
  const auto found = by_value_.find(as_number(text));
  return found == by_value_.end() ? std::nullopt : std::optional(found->second);
}

Matrix<float> encode(Dataset& data, const std::vector<Categories>& columns,
                     const std::vector<ColumnSymbols>& symbols, bool unknown_is_missing) {
  Matrix<float> codes(std::ssize(columns[0].codes), std::ssize(columns));
  for (Index c = 0; c < codes.cols(); ++c) {
    const SymbolPlaces known(names_of(symbols[c]));
    std::vector<float> places;
    for (const std::string& name : columns[c].names) {
      const std::optional<Label> place = known.find(name);
      if (!place && !unknown_is_missing) {
        const Index row =
            std::ranges::find(columns[c].codes, std::ssize(places)) - columns[c].codes.begin();
        fail<DataError>("{}: column {} holds {}, which the model has not seen", data.locate(row),
                        io::excerpt(data.column_names()[c]), io::excerpt(name));
      }
      places.push_back(place ? static_cast<float>(*place) : NAN);
    }
    for (Index i = 0; i < codes.rows(); ++i)
      codes(i, c) = columns[c].codes[i] < 0 ? NAN : places[columns[c].codes[i]];
  }
  return codes;
}

void encode(FileParts& parts, std::vector<ColumnSymbols>& symbols, bool unknown_is_missing,
            const Execution& execution) {
  std::vector<std::vector<double>> places;
  for (const std::vector<std::string>& names : parts.symbols()) {
    const std::size_t c = places.size();
    if (symbols.size() == c) symbols.push_back(symbols_of(names));
    const SymbolPlaces known(names_of(symbols[c]));
    places.emplace_back();
    for (const std::string& name : names) {
      const std::optional<Label> place = known.find(name);
      require<DataError>(place || unknown_is_missing,
                         "column {} holds {}, which the model has not seen",
                         io::excerpt(parts.columns()[c]), io::excerpt(name));
      places[c].push_back(place ? static_cast<double>(*place) : NAN);
    }
  }
  const auto renumber = [&](MatrixSpan<double> codes) {
    for (Index i = 0; i < codes.rows(); ++i) {
      for (Index c = 0; c < codes.cols(); ++c) {
        if (!std::isnan(codes(i, c))) codes(i, c) = places[c][static_cast<Index>(codes(i, c))];
      }
    }
  };
  parts.transform(renumber, execution);
}

Output sampled_columns(const Matrix<double>& rows, const std::vector<std::string>& names,
                       const Scaling& scaling, const std::vector<ColumnSymbols>& symbols) {
  Output output{{}, rows.rows()};
  if (symbols.empty()) append_columns(output, names, scaling.undo(rows));
  for (Index c = 0; c < std::ssize(symbols); ++c) {
    std::vector<Label> codes(rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) codes[i] = static_cast<Label>(rows(i, c));
    output.columns.push_back(label_column(names[c], std::move(codes), names_of(symbols[c])));
  }
  return output;
}

void check_counts(Dataset& data, const DenseView& rows) {
  rows.visit([&](auto values) {
    for (Index at = 0; at < values.size(); ++at) {
      const auto value = values.data()[at];
      if (value < 0 || value > std::floor(value)) {
        fail<DataError>("{}: column '{}' holds {}; expected a count",
                        data.locate(at / values.cols()), data.column_names()[at % values.cols()],
                        value);
      }
    }
  });
}

double total_log_jacobian(const Dataset& data, Index rows, Weights weights) {
  double total = 0;
  for (Index i = 0; data.scaling().kind != ScalingKind::none && i < rows; ++i) {
    total += (weights.empty() ? 1 : weights[i]) * data.log_jacobian(i);
  }
  return total;
}

double total_log_jacobian(const Scaling& scaling, const FileParts& parts,
                          const Execution& execution) {
  double total = 0;
  const auto add = [&](const Part& part) {
    part.observations.visit([&]<class T>(MatrixView<T> rows) {
      if constexpr (std::is_floating_point_v<T>) {
        for (Index i = 0; i < rows.rows(); ++i) {
          total += (part.weights.empty() ? 1 : part.weights[i]) * scaling.log_jacobian(rows, i);
        }
      }
    });
  };
  if (scaling.kind != ScalingKind::none) parts.for_each(add, execution);
  return total;
}

Matrix<double> covariance_matrix(const GaussianEmission& model, Index component) {
  const Index d = model.n_features();
  const double* values = model.covariances.row(model.covariance_of(component));
  if (model.covariances.cols() == 1) return {1, d, *values};
  return Matrix<double>(MatrixView(values, model.covariances.cols() / d, d));
}

std::string describe_gaussian(const GaussianEmission& model, const ModelFile& file,
                              const std::vector<std::string>& names) {
  constexpr Index kMostCorrelated = 8;
  const Index d = model.n_features();
  const bool log = file.scaling.kind == ScalingKind::log;

  const std::vector<std::string> columns = column_names(file, d);
  Matrix<double> deviations(model.n_components(), d);
  std::string correlations;
  for (Index j = 0; j < model.n_components(); ++j) {
    Matrix<double> matrix = covariance_matrix(model, j);
    for (Index c = 0; c < d; ++c)
      deviations(j, c) = std::sqrt(matrix(matrix.rows() > 1 ? c : 0, c));
    if (matrix.rows() > 1 && (j == 0 || model.covariance_of(j) != model.covariance_of(j - 1)) &&
        std::max(d, model.covariances.rows()) <= kMostCorrelated) {
      for (Index at = 0; at < d * d; ++at)
        matrix.data()[at] /= deviations(j, at / d) * deviations(j, at % d);
      const bool tied = model.covariances.rows() == 1 && model.n_components() > 1;
      correlations += format_matrix(tied ? "Correlations, shared" : "Correlations in " + names[j],
                                    columns, columns, matrix);
    }
    for (Index c = 0; c < d && file.scaling.kind != ScalingKind::none; ++c)
      deviations(j, c) *= file.scaling.scale[c];
  }
  const std::string title =
      fmt::format("Standard deviations{} ({} covariances)", log ? " of the logarithms" : "",
                  name(model.covariance_type));
  return format_matrix(log ? "Medians" : "Means", names, columns, file.scaling.undo(model.means)) +
         format_matrix(title, names, columns, deviations) + correlations;
}

}  // namespace covey::cli
