// Tables are kept as columns: a line for each row would take several times as long to read.
#include "covey/tagger_file.h"

#include "core/require.h"

namespace covey {
namespace {

constexpr Index kMaxCount = Index{1} << 53;
constexpr Index kMaxLabel = std::numeric_limits<Label>::max();
constexpr std::array<std::string_view, 3> kStateColumns = {"earlier", "from", "to"};

template <class Rows, class Cell>
Json column(const Rows& rows, const Cell& cell) {
  Json::Numbers numbers;
  numbers.reserve(rows.size());
  for (const auto& row : rows) numbers.push_back(static_cast<double>(std::invoke(cell, row)));
  return numbers;
}

std::vector<TaggerModel::Emission> read_emissions(const JsonField& table) {
  table.allow_only({"symbol", "tag", "count"});
  const std::vector<Index> counts = table["count"].integers(1, kMaxCount);
  const std::vector<Index> symbols = table["symbol"].integers(0, kMaxLabel, std::ssize(counts));
  const std::vector<Index> tags = table["tag"].integers(0, kMaxLabel, std::ssize(counts));
  std::vector<TaggerModel::Emission> emissions(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    emissions[i] = {static_cast<Label>(symbols[i]), static_cast<Label>(tags[i]), counts[i]};
  }
  return emissions;
}

std::vector<TaggerModel::Transition> read_transitions(const JsonField& table, int order) {
  if (order == 1) table.allow_only({"from", "to", "count"});
  table.allow_only({"earlier", "from", "to", "count"});
  std::vector<TaggerModel::Transition> transitions;
  for (const Index count : table["count"].integers(1, kMaxCount)) {
    transitions.push_back({{TaggerModel::kBoundary}, count});
  }
  for (int j = 2 - order; j < 3; ++j) {
    const std::vector<Index> states = table[kStateColumns[j]].integers(
        TaggerModel::kBoundary, kMaxLabel, std::ssize(transitions));
    for (std::size_t i = 0; i < states.size(); ++i) {
      transitions[i].states[j] = static_cast<Label>(states[i]);
    }
  }
  return transitions;
}

}  // namespace

ModelFile to_model_file(const TaggerModel& model) {
  validate(model);
  Json emissions, transitions;
  emissions.set("symbol", column(model.emissions, &TaggerModel::Emission::symbol));
  emissions.set("tag", column(model.emissions, &TaggerModel::Emission::tag));
  emissions.set("count", column(model.emissions, &TaggerModel::Emission::count));
  for (int j = 2 - model.order; j < 3; ++j) {
    transitions.set(kStateColumns[j],
                    column(model.transitions, [j](const auto& row) { return row.states[j]; }));
  }
  transitions.set("count", column(model.transitions, &TaggerModel::Transition::count));

  ModelFile file{.kind = "tagger"};
  file.fields.set("order", model.order).set("tags", model.tags).set("symbols", model.symbols);
  file.fields.set("emissions", std::move(emissions)).set("lexical_states", model.n_lexical);
  file.fields.set("transitions", std::move(transitions));
  return file;
}

TaggerModel tagger_model(const ModelFile& file) {
  const JsonField fields = file.read({"tagger"});
  fields.allow_only({"order", "tags", "symbols", "emissions", "lexical_states", "transitions"});
  file.check_columns(0);
  TaggerModel model;
  model.order = static_cast<int>(fields["order"].integer(1, 2));
  model.tags = fields["tags"].texts();
  model.symbols = fields["symbols"].texts();
  model.emissions = read_emissions(fields["emissions"]);
  if (const auto lexical = fields.find("lexical_states")) model.n_lexical = lexical->integer();
  model.transitions = read_transitions(fields["transitions"], model.order);
  try {
    validate(model);
  } catch (const ParameterError& error) {
    throw DataError(error.what());
  }
  return model;
}

}  // namespace covey
