#include <algorithm>

#include "core/require.h"
#include "covey/tagger.h"
#include "io/text.h"

namespace covey {
namespace {

void check_names(const std::vector<std::string>& names, std::string_view what) {
  require<ParameterError>(!names.empty(), "the model has no {}s", what);
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  require<ParameterError>(!sorted.front().empty(), "the model has an empty {}", what);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail<ParameterError>("the model has the {} {} twice", what, io::excerpt(*twice));
  }
}

void check_emissions(const TaggerModel& model) {
  std::vector<std::pair<Label, Label>> pairs;
  std::vector<bool> emitted(model.symbols.size());
  for (const auto& [symbol, tag, count] : model.emissions) {
    require<ParameterError>(symbol >= 0 && symbol < std::ssize(model.symbols) && tag >= 0 &&
                                tag < std::ssize(model.tags),
                            "emission {} has symbol {} and tag {}, but there are {} and {}",
                            pairs.size(), symbol, tag, model.symbols.size(), model.tags.size());
    require<ParameterError>(count > 0, "emission {} has a count of {}", pairs.size(), count);
    pairs.emplace_back(symbol, tag);
    emitted[symbol] = true;
  }
  if (const auto silent = std::find(emitted.begin(), emitted.end(), false);
      silent != emitted.end()) {
    fail<ParameterError>("the symbol {} has no emission",
                         io::excerpt(model.symbols[silent - emitted.begin()]));
  }
  std::ranges::sort(pairs);
  if (const auto twice = std::ranges::adjacent_find(pairs); twice != pairs.end()) {
    fail<ParameterError>("the symbol {} has two emissions with the tag {}",
                         io::excerpt(model.symbols[twice->first]),
                         io::excerpt(model.tags[twice->second]));
  }
  require<ParameterError>(model.n_lexical >= 0 && model.n_lexical <= std::ssize(pairs),
                          "the model has {} lexical states, but {} emissions", model.n_lexical,
                          pairs.size());
}

}  // namespace

void validate(const TaggerModel& model) {
  require<ParameterError>(model.order == 1 || model.order == 2, "the order is {}; expected 1 or 2",
                          model.order);
  check_names(model.symbols, "symbol");
  check_names(model.tags, "tag");
  check_emissions(model);
  require<ParameterError>(!model.transitions.empty(), "the model has no transitions");
  for (std::size_t i = 0; i < model.transitions.size(); ++i) {
    const auto& [states, count] = model.transitions[i];
    for (const Label state : states) {
      require<ParameterError>(state >= TaggerModel::kBoundary && state < model.n_states(),
                              "transition {} has state {}, but there are {}", i, state,
                              model.n_states());
    }
    require<ParameterError>(count > 0, "transition {} has a count of {}", i, count);
  }
}

}  // namespace covey
