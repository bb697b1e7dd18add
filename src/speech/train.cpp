#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "covey/hmm_fit.h"
#include "emissions/arrays.h"
#include "io/text.h"
#include "speech/examples.h"
#include "speech/network.h"
#include "speech/recordings.h"

namespace covey {
namespace {

using namespace speech;

constexpr double kLongestRecording = 60;  ///< seconds

// The automatic sizes.
constexpr double kSecondsPerState = 0.04;
constexpr Index kLeastStates = 5;
constexpr Index kMostStates = 100;
constexpr Index kLargestMixture = 8;
constexpr Index kFramesPerGaussian = 30;
constexpr Index kEnoughCopies = 100;  ///< of all a word's recordings together
constexpr Index kMostCopies = 8;      ///< of each

/// A word or silence, in training.
struct Unit {
  WordModel model;
  Index n_states = 1;
  Index n_mix = kLargestMixture;
  std::vector<Index> recordings{};
  std::vector<Example> examples{};
};

/// Splits each state's heaviest Gaussians in two until it has `n_mix`.
GaussianMixtureEmission grow(const GaussianMixtureEmission& old, Index n_mix) {
  const Index had = old.weights.cols(), d = old.n_features();
  GaussianMixtureEmission grown{{old.n_components(), n_mix}, {CovarianceType::diag, {}, {}}};
  Matrix<double>& means = grown.components.means = {grown.weights.size(), d};
  Matrix<double>& variances = grown.components.covariances = {grown.weights.size(), d};
  for (Index s = 0; s < old.n_components(); ++s) {
    double* weights = grown.weights.row(s);
    std::copy_n(old.weights.row(s), had, weights);
    std::copy_n(old.components.means.row(s * had), had * d, means.row(s * n_mix));
    std::copy_n(old.components.covariances.row(s * had), had * d, variances.row(s * n_mix));
    for (Index m = had; m < n_mix; ++m) {
      const Index heaviest = std::max_element(weights, weights + m) - weights;
      weights[m] = weights[heaviest] /= 2;
      const Index parent = s * n_mix + heaviest, child = s * n_mix + m;
      for (Index c = 0; c < d; ++c) {
        // Signs that differ from one split to the next keep the halves of halves apart.
        const double sign = std::popcount(static_cast<unsigned>(c & m)) % 2 == 0 ? 1 : -1;
        const double shift = 0.2 * sign * std::sqrt(variances(child, c) = variances(parent, c));
        means(child, c) = means(parent, c) + shift;
        means(parent, c) -= shift;
      }
    }
  }
  return grown;
}

void check(const SpeechOptions& options) {
  check_settings(options.features, options.word_penalty);
  check_range(options.n_states.value_or(2), 1, kMostStates, "n_states");
  check_range(options.n_mix.value_or(1), 1, 256, "n_mix");
  check_range(options.n_iter, 1, 10'000, "n_iter");
  check_range(options.n_copies.value_or(1), 0, 100, "n_copies");
  check_range(options.variance_floor, 1e-6, 10, "variance_floor");
}

class Trainer {
 public:
  Trainer(const SpeechOptions& options, const Execution& execution)
      : options_(options), executor_(execution), front_end_(options.features) {}

  SpeechFit run(std::span<const Recording> recordings) {
    make_examples(recordings);
    set_variance_floor();
    // The mixtures have 2, 4, 8... Gaussians. Between sizes the words' edges are found again.
    const Index largest = std::ranges::max_element(words_, {}, &Unit::n_mix)->n_mix;
    const int sizes = std::max<int>(1, std::bit_width(static_cast<unsigned>(largest - 1)));
    const int stages = std::min(std::max(sizes, 2), options_.n_iter);
    for (int stage = 0; stage < stages; ++stage) {
      executor_.report({"training", summary_.iterations, options_.n_iter});
      if (stage > 0) find_edges();
      estimate(stages - 1 - stage, (options_.n_iter + stage) / stages);
    }
    SpeechModel model{options_.features, {}, std::move(silence_.model), options_.word_penalty};
    for (Unit& word : words_) model.words.push_back(std::move(word.model));
    summary_.stop_reason = StopReason::iteration_limit;
    executor_.describe(summary_);
    return {std::move(model), std::move(summary_)};
  }

 private:
  void make_examples(std::span<const Recording> recordings) {
    require_words(recordings);
    std::map<std::string, std::vector<Index>> by_word;
    for (Index i = 0; i < std::ssize(recordings); ++i) {
      by_word[io::lower_case(recordings[i].word)].push_back(i);
    }
    require<DataError>(std::ssize(by_word) <= kMostWords, "there are {} words; the limit is {}",
                       by_word.size(), kMostWords);
    for (auto& [key, members] : by_word) {
      words_.push_back({.model = {recordings[members[0]].word}, .recordings = std::move(members)});
    }

    std::vector<std::optional<Spectrogram>> spectrograms(recordings.size());
    for_each_recording(recordings, executor_, [&](Index i, const Audio& audio) {
      spectrograms[i] =
          analyze_speech(front_end_, audio, options_.n_states.value_or(kLeastStates), executor_);
      const double seconds = front_end_.time(spectrograms[i]->n_frames());
      require<DataError>(seconds <= kLongestRecording,
                         "{} is too long for one word: it ends at {:.0f} s; the limit is {} s",
                         audio.name, seconds, kLongestRecording);
    });
    summary_.recordings = std::ssize(recordings);
    Index frames = 0;
    for (const auto& spectrogram : spectrograms) frames += spectrogram->n_frames();
    summary_.seconds = front_end_.time(frames);
    for (Unit& word : words_) choose_sizes(word, spectrograms, recordings);

    const Augmenter augmenter(front_end_);
    executor_.for_each(std::ssize(words_), [&](Index w) {
      Unit& word = words_[w];
      const Index copies = options_.n_copies.value_or(
          std::clamp<Index>(kEnoughCopies / std::ssize(word.recordings), 1, kMostCopies));
      Random random(options_.seed, w);
      for (const Index i : word.recordings) {
        const Spectrogram& spectrogram = *spectrograms[i];
        const Range spoken = find_word(spectrogram, word.n_states);
        word.examples.push_back({front_end_.features(spectrogram), spoken});
        for (Index copy = 0; copy < copies; ++copy) {
          word.examples.push_back(augmenter.copy(spectrogram, spoken, random));
        }
        executor_.poll();
      }
    });
  }

  void choose_sizes(Unit& word, const std::vector<std::optional<Spectrogram>>& spectrograms,
                    std::span<const Recording> recordings) {
    std::vector<Index> lengths;
    lengths.reserve(word.recordings.size());
    for (const Index i : word.recordings) lengths.push_back(find_word(*spectrograms[i], 1).size());
    std::ranges::sort(lengths);
    const double seconds = front_end_.time(lengths[lengths.size() / 2]);
    const Index wanted = options_.n_states.value_or(
        std::clamp<Index>(std::lround(seconds / kSecondsPerState), kLeastStates, kMostStates));
    const auto frames = [&](Index i) { return spectrograms[i]->n_frames(); };
    const Index shortest = std::ranges::min(word.recordings, {}, frames);
    word.n_states = std::min(wanted, frames(shortest));
    if (word.n_states < wanted) {
      const Recording& recording = recordings[shortest];
      summary_.warnings.push_back(
          fmt::format("{} is so short that {} gets {} states in place of {}; is it cut off?",
                      recording.audio ? recording.audio->name : recording.path,
                      io::excerpt(word.model.word), word.n_states, wanted));
    }
    const Index per_state = std::reduce(lengths.begin(), lengths.end()) / word.n_states;
    word.n_mix = options_.n_mix.value_or(
        std::clamp<Index>(per_state / kFramesPerGaussian, 1, kLargestMixture));
  }

  void set_variance_floor() {
    const Index d = front_end_.n_features();
    std::vector<double> sums(d), squares(d);
    double count = 0;
    for (const Unit& word : words_) {
      for (const auto& [features, frames] : word.examples) {
        for (Index t = frames.begin; t < frames.end; ++t) {
          for (Index c = 0; c < d; ++c) {
            const double value = features(t, c);
            sums[c] += value;
            squares[c] += value * value;
          }
        }
        count += frames.size();
      }
    }
    for (Index c = 0; c < d; ++c) {
      const double variance = squares[c] / count - std::pow(sums[c] / count, 2);
      floor_.push_back(options_.variance_floor * std::max(variance, 1e-6));
    }
  }

  void find_edges() {
    executor_.for_each(std::ssize(words_), [&](Index w) {
      const Network network({&words_[w].model, 1}, silence_.model, 0);
      executor_.for_blocks(std::ssize(words_[w].examples), 64, [&](Range block) {
        for (Index i = block.begin; i < block.end; ++i) {
          Example& example = words_[w].examples[i];
          const auto best = network.decode(example.features, Grammar::word, 1, executor_);
          example.word = best[0].segments[0].frames;
        }
      });
    });
  }

  Excerpts pauses() const {
    Excerpts all, edges;
    for (const Unit& word : words_) {
      for (const auto& [features, frames] : word.examples) {
        all.add(features, {0, frames.begin});
        all.add(features, {frames.end, features.rows()});
        edges.add(features, {0, 1});
      }
    }
    // Where the recordings are trimmed to the word, their first frames are the nearest thing.
    return all.count() > 0 ? std::move(all) : std::move(edges);
  }

  /// Runs Baum-Welch on every unit, with its full mixture halved `halvings` times.
  void estimate(int halvings, int iterations) {
    std::vector<std::vector<double>> histories(words_.size());
    executor_.for_each(std::ssize(words_) + 1, [&](Index task) {
      if (task == 0) {  // the longest
        fit(silence_, pauses(), halvings, iterations);
        return;
      }
      Unit& word = words_[task - 1];
      Excerpts spoken;
      for (const auto& [features, frames] : word.examples) spoken.add(features, frames);
      histories[task - 1] = fit(word, spoken, halvings, iterations);
    });
    std::vector<double>& total = summary_.objective_history;
    total.resize(summary_.iterations += iterations);
    for (const std::vector<double>& history : histories) {
      add(std::span(total).last(iterations), history);
    }
  }

  std::vector<double> fit(Unit& unit, const Excerpts& data, int halvings, int iterations) const {
    WordModel& model = unit.model;
    const Index n_mix = divide_up(unit.n_mix, Index{1} << halvings);
    // Without parameters, the core cuts each excerpt evenly and runs k-means within each state.
    model.emission = model.stay.empty()
                         ? GaussianMixtureEmission{{}, {CovarianceType::diag, {}, {}}}
                         : grow(model.emission, n_mix);
    model.stay.resize(unit.n_states, 0.75);
    HmmOptions options{
        .n_mix = n_mix, .max_iter = iterations, .tol = 0, .effort = 0, .seed = options_.seed};
    options.update.emission.gaussian.min_variance = floor_;
    options.update.emission.categorical.pseudo_counts = {Matrix<double>(unit.n_states, n_mix, 1.0)};
    HmmFit fit = fit_hmm(to_hmm(model), data.sequences(), options, within(executor_));
    model.emission = std::get<GaussianMixtureEmission>(std::move(fit.model.emission));
    // Each excerpt leaves each state once, the last state too.
    const std::vector<double>& shares = std::get<GaussianStatistics>(fit.average.emission).weights;
    for (Index s = 0; s < unit.n_states; ++s) {
      const double frames =
          fit.weight_seen * std::reduce(&shares[s * n_mix], &shares[s * n_mix] + n_mix);
      model.stay[s] = std::max(1 - data.count() / frames, 0.1);
    }
    return std::move(fit.summary.objective_history);
  }

  const SpeechOptions& options_;
  Executor executor_;
  FrontEnd front_end_;
  std::vector<Unit> words_;
  Unit silence_;
  std::vector<double> floor_;
  SpeechSummary summary_;
};

}  // namespace

SpeechFit train_speech(std::span<const Recording> recordings, const SpeechOptions& options,
                       const Execution& execution) {
  check(options);
  return Trainer(options, execution).run(recordings);
}

}  // namespace covey
