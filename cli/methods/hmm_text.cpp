#include "hmm_text.h"

#include <fmt/core.h>

#include "emission_columns.h"
#include "emissions/overloaded.h"
#include "hmm_input.h"
#include "text.h"

namespace covey::cli {
namespace {

std::string describe_emission(const SavedHmm& saved, const ModelFile& file) {
  const std::vector<std::string> states = state_names(saved);
  const std::vector<std::string> columns = column_names(file, n_features(saved.model.emission));
  return match(
      saved.model.emission, [](const TabulatedEmission&) { return std::string(); },
      [&](const GaussianEmission& model) { return describe_gaussian(model, file, states); },
      [&](const PoissonEmission& model) {
        return format_matrix("Rates", states, columns, model.rates);
      },
      [&](const MultinomialEmission& model) {
        return format_matrix("Probabilities", states, columns, model.probabilities);
      },
      [&](const CategoricalEmission& model) {
        std::string text;
        for (std::size_t c = 0; c < columns.size(); ++c) {
          text += format_matrix(columns.size() > 1 ? "Emissions of " + columns[c] : "Emissions",
                                states, names_of(saved.symbols[c]), model.probabilities[c]);
        }
        return text;
      },
      [&](const GaussianMixtureEmission& model) {
        const std::vector<std::string> parts = numbered("part ", model.weights.cols());
        std::vector<std::string> components;
        for (const std::string& state : states) {
          for (const std::string& part : parts)
            components.push_back(fmt::format("{}, {}", state, part));
        }
        return format_matrix("Mixture weights", states, parts, model.weights) +
               describe_gaussian(model.components, file, components);
      });
}

}  // namespace

std::string describe_hmm(const ModelFile& file) {
  const SavedHmm saved = hmm_model(file);
  const MarkovChain& chain = saved.model.chain;
  const std::vector<std::string> states = state_names(saved);
  const std::vector<double> durations = expected_durations(chain.transitions);
  std::vector<std::string> titles = {"start", "mean stay"};
  if (!chain.end.empty()) titles.emplace_back("end");
  Matrix<double> table(chain.n_states(), std::ssize(titles));
  for (Index j = 0; j < table.rows(); ++j) {
    table(j, 0) = chain.start[j];
    table(j, 1) = durations[j];
    if (!chain.end.empty()) table(j, 2) = chain.end[j];
  }
  const std::string transitions =
      chain.n_states() <= kMostStatesShown
          ? format_matrix("Transitions, from each row to each column", states, states,
                          chain.transitions.dense())
          : "\n" + format_fact("Transitions", fmt::format("{} arcs", chain.transitions.n_arcs()));
  return format_matrix("States", states, titles, table) + transitions +
         describe_emission(saved, file);
}

}  // namespace covey::cli
