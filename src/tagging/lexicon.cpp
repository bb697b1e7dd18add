#include "tagging/lexicon.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace covey::tagging {
namespace {

/// A symbol seen less often has a guess added to its counts, with this weight.
constexpr double kTrustedCount = 10;
constexpr double kGuessWeight = 0.5;

std::vector<double> symbol_totals(const TaggerModel& model) {
  std::vector<double> totals(model.symbols.size());
  for (const auto& emission : model.emissions) {
    totals[emission.symbol] += static_cast<double>(emission.count);
  }
  return totals;
}

}  // namespace

Lexicon::Lexicon(const TaggerModel& model)
    : symbol_totals_(symbol_totals(model)),
      state_totals_(model.n_states()),
      n_tags_(std::ssize(model.tags)),
      guesser_(model, symbol_totals_) {
  for (const std::string& symbol : model.symbols) symbols_.add(symbol);
  const auto& emissions = model.emissions;
  const auto state_of = [&](Index i) {
    return i < model.n_lexical ? static_cast<Label>(n_tags_ + i) : emissions[i].tag;
  };
  std::vector<Index> order(emissions.size());
  std::iota(order.begin(), order.end(), 0);
  for (const Index i : order) state_totals_[state_of(i)] += static_cast<double>(emissions[i].count);
  for (double& total : state_totals_) total = std::max(total, 1.0);

  // The decoder is quickest when the likely candidates come first.
  std::ranges::stable_sort(
      order, {}, [&](Index i) { return std::pair{emissions[i].symbol, -emissions[i].count}; });
  for (const Index i : order) {
    if (emissions[i].symbol == std::ssize(seen_.starts)) seen_.end_list();
    seen_.add(state_of(i),
              std::log(static_cast<double>(emissions[i].count) / state_totals_[state_of(i)]));
  }
  seen_.end_list();
}

bool Lexicon::needs_guess(Label symbol) const {
  if (symbol == Vocabulary::kAbsent) return true;
  return symbol_totals_[symbol] < kTrustedCount &&
         std::ranges::max(seen_.arc(symbol, 0, 0).labels) < n_tags_;
}

void Lexicon::guess(std::string_view name, Label symbol, Candidates& guesses) const {
  std::vector<TagShare> counts = guesser_.guess(name);
  if (symbol != Vocabulary::kAbsent) {
    const double total = symbol_totals_[symbol];
    const double scale = total / (total + kGuessWeight);
    for (TagShare& count : counts) count.share *= kGuessWeight * scale;
    const LatticeArc seen = seen_.arc(symbol, 0, 0);
    for (std::size_t i = 0; i < seen.labels.size(); ++i) {
      const Label tag = seen.labels[i];
      const auto found = std::ranges::find(counts, tag, &TagShare::tag);
      (found == counts.end() ? counts.emplace_back(tag, 0) : *found).share +=
          scale * std::exp(seen.log_scores[i]) * state_totals_[tag];
    }
  }
  for (const auto& [tag, count] : counts) guesses.add(tag, std::log(count / state_totals_[tag]));
  guesses.end_list();
}

}  // namespace covey::tagging
