#include "covey/speech.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "covey/speech_file.h"
#include "support/testing.h"

namespace covey {
namespace {

using std::numbers::pi;
using testing::fails_with;

constexpr int kRate = 8000;

/// Appends a tone that glides between two frequencies, in faint noise. Frequency 0 is a pause.
void glide(Audio& audio, double from, double to, double seconds, Random& random) {
  const auto count = static_cast<Index>(seconds * audio.sample_rate);
  double phase = 0;
  for (Index i = 0; i < count; ++i) {
    phase += 2 * pi * (from + (to - from) * i / count) / audio.sample_rate;
    const double swell = std::sqrt(std::sin(pi * i / count));
    audio.samples.push_back(
        static_cast<float>(0.3 * swell * std::sin(phase) + 1e-3 * random.normal()));
  }
}

/// Each letter is a word: Down, Flat or Up. A space is a pause.
Audio say(std::string_view letters, Random& random) {
  Audio audio{{}, kRate};
  for (const char letter : letters) {
    const double pitch = letter == ' ' ? 0 : 0.95 + 0.1 * random.uniform();
    const double slope = letter == 'U' ? 700 : letter == 'D' ? -700 : 0;
    glide(audio, pitch * (1200 - slope), pitch * (1200 + slope), 0.3, random);
  }
  return audio;
}

std::vector<Recording> lessons() {
  Random random(1);
  std::vector<Recording> recordings;
  for (int i = 0; i < 30; ++i) {
    const std::string word(1, "DFU"[i % 3]);
    recordings.push_back({.audio = say(i % 2 == 0 ? word : " " + word + " ", random),
                          .word = word,
                          .speaker = i < 12 ? "first" : "second"});
  }
  return recordings;
}

/// One frame's cepstrum by the definitions, with a plain Fourier sum in float64.
std::vector<double> naive_cepstrum(const Audio& audio, Index frame, const MfccOptions& options) {
  const auto length = static_cast<Index>(options.window * audio.sample_rate);
  const auto step = static_cast<Index>(options.step * audio.sample_rate);
  const Index size = std::ssize(audio.samples), filters = options.n_filters;
  std::vector<double> x, energies(filters), cepstrum(options.n_coefficients);
  double mean = 0;
  for (Index i = frame * step + step / 2 - length / 2; std::ssize(x) < length; ++i) {
    mean += x.emplace_back(audio.samples[i < 0      ? -1 - i
                                         : i < size ? i
                                                    : 2 * size - 1 - i]) /
            length;
  }
  Index n = 1;
  while (n < length) n *= 2;
  const auto mel = [](double hertz) { return std::log(1 + hertz / 700); };
  const double low = mel(options.low_frequency), high = mel(0.475 * audio.sample_rate);
  for (Index k = 0; k < n / 2; ++k) {
    std::complex<double> sum;
    for (Index i = 0; i < length; ++i) {
      sum += (x[i] - mean - options.preemphasis * (x[std::max<Index>(i - 1, 0)] - mean)) *
             (0.54 - 0.46 * std::cos(2 * pi * i / (length - 1))) *
             std::polar(1.0, -2 * pi * k * i / n);
    }
    const double place =
        (mel(1.0 * k * audio.sample_rate / n) - low) / (high - low) * (filters + 1);
    for (Index f = 0; f < filters; ++f) {
      energies[f] += std::norm(sum) * std::max(0.0, 1 - std::abs(place - (f + 1)));
    }
  }
  for (Index c = 0; c < options.n_coefficients; ++c) {
    for (Index f = 0; f < filters; ++f) {
      cepstrum[c] += std::log(energies[f]) * std::cos(pi * c * (f + 0.5) / filters) *
                     std::sqrt((c == 0 ? 1.0 : 2.0) / filters);
    }
  }
  return cepstrum;
}

TEST(Mfcc, FollowsTheDefinitionsOnEveryInstructionSet) {
  Random random(0);
  for (const auto& [rate, seconds, filters, coefficients] :
       {std::tuple(8000, 0.43, 23, 13), {11025, 0.026, 7, 1}, {16000, 11.0, 40, 35}}) {
    Audio audio{{}, rate};
    glide(audio, 300, 2000, seconds, random);
    const MfccOptions options{.n_filters = filters,
                              .n_coefficients = coefficients,
                              .dynamic_range = HUGE_VAL,
                              .normalization = Normalization::none,
                              .delta_width = 1};
    testing::on_every_instruction_set([&, count = coefficients] {
      const Matrix<float> rows = mfcc(audio, options, {1});
      EXPECT_EQ(rows, mfcc(audio, options, {5}));
      const Index last = rows.rows() - 1;
      for (const Index t : {Index{0}, last / 2, last}) {
        const std::vector<double> expected = naive_cepstrum(audio, t, options);
        for (Index c = 0; c < count; ++c) EXPECT_NEAR(rows(t, c), expected[c], 2e-3);
        for (Index c = 0; c < 2 * count; ++c) {
          const float rise = rows(std::min(t + 1, last), c) - rows(std::max<Index>(t - 1, 0), c);
          EXPECT_NEAR(rows(t, count + c), rise / 2, 1e-5);
        }
      }
    });
  }
}

/// Silence, the word and silence as one ordinary HMM, which the dense Viterbi pass can score.
double best_path_score(const SpeechModel& model, const WordModel& word, const Matrix<float>& rows) {
  const Index k = word.n_states() + 2;
  const Matrix<double> spoken = log_densities(word.emission, {rows});
  const Matrix<double> silent = log_densities(model.silence.emission, {rows});
  // Rows must sum to 1, so the second silence leads on to a state that explains nothing.
  Matrix<double> table(rows.rows(), k + 1, -HUGE_VAL), arcs(k + 1, k + 1);
  MarkovChain chain{std::vector<double>(k + 1), {}, std::vector<double>(k + 1)};
  for (Index s = 0; s < k; ++s) {
    const bool outside = s == 0 || s == k - 1;
    arcs(s, s) = outside ? model.silence.stay[0] : word.stay[s - 1];
    arcs(s, s + 1) = 1 - arcs(s, s);
    if (s < 2) chain.start[s] = 0.5;
    if (s >= k - 2) chain.end[s] = arcs(s, s + 1);
    for (Index t = 0; t < rows.rows(); ++t) table(t, s) = outside ? silent(t, 0) : spoken(t, s - 1);
  }
  arcs(k, k) = 1;
  chain.transitions = arcs;
  return decode({chain, TabulatedEmission{k + 1}}, {table}).log_probabilities[0] + std::log(2);
}

TEST(Recognizer, ScoresAndTimesOnEveryInstructionSet) {
  testing::on_every_instruction_set([] {
    const Recognizer recognizer(train_speech(lessons(), {.n_mix = 3, .n_copies = 2}).model);
    const SpeechModel& model = recognizer.model();
    Random random(2);
    const Audio one = say("  U ", random);
    const std::vector<Hypothesis> ranked = recognizer.recognize(one, {.n_best = 5});
    ASSERT_EQ(ranked.size(), 3U);
    EXPECT_EQ(recognizer.text(ranked[0]), "U");
    EXPECT_TRUE(std::ranges::is_sorted(ranked, std::greater(), &Hypothesis::score));
    for (const Hypothesis& each : ranked) {
      const WordModel& word = model.words[each.words.at(0).word];
      EXPECT_NEAR(each.score, best_path_score(model, word, mfcc(one, model.features)), 1e-6);
    }

    const Hypothesis string =
        recognizer.recognize(say("UU FD  D", random), {Grammar::connected})[0];
    ASSERT_EQ(recognizer.text(string), "U U F D D");
    const double starts[] = {0, 0.3, 0.9, 1.2, 2.1};
    for (int i = 0; i < 5; ++i) {
      EXPECT_NEAR(string.words[i].start, starts[i], 0.045);
      EXPECT_NEAR(string.words[i].end, starts[i] + 0.3, 0.045);
    }
  });
}

TEST(Recognizer, HasTheSameBitsForAnyThreadCount) {
  const std::vector<Recording> recordings = lessons();
  const auto outcome = [&](int threads) {
    const Recognizer recognizer(train_speech(recordings, {.n_mix = 4}, {threads}).model);
    return std::pair(format_model(to_model_file(recognizer.adapt(recordings, {}, {threads}))),
                     recognizer.recognize(recordings, {}, {threads}).back()[0].score);
  };
  const auto first = outcome(1);
  EXPECT_EQ(first, outcome(2));
  EXPECT_EQ(first, outcome(5));
}

TEST(Recognizer, TrainingRaisesTheLikelihoodBetweenGrowths) {
  const SpeechFit fit = train_speech(lessons(), {.n_states = 6, .n_mix = 7, .n_iter = 9});
  const std::vector<double>& history = fit.summary.objective_history;
  ASSERT_EQ(history.size(), 9U);
  for (const int i : {0, 1, 3, 4, 6, 7}) EXPECT_GT(history[i + 1], history[i]);
  EXPECT_EQ(fit.model.words[2].emission.weights.rows(), 6);
  EXPECT_EQ(fit.model.words[2].emission.weights.cols(), 7);
}

TEST(Recognizer, CountsEditsAndRefusesBadModels) {
  SpeechModel model = train_speech(lessons()).model;
  Random random(3);
  const std::vector<Recording> strings = {{.audio = say("U D F", random), .word = "U F"},
                                          {.audio = say("D", random), .word = "D  U"},
                                          {.audio = say("F U", random), .word = "what U"},
                                          {.audio = say("F F", random), .word = "F F"}};
  const SpeechEvaluation result = evaluate(Recognizer(model), strings);
  EXPECT_EQ(result.accuracy, 0.25);
  EXPECT_EQ(result.word_error_rate(), 3.0 / 8);
  EXPECT_EQ(result.words, (std::vector<std::string>{"D", "F", "U", "what"}));
  EXPECT_EQ(result.confusion, Matrix<Index>(5, 5, {1, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 2,
                                                   0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0}));

  model.words[1].stay[0] = 1;
  EXPECT_TRUE(fails_with<ParameterError>("model of 'F': stay holds 1", [&] { validate(model); }));
  model.features.deltas = 1;
  EXPECT_TRUE(fails_with<ParameterError>("39 features; expected", [&] { validate(model); }));
}

}  // namespace
}  // namespace covey
