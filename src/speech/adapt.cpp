// Maximum likelihood linear regression (Leggetter and Woodland): one affine map for all means.
#include "speech/adapt.h"

#include <numeric>

#include "covey/hmm_fit.h"
#include "kernels/block_ops.h"
#include "kernels/gaussian_density.h"

namespace covey::speech {
namespace {

constexpr int kRounds = 3;
/// The unadapted means count as this many frames in all, so a few words move them little.
constexpr double kPriorFrames = 500;

/// What one recognition of all the recordings gives to each word's Gaussians.
std::vector<GaussianStatistics> listen(const SpeechModel& model,
                                       std::span<const MatrixView<float>> features, Grammar grammar,
                                       const Executor& executor) {
  const Network network(model.words, model.silence, model.word_penalty);
  std::vector<Alignment> alignments(features.size());
  executor.for_each(std::ssize(features), [&](Index i) {
    alignments[i] = network.decode(features[i], grammar, 1, executor)[0];
  });
  std::vector<Excerpts> spoken(model.words.size());
  for (std::size_t i = 0; i < features.size(); ++i) {
    for (const auto& [word, frames] : alignments[i].segments) spoken[word].add(features[i], frames);
  }
  std::vector<GaussianStatistics> heard(model.words.size());
  executor.for_each(std::ssize(heard), [&](Index w) {
    heard[w] = empty_statistics(model.words[w].emission.components);
    if (spoken[w].count() == 0) return;
    const auto expectation = collect(to_hmm(model.words[w]), spoken[w].sequences(),
                                     Training::baum_welch, {}, within(executor));
    heard[w] = std::get<GaussianStatistics>(expectation.statistics.emission);
  });
  return heard;
}

/// How far to trust the map, from 0 to 1. From one or two words a voice cannot be told from what it
/// says, and a map that fits them would let them swallow the other words.
double variety(const std::vector<GaussianStatistics>& heard) {
  double sum = 0, squares = 0;
  for (const GaussianStatistics& word : heard) {
    const double frames = std::reduce(word.weights.begin(), word.weights.end());
    sum += frames;
    squares += frames * frames;
  }
  const double words = sum * sum / squares;  // as if all were heard equally often
  const double enough = 0.6 * std::min<double>(heard.size(), 10);
  return std::min(std::pow(words / enough, 2), 1.0);
}

/// Each Gaussian's mean and then a 1, as rows that the kernels can take.
Matrix<double> regressors(const SpeechModel& model) {
  const Index d = model.silence.emission.n_features();
  const Index width = round_up(d + 1, kernels::kBlockStep);
  std::vector<double> values;
  for (const WordModel& word : model.words) {
    const Matrix<double>& means = word.emission.components.means;
    for (Index j = 0; j < means.rows(); ++j) {
      values.insert(values.end(), means.row(j), means.row(j + 1));
      values.push_back(1);
      values.resize(round_up(std::ssize(values), width));
    }
  }
  const Index rows = std::ssize(values) / width;
  return {rows, width, std::move(values)};
}

/// The values at `inputs` of the linear function that fits `targets` best under `weights`.
std::vector<double> fit_linear(const Matrix<double>& inputs, std::span<const double> targets,
                               std::span<const double> weights) {
  const Index n = inputs.cols();
  Matrix<double> weighted = inputs, gram(n, n), inverse(n, n);
  std::vector<double> moments(n), slopes(n), fitted(inputs.rows());
  for (Index j = 0; j < inputs.rows(); ++j) {
    for (Index a = 0; a < n; ++a) moments[a] += (weighted(j, a) *= weights[j]) * targets[j];
  }
  kernels::add_transposed_product({weighted.data(), n, n}, inputs.rows(),
                                  {const_cast<double*>(inputs.data()), n, n}, {gram.data(), n, n});
  // The ridge is for the padding, and for a model with fewer Gaussians than features.
  for (Index a = 0; a < n; ++a) gram(a, a) = gram(a, a) * (1 + 1e-6) + 1e-12;
  if (!kernels::invert_cholesky(gram.data(), n)) return fitted;
  kernels::gram_of_lower(gram.data(), n, inverse.data());
  for (Index a = 0; a < n; ++a) {
    slopes[a] = std::transform_reduce(moments.begin(), moments.end(), inverse.row(a), 0.0);
  }
  for (Index j = 0; j < inputs.rows(); ++j) {
    fitted[j] = std::transform_reduce(slopes.begin(), slopes.end(), inputs.row(j), 0.0);
  }
  return fitted;
}

}  // namespace

SpeechModel adapt(const SpeechModel& model, std::span<const MatrixView<float>> features,
                  Grammar grammar, const Executor& executor) {
  const Matrix<double> inputs = regressors(model);
  const double prior = kPriorFrames / inputs.rows();
  SpeechModel adapted = model;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<GaussianStatistics> heard = listen(adapted, features, grammar, executor);
    const double trust = variety(heard);
    // With diagonal covariances, each feature's shift is a regression of its own.
    executor.for_each(model.silence.emission.n_features(), [&](Index c) {
      std::vector<double> shifts, weights;
      for (std::size_t w = 0; w < heard.size(); ++w) {
        const GaussianEmission& original = model.words[w].emission.components;
        for (Index j = 0; j < original.n_components(); ++j) {
          const double frames = heard[w].weights[j];
          shifts.push_back((heard[w].means(j, c) - original.means(j, c)) * frames /
                           (frames + prior));
          weights.push_back((frames + prior) / original.covariances(j, c));
        }
      }
      shifts = fit_linear(inputs, shifts, weights);
      Index row = 0;
      for (WordModel& word : adapted.words) {
        Matrix<double>& means = word.emission.components.means;
        for (Index j = 0; j < means.rows(); ++j, ++row)
          means(j, c) = inputs(row, c) + trust * shifts[row];
      }
    });
  }
  return adapted;
}

}  // namespace covey::speech
