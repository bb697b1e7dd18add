#include "covey/pinyin.h"

#include <algorithm>
#include <bitset>

#include "core/require.h"
#include "io/text.h"
#include "tagging/characters.h"
#include "tagging/prepared.h"

namespace covey {
namespace {

constexpr std::size_t kLongestSyllable = 16;

/// The first character, with its two dots if they are stored apart.
std::string_view first_key(std::string_view text) {
  constexpr std::string_view kDots = "\u0308";
  const std::size_t size = tagging::first_character(text).size();
  return text.substr(0, text.substr(size).starts_with(kDots) ? size + kDots.size() : size);
}

/// A character as it is looked up.
std::string key_of(std::string_view character) {
  std::string key = io::lower_case(character);
  return key == "ü" ? "v" : key;
}

bool is_separator(std::string_view character) {
  return io::trim(character).empty() || io::is_one_of(character, {"'", "’", "‘"});
}

/// Typed text that is searched as a whole, or copied as a whole.
struct Group {
  std::string_view typed;
  bool copied = false;
  std::string keys{};
};

/// Where the lattice has a syllable, or a group that is copied.
struct Piece {
  std::string_view text;
  Label symbol = Vocabulary::kAbsent;
  Index begin = 0;

  bool copied() const { return symbol == Vocabulary::kAbsent; }
  Index end() const { return begin + (copied() ? 1 : std::ssize(text)); }
};

}  // namespace

struct PinyinDecoder::Syllables {
  explicit Syllables(const TaggerModel& model) {
    for (char letter = 'a'; letter <= 'z'; ++letter) key_bytes.set(letter);
    for (Label symbol = 0; symbol < std::ssize(model.symbols); ++symbol) {
      std::string keys;
      for (std::string_view rest = model.symbols[symbol]; !rest.empty();) {
        keys += key_of(first_key(rest));
        rest.remove_prefix(first_key(rest).size());
      }
      if (keys.size() <= kLongestSyllable) add(keys, symbol);
    }
    // Keyboards accept both spellings.
    for (const auto& [one, other] : {std::pair{"lve", "lue"}, {"nve", "nue"}}) {
      if (find(one) != Vocabulary::kAbsent) add(other, find(one));
      if (find(other) != Vocabulary::kAbsent) add(one, find(other));
    }
  }

  void add(std::string_view keys, Label symbol) {
    for (std::size_t size = 1; size <= keys.size(); ++size) {
      prefixes.add(keys.substr(0, size));
      key_bytes.set(static_cast<unsigned char>(keys[size - 1]));
    }
    symbols.resize(prefixes.size(), Vocabulary::kAbsent);
    if (find(keys) == Vocabulary::kAbsent) symbols[prefixes.find(keys)] = symbol;
  }

  Label find(std::string_view keys) const {
    const Label prefix = prefixes.find(keys);
    return prefix == Vocabulary::kAbsent ? prefix : symbols[prefix];
  }

  std::vector<Group> groups_of(std::string_view typed) const {
    std::vector<Group> groups;
    bool separated = true;
    for (std::string_view character; !typed.empty(); typed.remove_prefix(character.size())) {
      character = first_key(typed);
      const bool is_letter = character.size() == 1 && character[0] >= 'a' && character[0] <= 'z';
      if (!is_letter && is_separator(character)) {
        separated = true;
        continue;
      }
      const std::string key = is_letter ? std::string(character) : key_of(character);
      const bool copied = !std::ranges::all_of(key, [&](unsigned char c) { return key_bytes[c]; });
      if (groups.empty() || groups.back().copied != copied || (separated && !copied)) {
        groups.push_back({character, copied});
      }
      groups.back().typed = {groups.back().typed.begin(), character.end()};
      if (!copied) groups.back().keys += key;
      separated = false;
    }
    return groups;
  }

  /// Appends the syllables that are part of some split of all the `keys`, which start at `offset`.
  /// Returns how many keys the longest split covers.
  std::size_t split(std::string_view keys, Index offset, std::vector<Piece>& pieces) const {
    const Index first = std::ssize(pieces);
    std::vector<bool> reached(keys.size() + 1), leads_on(keys.size() + 1);
    reached.front() = leads_on.back() = true;
    std::size_t covered = 0;
    for (std::size_t begin = 0; begin < keys.size(); ++begin) {
      for (std::size_t end = begin + 1; reached[begin] && end <= keys.size(); ++end) {
        const std::string_view syllable = keys.substr(begin, end - begin);
        const Label prefix = prefixes.find(syllable);
        if (prefix == Vocabulary::kAbsent) break;
        if (symbols[prefix] == Vocabulary::kAbsent) continue;
        pieces.push_back({syllable, symbols[prefix], offset + static_cast<Index>(begin)});
        reached[end] = true;
        covered = std::max(covered, end);
      }
    }
    for (Index i = std::ssize(pieces) - 1; i >= first; --i) {
      if (leads_on[pieces[i].end() - offset]) leads_on[pieces[i].begin - offset] = true;
    }
    const auto is_dead_end = [&](const Piece& piece) { return !leads_on[piece.end() - offset]; };
    pieces.erase(std::remove_if(pieces.begin() + first, pieces.end(), is_dead_end), pieces.end());
    return covered;
  }

  /// In the order of their beginnings, and then of their ends.
  std::vector<Piece> pieces_of(std::span<const Group> groups, std::string_view typed) const {
    const auto is_spelt = [&](const Group& group) {
      return group.copied || find(group.keys) != Vocabulary::kAbsent;
    };
    const auto both_keys = [](const Group& a, const Group& b) { return !a.copied && !b.copied; };
    const bool spelt_out = std::ranges::adjacent_find(groups, both_keys) != groups.end() &&
                           std::ranges::all_of(groups, is_spelt);
    std::vector<Piece> pieces;
    for (const Group& group : groups) {
      const Index offset = pieces.empty() ? 0 : pieces.back().end();
      if (group.copied) {
        pieces.push_back({group.typed, Vocabulary::kAbsent, offset});
      } else if (spelt_out) {
        pieces.push_back({group.keys, find(group.keys), offset});
      } else if (const auto covered = split(group.keys, offset, pieces);
                 covered < group.keys.size()) {
        const std::string_view keys = group.keys;
        fail<DataError>("unknown syllable at column {}: {}{}",
                        io::count_characters({typed.begin(), group.typed.begin()}) +
                            io::count_characters(keys.substr(0, covered)) + 1,
                        io::excerpt(keys.substr(covered)),
                        covered > 0 ? ", in " + io::excerpt(group.typed) : "");
      }
    }
    return pieces;
  }

  Vocabulary prefixes;
  std::vector<Label> symbols;  // of each prefix, if it is a whole syllable
  std::bitset<256> key_bytes;
};

PinyinDecoder::PinyinDecoder(const Tagger& tagger)
    : tagger_(tagger), syllables_(std::make_shared<const Syllables>(tagger.model())) {}

std::vector<PinyinCandidate> PinyinDecoder::convert(std::string_view keys, Index count,
                                                    const Execution& execution) const {
  require<ParameterError>(count > 0, "the number of candidates is {}; expected 1 or more", count);
  require<DataError>(io::is_utf8(keys), "the keys are not UTF-8");
  const std::vector<Group> groups = syllables_->groups_of(keys);
  // What is copied at either end takes no part in the search.
  std::span<const Group> inner = groups;
  std::string_view before, after;
  if (!inner.empty() && inner.front().copied) {
    before = inner.front().typed;
    inner = inner.subspan(1);
  }
  if (inner.empty()) return {{std::string(before), {}}};
  if (inner.back().copied) {
    after = inner.back().typed;
    inner = inner.first(inner.size() - 1);
  }

  const tagging::Prepared& prepared = *tagger_.prepared_;
  const std::array phrase_end{static_cast<Label>(prepared.model.n_states())};
  const std::array certain{0.0};
  const std::vector<Piece> pieces = syllables_->pieces_of(inner, keys);
  std::vector<LatticeArc> arcs;
  arcs.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    arcs.push_back(piece.copied()
                       ? LatticeArc{piece.begin, piece.end(), certain, phrase_end}
                       : prepared.lexicon.seen().arc(piece.symbol, piece.begin, piece.end()));
  }

  std::vector<PinyinCandidate> candidates;
  for (const auto& path : prepared.decoder.decode(arcs, arcs.back().end, count, execution)) {
    PinyinCandidate candidate{std::string(before), {}, path.log_probability};
    auto piece = pieces.begin();
    for (const LatticeStep& step : path.steps) {
      while (piece->begin != step.begin || piece->end() != step.end) ++piece;
      candidate.text += piece->copied() ? piece->text : prepared.model.tags[step.output];
      if (piece->copied()) continue;
      candidate.syllables.append(candidate.syllables.empty() ? "" : " ").append(piece->text);
    }
    candidate.text += after;
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

}  // namespace covey
