#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/executor.h"
#include "core/require.h"
#include "covey/tagger.h"

namespace covey {
namespace {

constexpr Index kLexicalCount = 10;

using Sequence = std::span<const TaggedCorpus::Token>;

/// Counts equal keys, in memory that follows the number of different ones.
template <class Key>
class Counter {
 public:
  void add(const Key& key) {
    counts_.emplace_back(key, 1);
    if (counts_.size() >= 2 * merged_ + (1 << 16)) merge();
  }

  /// In the order of the keys.
  std::vector<std::pair<Key, Index>> finish() && {
    merge();
    return std::move(counts_);
  }

 private:
  void merge() {
    const auto by_key = [](const auto& a, const auto& b) { return a.first < b.first; };
    std::sort(counts_.begin() + merged_, counts_.end(), by_key);
    std::inplace_merge(counts_.begin(), counts_.begin() + merged_, counts_.end(), by_key);
    merged_ = 0;
    for (const auto& entry : counts_) {
      if (merged_ > 0 && counts_[merged_ - 1].first == entry.first) {
        counts_[merged_ - 1].second += entry.second;
      } else {
        counts_[merged_++] = entry;
      }
    }
    counts_.resize(merged_);
  }

  std::vector<std::pair<Key, Index>> counts_;
  std::size_t merged_ = 0;
};

/// Some sequences, with their emissions counted. The most frequent symbols come first.
class Sample {
 public:
  Sample(const TaggedCorpus& corpus, std::vector<Sequence> sequences)
      : sequences_(std::move(sequences)) {
    std::vector<std::vector<TaggerModel::Emission>> by_symbol(corpus.symbols().size());
    std::vector<Index> totals(by_symbol.size());
    for (const Sequence sequence : sequences_) {
      for (const auto& [symbol, tag] : sequence) {
        auto& seen = by_symbol[symbol];
        const auto found = std::ranges::find(seen, tag, &TaggerModel::Emission::tag);
        places_.push_back(static_cast<Label>(found - seen.begin()));
        if (found == seen.end()) seen.push_back({symbol, tag, 0});
        ++seen[places_.back()].count;
        ++totals[symbol];
      }
    }
    std::vector<Label> order(by_symbol.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Label symbol) { return totals[symbol]; });
    first_emissions_.resize(order.size());
    for (const auto& seen : by_symbol) n_tags_.push_back(std::ssize(seen));
    base_.tags = corpus.tags().names();
    for (const Label symbol : order) {
      if (totals[symbol] == 0) break;
      first_emissions_[symbol] = static_cast<Label>(base_.emissions.size());
      for (const auto& emission : by_symbol[symbol]) {
        base_.emissions.push_back(
            {static_cast<Label>(base_.symbols.size()), emission.tag, emission.count});
        symbol_totals_.push_back(totals[symbol]);
      }
      base_.symbols.push_back(corpus.symbols().names()[symbol]);
    }
  }

  /// In proportion to the time that it takes to tag a sequence.
  Index decoding_work(Sequence sequence) const {
    Index work = 0;
    for (const auto& token : sequence) {
      const Index candidates = n_tags_[token.symbol];
      work += candidates * divide_up(candidates, 64);
    }
    return work;
  }

  Index n_lexical(Index lexical_count) const {
    const auto frequent = [&](Index total) { return lexical_count > 0 && total >= lexical_count; };
    return std::ranges::partition_point(symbol_totals_, frequent) - symbol_totals_.begin();
  }

  TaggerModel model(int order, Index lexical_count, const Executor& executor) const {
    constexpr Label kBoundary = TaggerModel::kBoundary;
    TaggerModel model = base_;
    model.order = order;
    model.n_lexical = n_lexical(lexical_count);
    Counter<std::array<Label, 3>> counter;
    auto place = places_.begin();
    for (const Sequence sequence : sequences_) {
      executor.poll();
      std::array states{kBoundary, kBoundary, kBoundary};
      const auto follow_with = [&](Label state) {
        states = {order == 2 ? states[1] : kBoundary, states[2], state};
        counter.add(states);
      };
      for (const auto& [symbol, tag] : sequence) {
        const Label emission = first_emissions_[symbol] + *place++;
        follow_with(emission < model.n_lexical ? static_cast<Label>(model.tags.size()) + emission
                                               : tag);
      }
      follow_with(kBoundary);
    }
    for (const auto& [states, count] : std::move(counter).finish()) {
      model.transitions.push_back({states, count});
    }
    return model;
  }

 private:
  std::vector<Sequence> sequences_;
  TaggerModel base_;
  std::vector<Label> first_emissions_;  // of each symbol of the corpus
  std::vector<Index> n_tags_;           // likewise
  std::vector<Label> places_;           // of each token's emission among its symbol's
  std::vector<Index> symbol_totals_;    // for each emission
};

/// Pieces of the sequences from all over the corpus, so that one long sequence can be split too.
std::vector<Sequence> trial_pieces(const TaggedCorpus& corpus) {
  constexpr std::size_t kLongest = 200;
  constexpr Index kMostTokens = 500'000;
  const Index stride = divide_up(corpus.n_tokens(), kMostTokens);
  std::vector<Sequence> pieces;
  for (Index i = 0, count = 0; i < corpus.size(); ++i) {
    for (Sequence rest = corpus.sequence(i); !rest.empty(); ++count) {
      const std::size_t size = std::min(kLongest, rest.size());
      if (count % stride == 0) pieces.push_back(rest.first(size));
      rest = rest.subspan(size);
    }
  }
  return pieces;
}

Index count_errors(const Tagger& tagger, const TaggedCorpus& corpus,
                   std::span<const Sequence> sequences, const Executor& executor) {
  Index errors = 0;
  std::vector<std::string_view> symbols;
  for (const Sequence sequence : sequences) {
    executor.poll();
    symbols.clear();
    for (const auto& token : sequence) symbols.emplace_back(corpus.symbols().names()[token.symbol]);
    const std::vector<Label> tags = tagger.tag(symbols).tags;
    for (std::size_t t = 0; t < tags.size(); ++t) errors += tags[t] != sequence[t].tag;
  }
  return errors;
}

/// Lexical states gain much on language, and lose on data that a plain HMM describes. They are
/// used unless cross-validation finds them worse by more than chance.
bool lexical_states_help(const TaggedCorpus& corpus, int order, const Executor& executor) {
  constexpr std::size_t kFolds = 8;
  constexpr Index kEnoughTokens = 10'000;
  constexpr Index kMostWork = 2'000'000;
  const std::vector<Sequence> pieces = trial_pieces(corpus);
  if (pieces.size() < kFolds) return false;
  std::array<Index, 2> errors{};  // without them, and with
  Index tested = 0;
  Index work = 0;
  for (std::size_t fold = 0; fold < kFolds && tested < kEnoughTokens && work < kMostWork; ++fold) {
    std::vector<Sequence> kept, held_out;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      (i % kFolds == fold ? held_out : kept).push_back(pieces[i]);
    }
    const Sample sample(corpus, std::move(kept));
    std::size_t affordable = 0;
    for (; affordable < held_out.size() && work < kMostWork; ++affordable) {
      work += sample.decoding_work(held_out[affordable]);
      tested += std::ssize(held_out[affordable]);
    }
    held_out.resize(affordable);
    executor.for_each(2, [&](Index with) {
      const Tagger tagger(sample.model(order, with * kLexicalCount, executor));
      errors[with] += count_errors(tagger, corpus, held_out, executor);
    });
  }
  return static_cast<double>(errors[1] - errors[0]) < std::sqrt(static_cast<double>(errors[0])) / 2;
}

}  // namespace

TaggerModel train_tagger(const TaggedCorpus& corpus, const TaggerOptions& options,
                         const Execution& execution) {
  require<ParameterError>(options.order == 1 || options.order == 2,
                          "the order is {}; expected 1 or 2", options.order);
  require<ParameterError>(options.lexical_count.value_or(0) >= 0,
                          "the lexical count is {}; expected 0 or more",
                          options.lexical_count.value_or(0));
  require<DataError>(corpus.size() > 0, "there are no tagged symbols to train on");
  const Executor executor(execution);
  std::vector<Sequence> sequences(corpus.size());
  for (Index i = 0; i < corpus.size(); ++i) sequences[i] = corpus.sequence(i);
  executor.report({"counting"});
  const Sample sample(corpus, std::move(sequences));
  Index lexical_count = options.lexical_count.value_or(kLexicalCount);
  if (!options.lexical_count && sample.n_lexical(lexical_count) > 0 &&
      !lexical_states_help(corpus, options.order, executor)) {
    lexical_count = 0;
  }
  return sample.model(options.order, lexical_count, executor);
}

}  // namespace covey
