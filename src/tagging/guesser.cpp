#include "tagging/guesser.h"

#include <algorithm>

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
constexpr int kMostEndings = 3 + kSuffixLength;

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

/// Calls `use` with ever longer keys, while it returns true: nothing, the first kind of character,
/// the shape, and the shape with each suffix.
template <class Use>
void for_each_ending(std::string_view symbol, std::string_view lower, const Use& use) {
  std::string key = shape_of(symbol);
  if (!use("") || !use(std::string_view(key).substr(0, 1))) return;
  key += '\t';
  if (!use(key)) return;
  for (int length = 0; length < kSuffixLength && !lower.empty(); ++length) {
    const std::string_view character = last_character(lower);
    key += character;
    if (!use(key)) return;
    lower.remove_suffix(character.size());
  }
}

void keep_largest(std::vector<TagShare>& shares) {
  if (shares.size() <= kMostTags) return;
  std::ranges::stable_sort(shares, std::greater(), &TagShare::share);
  shares.resize(kMostTags);
}

}  // namespace

void Guesser::Tallies::add(std::string_view key, Label tag, double weight) {
  const Label place = keys_.add(key);
  counts_.resize(keys_.size());
  auto& [tags, total] = counts_[place];
  if (tags.empty() || tags.back().tag != tag) tags.push_back({tag, 0});
  tags.back().share += weight;
  total += weight;
}

void Guesser::Tallies::finish() {
  for (Counts& counts : counts_) keep_largest(counts.tags);
}

const Guesser::Counts* Guesser::Tallies::find(std::string_view key) const {
  const Label place = keys_.find(key);
  return place == Vocabulary::kAbsent ? nullptr : &counts_[place];
}

Guesser::Guesser(const TaggerModel& model) : n_tags_(std::ssize(model.tags)) {
  std::vector<double> totals(model.symbols.size());
  std::vector<std::vector<TaggerModel::Emission>> by_tag(n_tags_);
  for (const auto& emission : model.emissions) {
    totals[emission.symbol] += static_cast<double>(emission.count);
    by_tag[emission.tag].push_back(emission);
  }
  const double rare = std::max(kRareCount, std::ranges::min(totals));
  for (const auto& emissions : by_tag) {
    for (const auto& emission : emissions) {
      const std::string& symbol = model.symbols[emission.symbol];
      const std::string lower = io::lower_case(symbol);
      const double share = static_cast<double>(emission.count) / totals[emission.symbol];
      cases_.add(lower, emission.tag, share);
      if (totals[emission.symbol] > rare) continue;
      for_each_ending(symbol, lower, [&](std::string_view key) {
        endings_.add(key, emission.tag, share);
        return true;
      });
    }
  }
  endings_.finish();
  cases_.finish();
}

std::vector<TagShare> Guesser::guess(std::string_view symbol) const {
  // From general to particular, each with the weight that it leaves to those before it.
  std::array<std::pair<const Counts*, double>, kMostEndings + 1> evidence;
  int size = 0;
  const auto note = [&](const Counts* counts, double prior) {
    if (counts != nullptr) evidence[size++] = {counts, prior};
    return counts != nullptr;
  };
  const std::string lower = io::lower_case(symbol);
  for_each_ending(symbol, lower, [&](std::string_view key) {
    return note(endings_.find(key), size == 0 ? 0 : kEndingPrior);
  });
  note(cases_.find(lower), kCasePrior);

  std::vector<TagShare> shares;
  shares.reserve(std::min<std::size_t>(n_tags_, kMostTags));
  std::vector<Label> places(n_tags_, -1);
  for (double weight = 1; size-- > 0;) {
    const auto [counts, prior] = evidence[size];
    weight /= counts->total + prior;
    for (const auto& [tag, count] : counts->tags) {
      if (places[tag] < 0) {
        places[tag] = static_cast<Label>(shares.size());
        shares.push_back({tag, 0});
      }
      shares[places[tag]].share += weight * count;
    }
    weight *= prior;
  }
  const double least = kLeastShare * std::ranges::max(shares, {}, &TagShare::share).share;
  std::erase_if(shares, [&](const TagShare& share) { return share.share < least; });
  keep_largest(shares);
  return shares;
}

}  // namespace covey::tagging
