#include "hmm/starts.h"

#include <array>
#include <numeric>

#include "covey/kmeans.h"
#include "emissions/arrays.h"
#include "emissions/overloaded.h"
#include "hmm/collect.h"
#include "hmm/observations.h"

namespace covey::hmm {
namespace {

/// Rows to a window, by start. With 0, symbols are dealt out to the states instead.
constexpr std::array<Index, 6> kNumberWindows = {1, 8, 1, 32, 1, 3};
constexpr std::array<Index, 8> kSymbolWindows = {16, 0, 256, 0, 4, 0, 64, 0};
/// Larger alphabets are folded onto this many features.
constexpr Index kSymbolFeatures = 32;

Matrix<float> symbol_features(MatrixView<double> rows, const CategoricalEmission& model) {
  Index total = 0;
  for (const Matrix<double>& column : model.probabilities) total += column.cols();
  Matrix<float> features(rows.rows(), std::min(total, kSymbolFeatures));
  for (Index c = 0, first = 0; c < rows.cols(); first += model.probabilities[c++].cols()) {
    for (Index i = 0; i < rows.rows(); ++i) {
      if (std::isnan(rows(i, c))) continue;
      features(i, (first + static_cast<Index>(rows(i, c))) % features.cols()) += 1;
    }
  }
  return features;
}

/// Square roots give counts the same noise at any level, and so does standardising to numbers. A
/// missing value lands on its column's mean.
Matrix<float> number_features(MatrixView<double> rows, const HmmEmission& emission) {
  const bool shares = std::holds_alternative<MultinomialEmission>(emission);
  const bool counts = shares || std::holds_alternative<PoissonEmission>(emission);
  Matrix<double> values(rows);
  for (Index i = 0; counts && i < rows.rows(); ++i) {
    const double total = shares ? std::reduce(rows.row(i), rows.row(i + 1)) : 1;
    for (Index c = 0; c < rows.cols(); ++c) values(i, c) = std::sqrt(rows(i, c) / total);
  }
  Matrix<float> features(rows.rows(), rows.cols());
  for (Index c = 0; c < rows.cols(); ++c) {
    double present = 0, mean = 0, scatter = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
      if (std::isnan(values(i, c))) continue;
      const double gap = values(i, c) - mean;
      mean += gap / ++present;
      scatter += gap * (values(i, c) - mean);
    }
    const double unit = counts || scatter == 0 ? 1 : std::sqrt(scatter / present);
    for (Index i = 0; i < rows.rows(); ++i) {
      if (!std::isnan(values(i, c)))
        features(i, c) = static_cast<float>((values(i, c) - mean) / unit);
    }
  }
  return features;
}

/// With care, the best clustering that k-means finds. Otherwise a rough one, for variety.
std::vector<Label> cluster(const Matrix<float>& points, Index k, bool with_care, bool sorted,
                           Random& random) {
  const KMeansFit fit = fit_kmeans(points,
                                   {.n_clusters = std::min(k, points.rows()),
                                    .max_iter = with_care ? 30 : 2,
                                    .effort = with_care ? 1 : 0,
                                    .seed = random.bits()},
                                   {}, {1});
  const Matrix<double>& centers = fit.model.centers;
  std::vector<Label> labels = fit.labels;
  if (!sorted) return labels;
  std::vector<Label> order(centers.rows()), ranks(centers.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Label j) { return centers(j, 0); });
  for (Label rank = 0; rank < centers.rows(); ++rank) ranks[order[rank]] = rank;
  for (Label& label : labels) label = ranks[label];
  return labels;
}

}  // namespace

Starts::Starts(const Outline& outline, const Subsample& sample, const HmmOptions& options,
               const Executor& executor)
    : outline_(outline),
      sample_(sample),
      options_(options),
      executor_(executor),
      states_(outline.model.n_states()),
      symbols_(std::holds_alternative<CategoricalEmission>(outline.model.emission)) {
  const HmmEmission& emission = outline.model.emission;
  if (outline.has_emission) return;
  features_ = symbols_ ? symbol_features(sample.rows(), std::get<CategoricalEmission>(emission))
                       : number_features(sample.rows(), emission);
}

// Gaussian states may differ in spread alone, so their windows also carry the mean deviations.
std::vector<Label> Starts::cluster_windows(const Matrix<float>& features, Index k, Index width,
                                           bool with_care, Random& random) const {
  const Index rows = features.rows();
  const Index d = features.cols();
  width = std::clamp<Index>(rows / (8 * k), 1, width);
  const bool spreads = width > 1 && !outline_.update.emission.gaussian.min_variance.empty();
  Matrix<float> windows(divide_up(rows, width), spreads ? 2 * d : d);
  for (Index w = 0; w < windows.rows(); ++w) {
    const Range own{w * width, std::min(rows, (w + 1) * width)};
    for (Index i = own.begin; i < own.end; ++i) {
      for (Index c = 0; c < d; ++c) windows(w, c) += features(i, c) / own.size();
    }
    for (Index i = own.begin; spreads && i < own.end; ++i) {
      for (Index c = 0; c < d; ++c) {
        windows(w, d + c) += 2 * std::abs(features(i, c) - windows(w, c)) / own.size();
      }
    }
  }
  // Neighbours in a band should be neighbours in value.
  const std::vector<Label> labels =
      cluster(windows, k, with_care, options_.topology.back.has_value(), random);
  std::vector<Label> states(rows);
  for (Index i = 0; i < rows; ++i) states[i] = labels[i / width];
  return states;
}

std::vector<Label> Starts::cut_sequences(bool evenly, Random& random) const {
  std::vector<double> ends(states_);
  for (double& share : ends) share = evenly ? 1 : 0.1 - std::log(1 - random.uniform());
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Label> states(features_.rows());
  for_each_sequence(sample_.sequences(), [&](Index, Range rows) {
    for (Index t = 0, state = 0; t < rows.size(); ++t) {
      while (ends[state] < (t + 0.5) / rows.size() * ends.back()) ++state;
      states[rows.begin + t] = static_cast<Label>(state);
    }
  });
  return states;
}

std::vector<Label> Starts::scatter_symbols(Random& random) const {
  const auto& model = std::get<CategoricalEmission>(outline_.model.emission);
  const Index column = random.below(model.n_features());
  // Two homes for each symbol, so that there can be more states than symbols.
  const Index homes =
      std::max<Index>(2, divide_up(2 * states_, model.probabilities[column].cols()));
  Matrix<Label> home(model.probabilities[column].cols(), homes);
  for (Label& state : home.values()) state = static_cast<Label>(random.below(states_));
  std::vector<Label> states(features_.rows());
  for (Index i = 0; i < features_.rows(); ++i) {
    const double symbol = sample_.rows()(i, column);
    states[i] = std::isnan(symbol) ? -1 : home(static_cast<Index>(symbol), random.below(homes));
  }
  return states;
}

/// Known rows alone start their states. A state that none is known to have keeps its guessed rows.
void Starts::defer_to_known(std::vector<Label>& states) const {
  const std::span<const Label> known = sample_.sequences().states;
  std::vector<char> seen(states_);
  for (const Label state : known) {
    if (state >= 0) seen[state] = 1;
  }
  for (Index i = 0; i < std::ssize(known); ++i) {
    if (known[i] >= 0 || (states[i] >= 0 && seen[states[i]])) states[i] = known[i];
  }
}

Starts::Guess Starts::guess(Index i, Random& random) const {
  const Transitions& transitions = outline_.model.chain.transitions;
  bool one_way = states_ > 1;
  for (Index s = 0; s < states_; ++s)
    one_way &= transitions.targets()[transitions.first_arc(s)] >= s;
  const Index width = symbols_ ? kSymbolWindows[i % kSymbolWindows.size()]
                               : kNumberWindows[i % kNumberWindows.size()];
  Guess guess;
  if (one_way) {
    guess = {cut_sequences(i == 0, random)};
  } else if (width == 0) {
    guess = {scatter_symbols(random), false};
  } else {
    guess = {cluster_windows(features_, states_, width, i < 2, random)};
  }
  defer_to_known(guess.states);
  return guess;
}

std::vector<Label> Starts::split_states(std::span<const Label> states, Index n_mix,
                                        Random& random) const {
  std::vector<std::vector<Index>> members(states_);
  for (Index i = 0; i < std::ssize(states); ++i) {
    if (states[i] >= 0) members[states[i]].push_back(i);
  }
  std::vector<Label> components(states.size(), -1);
  for (Index s = 0; s < states_; ++s) {
    if (members[s].empty()) continue;
    const std::vector<Label> labels =
        cluster(take_rows(features_.view(), members[s]), n_mix, false, false, random);
    for (std::size_t m = 0; m < labels.size(); ++m) {
      components[members[s][m]] = static_cast<Label>(s * n_mix + labels[m]);
    }
  }
  return components;
}

// Every state also gets a little of every row, so that none is empty, collapsed or too sure.
void Starts::estimate_emission(HmmEmission& emission, std::span<const Label> labels,
                               double blur) const {
  const Index k = n_states(emission);
  const double everywhere = blur / (symbols_ ? k : std::ssize(labels));
  const auto weigh = [&](Index row, double* weights) {
    std::fill_n(weights, k, everywhere);
    if (labels[row] >= 0) weights[labels[row]] += 1;
  };
  EmissionUpdate plain;
  plain.gaussian.covariances = !outline_.has_covariances;
  plain.gaussian.min_variance = outline_.update.emission.gaussian.min_variance;
  update(emission, collect_weighted(emission, sample_.sequences(), weigh, executor_), plain);
}

void Starts::estimate_chain(MarkovChain& chain, const Guess& guess, Random& random) const {
  const std::span<double> probabilities = chain.transitions.probabilities();
  std::vector<double> counts(probabilities.size());
  if (guess.in_order) {
    counts = count_path(chain, sample_.sequences(), guess.states).arcs;
  } else {
    for (double& count : counts) count = -std::log(1 - random.uniform());
  }
  for (Index i = 0; i < states_; ++i) {
    const Range arcs{chain.transitions.first_arc(i), chain.transitions.first_arc(i + 1)};
    const double total = std::reduce(counts.data() + arcs.begin, counts.data() + arcs.end);
    // The plain chain's share keeps every arc open, and shrinks as the counts grow.
    const double plain = std::max(0.01, 1 / std::sqrt(1 + total));
    for (Index arc = arcs.begin; total > 0 && arc < arcs.end; ++arc) {
      probabilities[arc] = plain * probabilities[arc] + (1 - plain) * counts[arc] / total;
    }
  }
}

HmmModel Starts::operator()(Index i) const {
  Random random(options_.seed, i);
  if (!outline_.has_emission) return estimate(guess(i, random), true, random);
  return estimate({{}, false}, i > 0, random);
}

HmmModel Starts::split(std::vector<Label> states, Label whole, Label spare, Index draw) const {
  Random random(options_.seed, ~static_cast<std::uint64_t>(draw));
  std::vector<Index> members;
  Index visits = 0;
  for (Index i = 0; i < std::ssize(states); ++i) {
    if (states[i] != whole) continue;
    visits += i == 0 || states[i - 1] != whole;
    members.push_back(i);
  }
  // These states come from a fit, so they deserve more trust than a guess.
  const auto start = [&] {
    return estimate({.states = std::move(states), .blur = 1e-3}, true, random);
  };
  if (members.empty()) return start();
  // If the state is really two, a window should seldom span both.
  const Index width = std::clamp<Index>(std::ssize(members) / (8 * visits), 1, 256);
  const std::vector<Label> sides =
      cluster_windows(take_rows(features_.view(), members), 2, width, false, random);
  for (std::size_t m = 0; m < members.size(); ++m) states[members[m]] = sides[m] ? spare : whole;
  return start();
}

HmmModel Starts::estimate(const Guess& guessed, bool with_chain, Random& random) const {
  HmmModel model = outline_.model;
  if (with_chain && !outline_.has_transitions) estimate_chain(model.chain, guessed, random);
  if (!outline_.has_emission) {
    if (auto* mixture = std::get_if<GaussianMixtureEmission>(&model.emission)) {
      HmmEmission components = mixture->components;
      estimate_emission(components, split_states(guessed.states, mixture->weights.cols(), random),
                        guessed.blur);
      mixture->components = std::get<GaussianEmission>(components);
    } else {
      estimate_emission(model.emission, guessed.states, guessed.blur);
    }
  }
  HmmUpdate estimated{{false, false, outline_.update.chain.stationary_start}};
  estimated.emission.poisson.rates = !outline_.has_emission;
  estimated.emission.categorical.probabilities =
      !outline_.has_emission && !outline_.has_mixture_weights;
  keep_support(model, outline_.model, estimated, 0.01 / sample_.rows().rows());
  return model;
}

}  // namespace covey::hmm
