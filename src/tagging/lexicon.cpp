#include "tagging/lexicon.h"

#include <algorithm>
#include <cmath>

namespace covey::tagging {
namespace {

/// A symbol seen less often has a guess added to its counts, with this weight.
constexpr double kTrustedCount = 10;
constexpr double kGuessWeight = 0.5;

/// Shares a symbol's total between its own counts and a guess.
std::vector<TagShare> blend(std::span<const TagShare> counts, double total,
                            std::vector<TagShare> guess) {
  const double scale = total / (total + kGuessWeight);
  for (TagShare& guessed : guess) guessed.share *= kGuessWeight * scale;
  for (const TagShare& count : counts) {
    const auto found = std::ranges::find(guess, count.tag, &TagShare::tag);
    (found == guess.end() ? guess.emplace_back(TagShare{count.tag}) : *found).share +=
        scale * count.share;
  }
  return guess;
}

}  // namespace

Lexicon::Lexicon(const TaggerModel& model) : state_totals_(model.n_states()), guesser_(model) {
  const auto n_tags = static_cast<Label>(model.tags.size());
  std::vector<std::vector<TagShare>> counts(model.symbols.size());  // by state
  for (Label i = 0; i < std::ssize(model.emissions); ++i) {
    const auto& [symbol, tag, count] = model.emissions[i];
    const Label state = i < model.n_lexical ? n_tags + i : tag;
    counts[symbol].push_back({state, static_cast<double>(count)});
    state_totals_[state] += static_cast<double>(count);
  }
  for (double& total : state_totals_) total = std::max(total, 1.0);

  for (const std::string& name : model.symbols) {
    std::vector<TagShare>& own = counts[symbols_.add(name)];
    // The decoder is quickest when the likely candidates come first.
    std::ranges::sort(own, {}, [](const TagShare& c) { return std::pair{-c.share, c.tag}; });
    add_list(own, seen_);
    double total = 0;
    for (const TagShare& count : own) total += count.share;
    const bool is_lexical = std::ranges::max(own, {}, &TagShare::tag).tag >= n_tags;
    if (total < kTrustedCount && !is_lexical) own = blend(own, total, guesser_.guess(name));
    add_list(own, smoothed_);
  }
}

void Lexicon::guess(std::string_view symbol, Candidates& lists) const {
  add_list(guesser_.guess(symbol), lists);
}

void Lexicon::add_list(std::span<const TagShare> counts, Candidates& lists) const {
  for (const auto& [state, count] : counts) {
    lists.states.push_back(state);
    lists.log_scores.push_back(std::log(count / state_totals_[state]));
  }
  lists.starts.push_back(std::ssize(lists.states));
}

}  // namespace covey::tagging
