#include "method.h"

#include <cmath>

#include "core/require.h"
#include "io/text.h"

namespace covey::cli {
namespace {

std::vector<MethodEntry>& registry() {
  static std::vector<MethodEntry> all;
  return all;
}

std::vector<KindEntry>& other_kinds() {
  static std::vector<KindEntry> all;
  return all;
}

void append_number(double value, std::string& text) {
  char digits[io::kLongestNumber];
  if (!std::isnan(value)) text.append(digits, io::write_shortest(value, digits) - digits);
}

}  // namespace

Output Method::sample(const ModelFile& model, const SampleRequest& /*request*/) {
  fail<ParameterError>(
      "a {} model is no distribution and cannot be sampled; fit a mixture or an hmm", model.kind);
}

RegisterMethod::RegisterMethod(MethodEntry entry) {
  const auto place = std::ranges::upper_bound(registry(), entry.rank, {}, &MethodEntry::rank);
  registry().insert(place, std::move(entry));
}

const std::vector<MethodEntry>& methods() { return registry(); }

RegisterKind::RegisterKind(KindEntry entry) { other_kinds().push_back(std::move(entry)); }

const KindEntry* own_commands_of(const ModelFile& model) {
  const auto found = std::ranges::find(other_kinds(), model.kind, &KindEntry::kind);
  return found == other_kinds().end() ? nullptr : &*found;
}

std::size_t method_for(const ModelFile& model) {
  if (const KindEntry* entry = own_commands_of(model)) {
    fail<ParameterError>("a {} model is used with `{}`", model.kind, entry->commands);
  }
  std::vector<std::string> known;
  for (std::size_t i = 0; i < methods().size(); ++i) {
    for (const std::string& kind : methods()[i].kinds) {
      if (kind == model.kind) return i;
      known.push_back(kind);
    }
  }
  fail<DataError>("the model's kind is {}; expected one of {}", io::excerpt(model.kind),
                  io::join(known));
}

OutputColumn label_column(std::string name, std::vector<Label> labels,
                          std::vector<std::string> label_names) {
  const auto shared = std::make_shared<const std::vector<Label>>(std::move(labels));
  return {std::move(name), [shared, names = std::move(label_names)](Index row, std::string& text) {
            const Label label = (*shared)[row];
            if (label >= 0) text += names.empty() ? std::to_string(label) : names[label];
          }};
}

OutputColumn number_column(std::string name, std::vector<double> values) {
  const auto shared = std::make_shared<const std::vector<double>>(std::move(values));
  return {std::move(name),
          [shared](Index row, std::string& text) { append_number((*shared)[row], text); }};
}

void append_columns(Output& output, const std::vector<std::string>& names, Matrix<double> values) {
  const auto shared = std::make_shared<const Matrix<double>>(std::move(values));
  for (Index j = 0; j < shared->cols(); ++j) {
    output.columns.push_back({names.at(j), [shared, j](Index row, std::string& text) {
                                append_number((*shared)(row, j), text);
                              }});
  }
}

std::vector<std::string> numbered(std::string_view prefix, Index count, Index first) {
  std::vector<std::string> names;
  for (Index i = first; i < first + count; ++i) names.push_back(fmt::format("{}{}", prefix, i));
  return names;
}

std::vector<std::string> column_names(const ModelFile& model, Index count) {
  return model.columns.empty() ? numbered("column", count, 1) : model.columns;
}

}  // namespace covey::cli
