#include "covey/hmm_file.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/require.h"
#include "emissions/overloaded.h"
#include "io/models/emission_fields.h"

namespace covey {
namespace {

/// In the order of `HmmEmission`.
constexpr std::array<std::string_view, 6> kFamilies = {
    "categorical", "gaussian", "gaussian_mixture", "poisson", "multinomial", "table"};
constexpr std::array<std::string_view, 2> kUnknownRules = {"error", "missing"};
/// From here, a chain that is mostly zeros is written as a list of arcs.
constexpr Index kListedStates = 32;

Json write_transitions(const Transitions& transitions) {
  const Index k = transitions.n_states();
  if (k < kListedStates || 4 * transitions.n_arcs() > k * k) return transitions.dense();
  Json::Numbers sources;
  for (Index i = 0; i < k; ++i)
    sources.resize(transitions.first_arc(i + 1), static_cast<double>(i));
  const auto numbers = [](auto values) { return Json::Numbers(values.begin(), values.end()); };
  Json arcs;
  arcs.set("from", std::move(sources)).set("to", numbers(transitions.targets()));
  return arcs.set("probability", numbers(transitions.probabilities()));
}

Transitions read_transitions(const JsonField& field, Index k) {
  if (!std::holds_alternative<Json::Object>(field.json().value())) return field.matrix(k, k);
  field.allow_only({"from", "to", "probability"});
  const std::vector<double> listed = field["probability"].numbers();
  const std::vector<Index> from = field["from"].integers(0, k - 1, std::ssize(listed));
  const std::vector<Index> to = field["to"].integers(0, k - 1, std::ssize(listed));
  std::vector<Index> order(listed.size());
  std::iota(order.begin(), order.end(), 0);
  const auto ends = [&](Index arc) { return std::pair(from[arc], to[arc]); };
  std::ranges::sort(order, {}, ends);
  if (const auto twice = std::ranges::adjacent_find(order, {}, ends); twice != order.end()) {
    field.reject(fmt::format("lists the arc from {} to {} twice", from[*twice], to[*twice]));
  }
  std::vector<double> probabilities;
  std::vector<Label> targets;
  std::vector<std::int64_t> firsts(k + 1);
  for (const Index arc : order) {
    probabilities.push_back(listed[arc]);
    targets.push_back(static_cast<Label>(to[arc]));
    ++firsts[from[arc] + 1];
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  return Transitions(CsrView<double>{probabilities, targets, firsts, k});
}

Json write_emission(const SavedHmm& saved) {
  Json object;
  object.set("family", family_name(saved.model.emission));
  match(
      saved.model.emission,
      [&](const CategoricalEmission& model) {
        const Json::Array lists = write_symbols(saved.symbols);
        const Json::Array tables(model.probabilities.begin(), model.probabilities.end());
        // One column, the usual case, is written without the list around it.
        const auto by_column = [&](const Json::Array& all) {
          return all.size() == 1 ? all[0] : Json(all);
        };
        if (tables.size() > 1) object.set("n_columns", tables.size());
        if (!lists.empty()) object.set("symbols", by_column(lists));
        if (saved.unknown_is_missing) object.set("unknown_symbols", kUnknownRules[1]);
        object.set("probabilities", by_column(tables));
      },
      [&](const GaussianEmission& model) { write_gaussian(model, object); },
      [&](const GaussianMixtureEmission& model) {
        write_gaussian(model.components, object.set("weights", model.weights));
      },
      [&](const PoissonEmission& model) { object.set("rates", model.rates); },
      [&](const MultinomialEmission& model) {
        if (model.n_trials > 0) object.set("n_trials", model.n_trials);
        object.set("probabilities", model.probabilities);
      },
      [](const TabulatedEmission&) {});
  return object;
}

std::vector<std::string> read_state_names(const JsonField& field, Index count) {
  field.texts(count);
  return std::get<std::vector<std::string>>(read_symbols(field, count));
}

CategoricalEmission read_categorical(const JsonField& field, Index k, SavedHmm& saved) {
  field.allow_only({"family", "n_columns", "symbols", "unknown_symbols", "probabilities"});
  const auto given = field.find("n_columns");
  const Index n_columns = given ? given->integer(1) : 1;
  const auto by_column = [&](const JsonField& all) {
    return n_columns == 1 ? std::vector{all} : all.items(n_columns);
  };
  CategoricalEmission model;
  for (const JsonField& table : by_column(field["probabilities"])) {
    model.probabilities.push_back(table.matrix(k));
  }
  const auto listed = field.find("symbols");
  saved.symbols = read_symbols(listed ? by_column(*listed) : std::vector<JsonField>(), model);
  const auto rule = field.find("unknown_symbols");
  saved.unknown_is_missing = rule && rule->choice(kUnknownRules) == 1;
  return model;
}

HmmEmission read_emission(const JsonField& field, Index k, SavedHmm& saved) {
  const std::string_view family = kFamilies.at(field["family"].choice(kFamilies));
  if (family == "categorical") return read_categorical(field, k, saved);
  if (family == "gaussian") {
    field.allow_only({"family", "covariance_type", "means", "covariances"});
    return read_gaussian(field);
  }
  if (family == "gaussian_mixture") {
    field.allow_only({"family", "weights", "covariance_type", "means", "covariances"});
    return GaussianMixtureEmission{field["weights"].matrix(k),
                                   read_gaussian(field, /*grouped=*/true)};
  }
  if (family == "poisson") {
    field.allow_only({"family", "rates"});
    return PoissonEmission{field["rates"].matrix(k)};
  }
  if (family == "multinomial") {
    field.allow_only({"family", "n_trials", "probabilities"});
    const auto trials = field.find("n_trials");
    return MultinomialEmission{field["probabilities"].matrix(k),
                               trials ? trials->integer(0, Index{1} << 53) : 0};
  }
  field.allow_only({"family"});
  return TabulatedEmission{k};
}

}  // namespace

std::string_view family_name(const HmmEmission& emission) { return kFamilies.at(emission.index()); }

ModelFile to_model_file(const SavedHmm& saved) {
  validate(saved.model);
  const MarkovChain& chain = saved.model.chain;
  ModelFile file{.kind = "hmm"};
  if (!saved.sequence_column.empty()) file.fields.set("sequence_column", saved.sequence_column);
  if (!saved.states.empty()) file.fields.set("states", saved.states);
  file.fields.set("start", chain.start).set("transitions", write_transitions(chain.transitions));
  if (!chain.end.empty()) file.fields.set("end", chain.end);
  file.fields.set("emission", write_emission(saved));
  // Names that do not suit the model would give a file that cannot be read.
  if (!saved.states.empty() || !saved.symbols.empty()) hmm_model(file);
  return file;
}

SavedHmm hmm_model(const ModelFile& file) {
  const JsonField fields = file.read({"hmm"});
  fields.allow_only({"sequence_column", "states", "start", "transitions", "end", "emission"});
  SavedHmm saved;
  auto& [chain, emission] = saved.model;
  chain.start = fields["start"].numbers();
  const Index k = chain.n_states();
  if (k == 0) fields["start"].reject("is empty; expected a probability for each state");
  chain.transitions = read_transitions(fields["transitions"], k);
  if (const auto end = fields.find("end")) chain.end = end->numbers(k);
  if (const auto names = fields.find("states")) saved.states = read_state_names(*names, k);
  if (const auto column = fields.find("sequence_column")) saved.sequence_column = column->text();
  emission = read_emission(fields["emission"], k, saved);
  validate_as_data(saved.model);
  file.check_columns(n_features(emission));
  require<DataError>(file.scaling.kind == ScalingKind::none ||
                         std::holds_alternative<GaussianEmission>(emission) ||
                         std::holds_alternative<GaussianMixtureEmission>(emission),
                     "a {} HMM cannot have a scaling", family_name(emission));
  return saved;
}

}  // namespace covey
