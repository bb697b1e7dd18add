#include <array>

#include "core/validate.h"
#include "emissions/arrays.h"
#include "emissions/probabilities.h"
#include "mixture/bayesian.h"
#include "mixture/pass.h"

namespace covey {

void check_entries(const MixtureModel& model) {
  std::visit(Overloaded{[](const GaussianEmission& components) { check_entries(components); },
                        [](const auto& components) { validate(components); }},
             model.components);
  require<ParameterError>(std::ssize(model.weights) == model.n_components(),
                          "there are {} weights; expected {}", model.weights.size(),
                          model.n_components());
  check_probabilities(model.weights, "the weights");
  check_optional({&model.weight_seen, 1}, 1, "weight_seen");
  check_optional(model.min_variance, model.n_features(), "min_variance");
  if (model.posterior) check_posterior(model);
}

std::string_view name(MixtureFamily family) {
  constexpr std::array<std::string_view, 3> kNames = {"gaussian", "poisson", "categorical"};
  return kNames.at(static_cast<std::size_t>(family));
}

Index MixtureModel::n_components() const {
  return std::visit([](const auto& emission) { return emission.n_components(); }, components);
}

Index MixtureModel::n_features() const {
  return std::visit([](const auto& emission) { return emission.n_features(); }, components);
}

void validate(const MixtureModel& model) {
  check_entries(model);
  if (const auto* gaussian = std::get_if<GaussianEmission>(&model.components))
    factorize(*gaussian, Executor({1}));
}

PreparedMixture::PreparedMixture(MixtureModel model)
    : state_(std::make_shared<State>(std::move(model))) {
  check_entries(state_->model);
}

void check_for_pass(const MixtureModel& model, const DenseView& data, Weights weights) {
  check_shape(data, model.n_features());
  check_weights(weights, data.rows());
  // A pass would not notice an infinity in a row of weight 0.
  if (model.family() != MixtureFamily::gaussian || !weights.empty()) {
    std::visit([&](const auto& components) { check_data(components, data); }, model.components);
  }
}

const std::vector<double>& MixtureStatistics::weights() const {
  return *std::visit([](const auto& statistics) { return &statistics.weights; }, components);
}

MixtureStatistics& MixtureStatistics::operator+=(const MixtureStatistics& other) {
  require<ParameterError>(components.index() == other.components.index(),
                          "the statistics are of different families");
  std::visit(
      [&]<class Statistics>(Statistics& own) { own += std::get<Statistics>(other.components); },
      components);
  return *this;
}

MixtureStatistics& MixtureStatistics::operator*=(double factor) {
  std::visit([&](auto& statistics) { statistics *= factor; }, components);
  return *this;
}

Expectation<MixtureStatistics> collect(const MixtureModel& model, const DenseView& data,
                                       Weights weights, const Execution& execution) {
  check_entries(model);
  check_for_pass(model, data, weights);
  return collect(model, WeightedRows(data, weights), Executor(execution));
}

MixtureSample sample(const MixtureModel& model, Index count, std::uint64_t seed,
                     SampleOrder order) {
  validate(model);
  require<ParameterError>(count >= 1, "n_samples is {}; expected at least 1", count);
  Random random(seed);
  const DiscreteSampler draw(model.weights);
  std::vector<Label> labels(count);
  for (Label& label : labels) label = static_cast<Label>(draw(random));
  if (order == SampleOrder::by_component) {
    std::vector<Index> sizes(model.weights.size());
    for (const Label label : labels) ++sizes[label];
    auto next = labels.begin();
    for (Label j = 0; j < std::ssize(sizes); ++j) next = std::fill_n(next, sizes[j], j);
  }
  Matrix<double> rows = std::visit(
      [&](const auto& components) { return sample(components, labels, random); }, model.components);
  return {std::move(rows), std::move(labels)};
}

Precisions precisions(const GaussianEmission& model) {
  check_entries(model);
  const GaussianFactors factors = factorize(model, Executor({1}));
  Precisions result{precisions_of(model, factors), factors.whiteners};
  const Index d = model.n_features();
  for (Index g = 0; !is_diagonal(model.covariance_type) && g < result.factors.rows(); ++g) {
    kernels::transpose(factors.whiteners.row(g), d, d, d, result.factors.row(g), d);
  }
  return result;
}

}  // namespace covey
