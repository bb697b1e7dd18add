#include "io/models/emission_fields.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace covey {
namespace {

Json write_covariances(const GaussianEmission& model) {
  const Matrix<double>& rows = model.covariances;
  const Index d = model.n_features();
  if (model.covariance_type == CovarianceType::diag) return rows;
  if (model.covariance_type == CovarianceType::spherical)
    return Json::Numbers(rows.row(0), rows.row(rows.rows()));
  Json::Array matrices;
  for (Index g = 0; g < rows.rows(); ++g) matrices.emplace_back(MatrixView(rows.row(g), d, d));
  if (model.covariance_type == CovarianceType::tied && rows.rows() == 1) return matrices[0];
  return matrices;
}

Matrix<double> read_covariances(const JsonField& field, CovarianceType type, Index k, Index d) {
  if (type == CovarianceType::diag) return field.matrix(k, d);
  if (type == CovarianceType::spherical) return {k, 1, field.numbers(k)};
  const bool tied = type == CovarianceType::tied;
  std::vector<JsonField> matrices = field.items(tied ? JsonField::kAny : k);
  if (tied &&
      (matrices.empty() || std::holds_alternative<Json::Numbers>(matrices[0].json().value())))
    matrices = {field};
  std::vector<double> values;
  for (const JsonField& item : matrices) {
    const Matrix<double> matrix = item.matrix(d, d);
    values.insert(values.end(), matrix.row(0), matrix.row(d));
  }
  return {std::ssize(matrices), d * d, std::move(values)};
}

}  // namespace

void write_gaussian(const GaussianEmission& model, Json& object) {
  object.set("covariance_type", name(model.covariance_type)).set("means", model.means);
  object.set("covariances", write_covariances(model));
}

GaussianEmission read_gaussian(const JsonField& object, bool grouped) {
  using enum CovarianceType;
  const std::array names = {name(full), name(tied), name(diag), name(spherical)};
  const auto type = static_cast<CovarianceType>(object["covariance_type"].choice(names));
  Matrix<double> means = object["means"].matrix();
  Matrix<double> covariances =
      read_covariances(object["covariances"], type, means.rows(), means.cols());
  if (type == tied && !grouped && covariances.rows() != 1) {
    object["covariances"].reject("holds several matrices; expected one for type 'tied'");
  }
  return {type, std::move(means), std::move(covariances)};
}

Json::Array write_symbols(const std::vector<ColumnSymbols>& symbols) {
  Json::Array lists;
  for (const ColumnSymbols& column : symbols) {
    lists.push_back(std::visit([](const auto& values) { return Json(values); }, column));
  }
  return lists;
}

ColumnSymbols read_symbols(const JsonField& field, Index count) {
  const bool numeric = std::holds_alternative<Json::Numbers>(field.json().value());
  ColumnSymbols symbols =
      numeric ? ColumnSymbols(field.numbers(count)) : ColumnSymbols(field.texts(count));
  const auto has_repeat = [](auto sorted) {
    std::ranges::sort(sorted);
    return std::ranges::adjacent_find(sorted) != sorted.end();
  };
  if (std::visit(has_repeat, symbols)) field.reject("lists a symbol twice");
  return symbols;
}

std::vector<ColumnSymbols> read_symbols(std::span<const JsonField> lists,
                                        const CategoricalEmission& model) {
  std::vector<ColumnSymbols> symbols;
  for (Index c = 0; c < model.n_features(); ++c) {
    std::vector<double> codes(model.probabilities[c].cols());
    std::iota(codes.begin(), codes.end(), 0);
    symbols.push_back(lists.empty() ? codes : read_symbols(lists[c], std::ssize(codes)));
  }
  return symbols;
}

}  // namespace covey
