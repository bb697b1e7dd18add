#include <limits>

#include "core/require.h"
#include "covey/tagged_corpus.h"
#include "io/text.h"

namespace covey {

Label Vocabulary::add(std::string_view name) {
  if (const Label known = find(name); known != kAbsent) return known;
  const auto number = static_cast<Label>(names_.size());
  numbers_.emplace(names_.emplace_back(name), number);
  return number;
}

Label Vocabulary::find(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? kAbsent : found->second;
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
