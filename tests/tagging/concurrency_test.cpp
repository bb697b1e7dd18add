#include "covey/tagger.h"
#include "support/concurrent.h"

namespace covey {
namespace {

TEST(Concurrency, Tagger) {
  const std::vector<std::string_view> words = {"the", "dog", "walks", "Anne", "slowly", "unseen"};
  const std::vector<std::string_view> tags = {"D", "N", "V", "N", "A"};
  TaggedCorpus corpus;
  for (Index length = 2; length <= 5; ++length) {
    corpus.add(std::span(words).first(length), std::span(tags).first(length));
  }
  const Tagger tagger(train_tagger(corpus));
  Random random(1);
  std::vector<std::vector<std::string_view>> sentences(600);
  for (auto& sentence : sentences) {
    while (sentence.size() < 12) sentence.push_back(words[random.below(std::ssize(words))]);
  }
  testing::expect_as_alone("tag", [&](auto& run) {
    testing::Numbers scores;
    for (const auto& best : tagger.tag_all(sentences, 2, run)) {
      scores.push_back(best.back().log_probability);
    }
    return scores;
  });
}

}  // namespace
}  // namespace covey
