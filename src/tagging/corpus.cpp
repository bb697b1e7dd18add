#include <limits>
#include <utility>

#include "core/require.h"
#include "covey/tagged_corpus.h"
#include "io/text.h"

namespace covey {
namespace {

std::uint32_t hash_of(std::string_view name) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
}

}  // namespace

std::size_t Vocabulary::place_of(std::string_view name, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot& slot = slots_[place];
    if (slot.number == kAbsent || (slot.hash == hash && names_[slot.number] == name)) return place;
  }
}

Label Vocabulary::add(std::string_view name) {
  if (slots_.size() < 2 * (names_.size() + 1)) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number != kAbsent) slots_[place_of(names_[slot.number], slot.hash)] = slot;
    }
  }
  const std::uint32_t hash = hash_of(name);
  Slot& slot = slots_[place_of(name, hash)];
  if (slot.number == kAbsent) {
    names_.emplace_back(name);
    slot = {hash, static_cast<Label>(size()) - 1};
  }
  return slot.number;
}

Label Vocabulary::find(std::string_view name) const {
  return slots_[place_of(name, hash_of(name))].number;
}

void TaggedCorpus::add(std::span<const std::string_view> symbols,
                       std::span<const std::string_view> tags) {
  require<DataError>(symbols.size() == tags.size(), "there are {} symbols and {} tags",
                     symbols.size(), tags.size());
  require<DataError>(n_tokens() + std::ssize(symbols) < std::numeric_limits<Label>::max(),
                     "a corpus must have fewer than 2^31 tokens");
  for (const auto& [what, names] : {std::pair{"symbol", symbols}, {"tag", tags}}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      require<DataError>(!names[i].empty(), "{} {} is empty", what, i);
      require<DataError>(io::is_utf8(names[i]), "{} {} is not UTF-8", what, i);
    }
  }
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    tokens_.push_back({symbols_.add(symbols[i]), tags_.add(tags[i])});
  }
  if (!symbols.empty()) starts_.push_back(n_tokens());
}

}  // namespace covey
