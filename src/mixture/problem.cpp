#include "mixture/problem.h"

#include "core/validate.h"
#include "emissions/arrays.h"
#include "mixture/bayesian.h"
#include "mixture/collapse.h"

namespace covey {
namespace {

/// Probabilities in all of a categorical mixture's tables.
constexpr Index kMaxProbabilities = 100'000'000;
constexpr Index kMaxSymbols = 1'000'000;
/// Per row: more than any collapse can gain.
constexpr double kCollapsePenalty = 1000;

void check_options(const MixtureOptions& options, Index rows) {
  const Index k = options.n_components;
  require<ParameterError>(k >= 1, "n_components is {}; expected at least 1", k);
  require<DataError>(rows >= k, "n_samples is {}; expected at least n_components, which is {}",
                     rows, k);
  require<ParameterError>(options.n_init.value_or(1) >= 1, "n_init is {}; expected at least 1",
                          options.n_init.value_or(1));
  require<ParameterError>(*options.effort >= 0 && *options.effort <= 1e6,
                          "effort is {}; expected 0 to 1e6", *options.effort);
  const EmMonitor checked({options.max_iter, options.tol.value_or(0)});
  const Frozen& frozen = options.frozen;
  require<ParameterError>(
      !options.bayesian || (options.family == MixtureFamily::gaussian && !frozen.weights &&
                            !frozen.means && !frozen.covariances),
      "a Bayesian mixture is Gaussian, and has no frozen parameters");
}

CategoricalEmission uniform_symbols(const DenseView& data, Index k, std::vector<Index> n_symbols) {
  if (n_symbols.empty()) {
    n_symbols.assign(data.cols(), 1);
    const auto count_symbol = [&](double value, Index c) {
      if (!is_whole_below(value, kMaxSymbols)) return false;
      n_symbols[c] = std::max(n_symbols[c], static_cast<Index>(value) + 1);
      return true;
    };
    check_values(data, count_symbol,
                 [](Index) { return fmt::format("a symbol from 0 to {}", kMaxSymbols - 1); });
  }
  require<ParameterError>(std::ssize(n_symbols) == data.cols(),
                          "n_symbols has {} entries; expected {}", n_symbols.size(), data.cols());
  Index total = 0;
  for (const Index count : n_symbols) {
    require<ParameterError>(count >= 1 && count <= kMaxSymbols,
                            "n_symbols holds {}; expected 1 to {}", count, kMaxSymbols);
    total += count;
  }
  require<DataError>(total <= kMaxProbabilities / k,
                     "{} components of {} symbols exceed the limit of {} probabilities", k, total,
                     kMaxProbabilities);
  CategoricalEmission model;
  for (const Index count : n_symbols) model.probabilities.emplace_back(k, count, 1.0 / count);
  return model;
}

/// Overwrites `target` unless `given` is empty, and says whether it did.
bool take(const Matrix<double>& given, Matrix<double>& target, std::string_view what) {
  if (given.size() == 0) return false;
  require<ParameterError>(given.rows() == target.rows() && given.cols() == target.cols(),
                          "the initial {} are {} x {}; expected {} x {}", what, given.rows(),
                          given.cols(), target.rows(), target.cols());
  target = given;
  return true;
}

/// The weights, with 0 for each row that has no value at all.
std::vector<double> without_empty_rows(const WeightedRows& rows) {
  std::vector<double> weights(rows.size());
  rows.data.visit([&](auto values) {
    for (Index i = 0; i < values.rows(); ++i) {
      const bool empty =
          std::all_of(values.row(i), values.row(i + 1), [](double v) { return std::isnan(v); });
      weights[i] = empty ? 0 : rows.weight(i);
    }
  });
  return weights;
}

}  // namespace

MixtureProblem::MixtureProblem(const DenseView& data, Weights weights, MixtureOptions options,
                               const Executor& executor,
                               const std::optional<GaussianStatistics>& whole)
    : options_(std::move(options)), executor_(executor), rows_(data, weights) {
  options_.effort =
      options_.effort.value_or(options_.start || options_.init || options_.n_init ? 0 : 1);
  check_shape(data);
  check_weights(weights, data.rows());
  check_options(options_, data.rows());
  columns_ = summarize_columns(data, weights, executor);
  if (options_.bayesian && columns_.has_missing) {
    // The lower bound is taken from the statistics, which leave such rows out.
    weights_without_empty_rows_ = without_empty_rows(rows_);
    rows_ = {data, weights_without_empty_rows_};
  }
  build_blank();
  if (options_.bayesian) {
    options_.bayesian =
        complete_prior(*options_.bayesian, std::get<GaussianEmission>(blank_.components),
                       whole ? *whole : whole_statistics());
  }
  update_.emplace(blank_, options_);
}

void MixtureProblem::build_blank() {
  const Index k = options_.n_components;
  blank_.weights.assign(k, 1.0 / k);
  blank_.weight_seen = rows_.total_weight;
  if (options_.family == MixtureFamily::gaussian) {
    blank_.components = broad_gaussian(columns_, k, options_.covariance_type);
    blank_.min_variance = variance_floor(columns_);
  } else if (options_.family == MixtureFamily::poisson) {
    blank_.components = PoissonEmission{broad_gaussian(columns_, k, CovarianceType::diag).means};
  } else {
    blank_.components = uniform_symbols(rows_.data, k, options_.n_symbols);
  }
  if (options_.start) take_start(*options_.start);
  if (options_.family != MixtureFamily::gaussian) {
    std::visit([&](const auto& components) { check_data(components, rows_.data); },
               blank_.components);
  }
  const Frozen& frozen = options_.frozen;
  require<ParameterError>(frozen.weights <= given_.weights && frozen.means <= given_.means &&
                              frozen.covariances <= given_.covariances,
                          "a frozen parameter needs an initial value");
}

void MixtureProblem::take_start(const MixtureModel& start) {
  require<ParameterError>(start.family() == options_.family,
                          "the start is a {} mixture; expected a {} one", name(start.family()),
                          name(options_.family));
  given_.weights = !start.weights.empty();
  if (given_.weights) blank_.weights = start.weights;
  if (options_.bayesian) blank_.posterior = start.posterior;
  const auto gaussian = [&](GaussianEmission& target) {
    const auto& source = std::get<GaussianEmission>(start.components);
    given_.means = take(source.means, target.means, "means");
    given_.covariances = take(source.covariances, target.covariances, "covariances");
  };
  const auto poisson = [&](PoissonEmission& target) {
    given_.means = take(std::get<PoissonEmission>(start.components).rates, target.rates, "rates");
    given_.covariances = true;
  };
  const auto categorical = [&](CategoricalEmission& target) {
    const auto& source = std::get<CategoricalEmission>(start.components);
    given_.means = !source.probabilities.empty();
    given_.covariances = true;
    if (!given_.means) return;
    require<ParameterError>(source.n_components() == options_.n_components,
                            "the initial probabilities are for {} components; expected {}",
                            source.n_components(), options_.n_components);
    target = source;
  };
  std::visit(Overloaded{gaussian, poisson, categorical}, blank_.components);
  if (options_.family == MixtureFamily::gaussian || given_.means) validate(blank_);
}

GaussianStatistics MixtureProblem::whole_statistics() const {
  const MixtureModel one{{1.0}, broad_gaussian(columns_, 1, options_.covariance_type)};
  const auto all = [](Range block, MatrixSpan<double> shares) {
    std::fill_n(shares.data(), block.size(), 1.0);
  };
  return std::get<GaussianStatistics>(collect_edited(one, {}, rows_, all, executor_).components);
}

MixtureModel MixtureProblem::model_from(const MixtureStatistics& statistics,
                                        const Frozen& kept) const {
  MixtureOptions settings{
      .bayesian = options_.bayesian, .reg_covar = options_.reg_covar, .frozen = kept};
  // A probability or a rate that starts at 0 would stay there.
  settings.pseudo_count = 0.5 * rows_.total_weight / rows_.size();
  MixtureModel model = blank_;
  MixtureUpdate(blank_, settings)(model, statistics);
  return model;
}

StepResult MixtureProblem::step(MixtureModel& model, const WeightedRows& rows, bool judging) const {
  StepResult result = finish_step(model, collect(model, rows, executor_), rows.total_weight);
  if (judging && options_.family == MixtureFamily::gaussian && !model.posterior)
    result.penalty = penalty_of(model);
  return result;
}

StepResult MixtureProblem::finish_step(MixtureModel& model,
                                       const Expectation<MixtureStatistics>& expectation,
                                       double total_weight) const {
  StepResult result;
  if (model.posterior) {
    result.objective = entropy_of(model, expectation);
    result.repairs = (*update_)(model, expectation.statistics);
    result.objective += log_posterior_normalizers(model);
  } else {
    result.objective = expectation.objective + update_->log_prior(model);
    result.repairs = (*update_)(model, expectation.statistics);
  }
  result.objective /= total_weight;
  if (Index& floored = result.repairs.floored; floored > 0) {
    floored -= std::min(floored, floored_on_outliers(model));
    // Emptying a component must not be a way to lose its floored directions.
    floored = floored * options_.n_components / covariances_in_use(result.repairs);
  }
  return result;
}

double MixtureProblem::penalty_of(const MixtureModel& model) const {
  const auto& gaussian = std::get<GaussianEmission>(model.components);
  const Index d = model.n_features();
  const bool full = options_.covariance_type == CovarianceType::full;
  const double n_parameters = full ? d * (d + 3) / 2.0 : 2.0 * d;
  const double least_rows = full ? d + 2.0 : 3;
  const bool adding = options_.reg_covar > 0;
  const std::vector<double> floor =
      adding ? std::vector(d, *options_.reg_covar) : model.min_variance;
  const auto thin = [&](Index g, double factor) {
    return count_thin_directions(gaussian, g, floor, factor);
  };
  double penalty = adding ? -kCollapsePenalty * count_excused_directions(gaussian, floor, 2) : 0;
  for (Index g = 0; g < gaussian.covariances.rows(); ++g) {
    // An added variance hides a collapse from the floor.
    if (adding) penalty += kCollapsePenalty * thin(g, 2);
    const double spare_rows = model.weights[g] * rows_.size() - least_rows;
    if (options_.covariance_type == CovarianceType::tied || spare_rows >= 2 * least_rows) continue;
    if (is_isolated(gaussian, g)) continue;
    // A covariance from barely enough rows can be nearly singular by luck. It pays the part of the
    // small-sample correction to AIC that is beyond the ordinary, and near the floor it has
    // collapsed.
    penalty += n_parameters * (least_rows / std::max(spare_rows, 1.0) - 0.5) / rows_.size();
    const Index near_floor = spare_rows > -1.5 ? thin(g, 30) : 0;  // with fewer rows it is on it
    if (near_floor > 0) penalty += kCollapsePenalty * (near_floor - thin(g, 2));
  }
  return penalty;
}

Index MixtureProblem::covariances_in_use(const Repairs& repairs) const {
  const bool tied = options_.covariance_type == CovarianceType::tied;
  return std::max<Index>(options_.n_components - (tied ? 0 : repairs.starved), 1);
}

Repairs MixtureProblem::repairs_of(const MixtureRun& run) const {
  const Index k = options_.n_components;
  Repairs repairs = run.repairs;
  repairs.floored = (repairs.floored * covariances_in_use(repairs) + k - 1) / k;
  return repairs;
}

Index MixtureProblem::floored_on_outliers(const MixtureModel& model) const {
  const auto* gaussian = std::get_if<GaussianEmission>(&model.components);
  if (gaussian == nullptr || options_.reg_covar) return 0;
  return count_excused_directions(*gaussian, blank_.min_variance, 1.01);  // on it, up to rounding
}

bool MixtureProblem::is_collapsed(const MixtureRun& run) const {
  if (run.repairs.floored == 0) return false;
  GaussianEmission one = broad_gaussian(columns_, 1, options_.covariance_type);
  const Index flat = update(one, whole_statistics(), {.min_variance = blank_.min_variance}).floored;
  return run.repairs.floored >
         flat * std::get<GaussianEmission>(run.model.components).covariances.rows();
}

}  // namespace covey
