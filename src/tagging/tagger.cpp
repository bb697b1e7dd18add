#include <algorithm>

#include "core/executor.h"
#include "core/require.h"
#include "tagging/characters.h"
#include "tagging/kneser_ney.h"
#include "tagging/prepared.h"

namespace covey {

tagging::Prepared::Prepared(TaggerModel source)
    : model(std::move(source)),
      lexicon(model),
      decoder(transition_graph(model)),
      reads_characters(std::ranges::all_of(model.symbols, is_character)) {}

Tagger::Tagger(TaggerModel model) {
  validate(model);
  prepared_ = std::make_shared<const tagging::Prepared>(std::move(model));
}

const TaggerModel& Tagger::model() const { return prepared_->model; }

bool Tagger::reads_characters() const { return prepared_->reads_characters; }

bool Tagger::knows(std::string_view symbol) const {
  return prepared_->lexicon.find(symbol) != Vocabulary::kAbsent;
}

Tagging Tagger::tag(std::span<const std::string_view> symbols, const Execution& execution) const {
  return std::move(best_taggings(symbols, 1, execution).front());
}

std::vector<Tagging> Tagger::best_taggings(std::span<const std::string_view> symbols, Index count,
                                           const Execution& execution) const {
  const tagging::Lexicon& lexicon = prepared_->lexicon;
  const Index length = std::ssize(symbols);
  std::vector<LatticeArc> arcs(length);
  tagging::Candidates guesses;
  for (Index t = 0; t < length; ++t) {
    const Label symbol = lexicon.find(symbols[t]);
    if (symbol == Vocabulary::kAbsent) {
      lexicon.guess(symbols[t], guesses);
    } else {
      arcs[t] = lexicon.smoothed().arc(symbol, t, t + 1);
    }
  }
  for (Index t = 0, list = 0; t < length; ++t) {
    if (arcs[t].labels.empty()) arcs[t] = guesses.arc(list++, t, t + 1);
  }

  std::vector<Tagging> taggings;
  for (const LatticePath& path : prepared_->decoder.decode(arcs, length, count, execution)) {
    taggings.push_back({std::vector<Label>(length), path.log_probability});
    std::ranges::transform(path.steps, taggings.back().tags.begin(), &LatticeStep::output);
  }
  return taggings;
}

std::vector<std::vector<Tagging>> Tagger::tag_all(
    std::span<const std::vector<std::string_view>> sequences, Index count,
    const Execution& execution) const {
  constexpr Index kSequencesPerBlock = 32;
  require<ParameterError>(count > 0, "the number of taggings is {}; expected 1 or more", count);
  const Executor executor(execution);
  const Execution inner{1, [&](const Progress&) {
                          executor.poll();
                          return true;
                        }};
  std::vector<std::vector<Tagging>> taggings(sequences.size());
  executor.for_blocks(std::ssize(sequences), kSequencesPerBlock, [&](Range block) {
    for (Index i = block.begin; i < block.end; ++i) {
      taggings[i] = best_taggings(sequences[i], count, inner);
    }
  });
  return taggings;
}

}  // namespace covey
