#include <algorithm>
#include <map>

#include "core/require.h"
#include "covey/tag_spans.h"
#include "covey/tagger.h"

namespace covey {
namespace {

std::vector<TagSpan> spans_of(std::span<const Label> tags, const Vocabulary& names) {
  std::vector<std::string_view> texts;
  texts.reserve(tags.size());
  for (const Label tag : tags) texts.emplace_back(names.names()[tag]);
  return find_spans(texts);
}

void count_spans(const std::vector<TagSpan>& expected, const std::vector<TagSpan>& found,
                 SpanScores& scores) {
  const Index right = std::ranges::count_if(
      found, [&](const TagSpan& span) { return std::ranges::binary_search(expected, span); });
  scores.precision = {scores.precision.right + right, scores.precision.total + std::ssize(found)};
  scores.recall = {scores.recall.right + right, scores.recall.total + std::ssize(expected)};
}

void count(Tally& tally, bool right) {
  tally.right += right;
  ++tally.total;
}

}  // namespace

double SpanScores::f1() const {
  return Tally{precision.right + recall.right, precision.total + recall.total}.share();
}

TaggerEvaluation evaluate(const Tagger& tagger, const TaggedCorpus& corpus,
                          const Execution& execution) {
  require<DataError>(corpus.size() > 0, "there are no tagged symbols to compare with");
  std::vector<std::vector<std::string_view>> sequences(corpus.size());
  for (Index i = 0; i < corpus.size(); ++i) {
    for (const auto& token : corpus.sequence(i)) {
      sequences[i].emplace_back(corpus.symbols().names()[token.symbol]);
    }
  }
  const auto taggings = tagger.tag_all(sequences, 1, execution);

  Vocabulary tags;  // the model's, then those that only the corpus has
  for (const std::string& tag : tagger.model().tags) tags.add(tag);
  std::vector<Label> corpus_tags;
  for (const std::string& tag : corpus.tags().names()) corpus_tags.push_back(tags.add(tag));

  TaggerEvaluation result;
  if (marks_spans(tags.names())) result.spans.emplace();
  std::map<std::pair<Label, Label>, Index> confusions;
  for (Index i = 0; i < corpus.size(); ++i) {
    const std::vector<Label>& found = taggings[i].front().tags;
    std::vector<Label> expected;
    for (const auto& token : corpus.sequence(i)) expected.push_back(corpus_tags[token.tag]);
    for (std::size_t t = 0; t < found.size(); ++t) {
      const bool right = found[t] == expected[t];
      count(result.tokens, right);
      if (!tagger.knows(sequences[i][t])) count(result.unseen, right);
      if (!right) ++confusions[{expected[t], found[t]}];
    }
    count(result.sequences, found == expected);
    if (result.spans) count_spans(spans_of(expected, tags), spans_of(found, tags), *result.spans);
  }
  for (const auto& [pair, times] : confusions) {
    result.confusions.push_back({tags.names()[pair.first], tags.names()[pair.second], times});
  }
  std::ranges::stable_sort(result.confusions, std::greater(), &TagConfusion::count);
  return result;
}

}  // namespace covey
