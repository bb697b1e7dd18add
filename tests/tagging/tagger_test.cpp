#include <algorithm>
#include <cmath>
#include <map>

#include "covey/tagger_file.h"
#include "support/testing.h"
#include "tagging/kneser_ney.h"

namespace covey::testing {
namespace {

using Texts = std::vector<std::string_view>;

/// Symbols that are frequent and rare, with tags that follow them in part.
TaggedCorpus random_corpus(Index n_sequences, Random& random) {
  TaggedCorpus corpus;
  for (Index i = 0; i < n_sequences; ++i) {
    std::vector<std::string> symbols, tags;
    for (Index t = random.below(8); t >= 0; --t) {
      const Index symbol = random.below(1 + random.below(60));
      symbols.push_back("s" + std::to_string(symbol));
      tags.push_back("t" + std::to_string((symbol + random.below(2)) % 7));
    }
    corpus.add(Texts(symbols.begin(), symbols.end()), Texts(tags.begin(), tags.end()));
  }
  return corpus;
}

TEST(KneserNey, EveryContextHasADistributionWithoutZeros) {
  Random random(0);
  for (const Index size : {1, 3, 20, 150}) {
    for (const TaggerOptions& options : {TaggerOptions{1, 0}, {1, 4}, {2, 0}, {2, 1}, {2, 10}}) {
      const StateGraph graph =
          tagging::transition_graph(train_tagger(random_corpus(size, random), options));
      std::map<std::pair<Label, Label>, double> listed;
      for (const auto& transition : graph.transitions) {
        listed[{transition.from, transition.label}] = transition.log_probability;
      }
      ASSERT_EQ(listed.size(), graph.transitions.size());
      for (Label context = 0; context < std::ssize(graph.states); ++context) {
        double total = 0;
        double score = 0;
        for (Label label = 0; label < graph.n_labels; ++label) {
          score = 0;
          Label at = context;
          for (; !listed.contains({at, label}); at = graph.states.at(at).backoff) {
            score += graph.states.at(at).log_backoff;
          }
          score += listed[{at, label}];
          ASSERT_TRUE(std::isfinite(score));
          total += std::exp(score);
        }
        ASSERT_NEAR(total, 1, 1e-12);
        ASSERT_NEAR(graph.states[context].log_end, score, 1e-12);  // the last label is the end
      }
    }
  }
}

TEST(Tagger, ThreadsChangeNoBit) {
  Random random(1);
  const TaggedCorpus corpus = random_corpus(400, random);
  const TaggerModel model = train_tagger(corpus, {}, {1});
  const Tagger tagger(model);
  std::vector<Texts> sequences(200);
  for (Texts& sequence : sequences) {
    for (Index t = random.below(6); t > 0; --t) {
      sequence.emplace_back(model.symbols[random.below(std::ssize(model.symbols))]);
    }
    sequence.emplace_back("unseen");
  }
  for (const int n_threads : {1, 2, 5}) {
    EXPECT_EQ(format_model(to_model_file(train_tagger(corpus, {}, {n_threads}))),
              format_model(to_model_file(model)));
    const auto all = tagger.tag_all(sequences, 3, {n_threads});
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      const Tagging alone = tagger.tag(sequences[i]);
      EXPECT_EQ(all[i][0].tags, alone.tags);
      EXPECT_EQ(all[i][0].log_probability, alone.log_probability);
    }
  }
}

TEST(Tagger, CountsSurviveBeingMergedInBatches) {
  Random random(2);
  const TaggedCorpus corpus = random_corpus(40'000, random);
  std::map<std::array<Label, 3>, Index> expected, found;
  for (Index i = 0; i < corpus.size(); ++i) {
    std::vector<Label> padded{-1, -1};
    for (const auto& token : corpus.sequence(i)) padded.push_back(token.tag);
    padded.push_back(-1);
    for (std::size_t t = 2; t < padded.size(); ++t) {
      ++expected[{padded[t - 2], padded[t - 1], padded[t]}];
    }
  }
  for (const auto& [states, count] : train_tagger(corpus, {2, 0}).transitions)
    found[states] = count;
  EXPECT_EQ(found, expected);
}

TEST(Tagger, TheOrderOfAModelsRowsIsFree) {
  Random random(3);
  TaggerModel model = train_tagger(random_corpus(100, random), {2, 0});
  const Texts symbols{"s1", "s30", "s2", "s0", "s59"};
  const Tagging before = Tagger(model).tag(symbols);
  std::ranges::reverse(model.emissions);
  std::ranges::reverse(model.transitions);
  const Tagging after = Tagger(model).tag(symbols);
  EXPECT_EQ(after.tags, before.tags);
  EXPECT_NEAR(after.log_probability, before.log_probability, 1e-12);
}

TEST(TaggedCorpus, ARefusedSequenceLeavesNothingBehind) {
  TaggedCorpus corpus;
  EXPECT_TRUE(fails_with<DataError>("tag 1 is not UTF-8",
                                    [&] { corpus.add(Texts{"a", "b"}, Texts{"x", "\xFF"}); }));
  EXPECT_EQ(corpus.n_tokens() + corpus.size() + corpus.symbols().size(), 0);
}

TEST(Tagger, ALongCallCanBeInterrupted) {
  Random random(4);
  const Tagger tagger(train_tagger(random_corpus(100, random)));
  const std::vector<Texts> sequences(1000, Texts(1000, "unseen"));
  const Execution stop{2, [](const Progress&) { return false; }};
  EXPECT_THROW(tagger.tag_all(sequences, 1, stop), Interrupted);
  EXPECT_EQ(tagger.tag(sequences[0]).tags.size(), 1000);
}

}  // namespace
}  // namespace covey::testing
