#include "tagging/guesser.h"

#include <algorithm>
#include <numeric>

#include "io/text.h"
#include "tagging/characters.h"

namespace covey::tagging {
namespace {

// Accuracy on English development data is flat around these.
constexpr double kRareCount = 10;
constexpr std::size_t kShapeLength = 4;
constexpr int kSuffixLength = 5;
constexpr double kEndingPrior = 10;
constexpr double kCasePrior = 1;
constexpr double kLeastShare = 0.01;
constexpr std::size_t kMostTags = 64;

char kind_of(std::string_view character) {
  const char c = character[0];
  if ((c & 0x80) != 0) return io::lower_case(character) == character ? 'a' : 'A';
  if (c >= 'a' && c <= 'z') return 'a';
  if (c >= 'A' && c <= 'Z') return 'A';
  return io::is_digit(c) ? '0' : c;
}

/// The kinds of a symbol's characters, without repeats: "Aa" for "Paris", and "0.0" for "3.14".
std::string shape_of(std::string_view symbol) {
  std::string shape;
  while (!symbol.empty() && shape.size() < kShapeLength) {
    const std::string_view character = first_character(symbol);
    const char kind = kind_of(character);
    if (!shape.ends_with(kind)) shape += kind;
    symbol.remove_prefix(character.size());
  }
  return shape;
}

/// Calls `use` with ever longer keys, while it returns true: the first kind of character, the
/// shape, and the shape with each suffix.
template <class Use>
void for_each_ending(std::string_view symbol, std::string_view lower, const Use& use) {
  std::string key = shape_of(symbol);
  if (!use(std::string_view(key).substr(0, 1)) || !use(key += '\t')) return;
  for (int length = 0; length < kSuffixLength && !lower.empty(); ++length) {
    const std::string_view character = last_character(lower);
    if (!use(key += character)) return;
    lower.remove_suffix(character.size());
  }
}

}  // namespace

void add_share(std::vector<TagShare>& shares, Label tag, double share) {
  const auto found = std::ranges::find(shares, tag, &TagShare::tag);
  if (found == shares.end()) return shares.push_back({tag, share});
  found->share += share;
}

void Guesser::Tallies::add(std::string_view key, Label tag, double weight) {
  const Label place = keys_.add(key);
  counts_.resize(keys_.size());
  add_share(counts_[place], tag, weight);
}

bool Guesser::Tallies::blend(std::string_view key, double prior,
                             std::vector<double>& shares) const {
  const Label place = keys_.find(key);
  if (place == Vocabulary::kAbsent) return false;
  double total = prior;
  for (const TagShare& count : counts_[place]) total += count.share;
  for (double& share : shares) share *= prior / total;
  for (const TagShare& count : counts_[place]) shares[count.tag] += count.share / total;
  return true;
}

Guesser::Guesser(const TaggerModel& model) : prior_(model.tags.size()) {
  std::vector<double> totals(model.symbols.size());
  for (const auto& [symbol, tag, count] : model.emissions)
    totals[symbol] += static_cast<double>(count);
  const double rare = std::max(kRareCount, std::ranges::min(totals));
  for (const auto& [symbol, tag, count] : model.emissions) {
    const std::string lower = io::lower_case(model.symbols[symbol]);
    const double share = static_cast<double>(count) / totals[symbol];
    cases_.add(lower, tag, share);
    if (totals[symbol] > rare) continue;
    prior_[tag] += share;
    for_each_ending(model.symbols[symbol], lower, [&](std::string_view key) {
      endings_.add(key, tag, share);
      return true;
    });
  }
  const double total = std::reduce(prior_.begin(), prior_.end());
  for (double& share : prior_) share /= total;
}

std::vector<TagShare> Guesser::guess(std::string_view symbol) const {
  const std::string lower = io::lower_case(symbol);
  std::vector<double> shares = prior_;
  for_each_ending(symbol, lower,
                  [&](std::string_view key) { return endings_.blend(key, kEndingPrior, shares); });
  cases_.blend(lower, kCasePrior, shares);
  const double least = kLeastShare * std::ranges::max(shares);
  std::vector<TagShare> likely;
  likely.reserve(std::min(shares.size(), kMostTags));
  for (Label tag = 0; tag < std::ssize(shares); ++tag) {
    if (shares[tag] >= least) likely.push_back({tag, shares[tag]});
  }
  if (likely.size() > kMostTags) {
    std::ranges::stable_sort(likely, std::greater(), &TagShare::share);
    likely.resize(kMostTags);
  }
  return likely;
}

}  // namespace covey::tagging
