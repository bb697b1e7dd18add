// covey fit mixture
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "covey/mixture_file.h"
#include "emission_columns.h"
#include "method.h"
#include "text.h"

namespace covey::cli {
namespace {

constexpr Index kBayesianLimit = 10;  ///< of components, without -k
constexpr int kAnyCovariance = 4;

/// The log-likelihood in the original units. The criteria go into `extra`.
Objective summarize(MixtureScore score, double log_jacobian, const MixtureModel& model,
                    Json& extra) {
  score.log_likelihood += log_jacobian;
  if (!model.posterior) extra.set("bic", score.bic()).set("aic", score.aic());
  return {"log_likelihood", score.log_likelihood};
}

KEvidence evidence_of(const MixtureChoice& choice, double log_jacobian) {
  KEvidence evidence;
  const auto& candidates = choice.candidates;
  const auto n_types =
      std::ranges::count(candidates, candidates[0].n_components, &MixtureCandidate::n_components);
  evidence.criteria.resize(n_types);
  for (Index i = 0; i < std::ssize(candidates); ++i) {
    if (i % n_types == 0) evidence.k.push_back(candidates[i].n_components);
    KEvidence::Criterion& criterion = evidence.criteria[i % n_types];
    criterion.name =
        n_types == 1 ? "BIC" : fmt::format("BIC {}", name(candidates[i].covariance_type));
    const bool excluded = candidates[i].collapsed && !choice.summary.collapsed;
    criterion.values.push_back(excluded ? NAN : candidates[i].bic - 2 * log_jacobian);
  }
  evidence.reason =
      fmt::format("k = {} has the lowest BIC{}.", choice.model.n_components(),
                  choice.summary.collapsed ? "" : " of the fits without a collapsed component");
  return evidence;
}

class Mixture : public Method {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add_choice("--family", {"gaussian", "poisson", "categorical"}, family_,
                       "Default: gaussian, or categorical if no column holds numbers");
    options.add_choice("--covariance", {"full", "tied", "diag", "spherical", "auto"}, covariance_,
                       "auto chooses by BIC. Default: full");
    options.add_flag(
        "--bayesian", bayesian_,
        "A variational fit, which leaves spare components empty; -k is the most to use");
    options.add("--weights", "COLUMN", weight_column_, "A column with each row's weight");
    options.add("--effort", "X", options_.effort,
                "Work spent on restarts and split-and-merge moves. Default: 1");
    options.add_choice("--init", {"kmeans", "k-means++", "random", "random_from_data"},
                       options_.init, "One plain start of this kind");
    options.add("--n-init", "N", options_.n_init, "That many plain starts");
    options.add("--max-iter", "N", options_.max_iter, "Default: 1000");
    options.add("--tol", "X", options_.tol,
                "The change of the mean log-likelihood to stop at. Default: automatic");
    options.add("--reg-covar", "X", options_.reg_covar,
                "Added to each variance. Default: a floor relative to the data");
    options.add("--pseudo-count", "X", options_.pseudo_count,
                "Added to each count of a discrete family. Default: 0.01");
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    data.read_in_parts(covariance_ == kAnyCovariance ? "--covariance auto"
                                                     : request.obstacle(!bayesian_));
    std::vector<double> weights;
    if (!weight_column_.empty()) weights = data.set_aside_numbers(weight_column_);
    options_.family = family_              ? *family_
                      : data.has_numbers() ? MixtureFamily::gaussian
                                           : MixtureFamily::categorical;
    options_.seed = request.seed;
    std::vector<ColumnSymbols> symbols;
    if (options_.family == MixtureFamily::categorical) {
      for (const Categories& column : data.symbols()) symbols.push_back(symbols_of(column.names));
    }
    const DenseView rows = rows_of(data, options_.family, symbols, {});
    if (data.in_parts()) return fit_parts(data, request);
    weights = data.kept(std::move(weights));
    for (Index i = 0; i < std::ssize(weights); ++i) {
      if (!(weights[i] >= 0))
        fail<DataError>("{}: the weight is missing or negative", data.locate(i));
    }

    const MixtureChoice choice = saving_best<MixtureModel>(
        [&] { return fit_or_choose(rows, weights, request); },
        [&](const MixtureModel& best) { return to_model_file(best, symbols); });
    const PreparedMixture prepared(choice.model);
    const double jacobian = total_log_jacobian(data, rows.rows(), weights);
    Fit fit = describe_fit(choice, symbols);
    fit.labels = covey::predict(prepared, rows, request.execution);
    if (!choice.candidates.empty()) fit.evidence = evidence_of(choice, jacobian);
    if (const auto* gaussian = std::get_if<GaussianEmission>(&choice.model.components)) {
      fit.details.means = gaussian->means;
      for (Index j = 0; request.report && j < fit.k; ++j)
        fit.details.covariances.push_back(covariance_matrix(*gaussian, j));
    }
    fit.objective = summarize(covey::score(prepared, rows, weights, {}, request.execution),
                              jacobian, choice.model, fit.extra);
    return fit;
  }

  Fit fit_parts(Dataset& data, const FitRequest& request) {
    const bool categorical = options_.family == MixtureFamily::categorical;
    FileParts& parts = data.parts({.symbols = categorical, .weight_column = weight_column_});
    std::vector<ColumnSymbols> symbols;
    if (categorical) encode(parts, symbols, false, request.execution);
    if (bayesian_) options_.bayesian.emplace();
    options_.n_components = request.k ? request.k->last : std::min(kBayesianLimit, parts.rows());
    options_.covariance_type = static_cast<CovarianceType>(covariance_);
    const MixtureFit found = saving_best<MixtureModel>(
        [&] { return fit_mixture(parts, options_, request.parts, request.execution); },
        [&](const MixtureModel& best) { return to_model_file(best, symbols); });
    Fit fit = describe_fit(found, symbols);
    const PartsScore all = covey::score(found.model, parts, true, request.execution);
    const auto count = [](const auto& components) { return count_parameters(components); };
    const Index n_parameters = std::visit(count, found.model.components) + fit.k - 1;
    fit.sizes = all.sizes;
    fit.objective = summarize({all.objective, all.weight, n_parameters},
                              total_log_jacobian(data.scaling(), parts, request.execution),
                              found.model, fit.extra);
    return fit;
  }

  static Fit describe_fit(const MixtureFit& found, const std::vector<ColumnSymbols>& symbols) {
    Fit fit;
    fit.model = to_model_file(found.model, symbols);
    fit.k = found.model.n_components();
    fit.summary = found.summary;
    fit.extra.set("family", name(found.model.family()));
    if (const auto* gaussian = std::get_if<GaussianEmission>(&found.model.components))
      fit.extra.set("covariance_type", name(gaussian->covariance_type));
    return fit;
  }

  MixtureChoice fit_or_choose(const DenseView& rows, Weights weights, const FitRequest& request) {
    using enum CovarianceType;
    std::vector<CovarianceType> types = {full, tied, diag, spherical};
    if (covariance_ < std::ssize(types)) types = {types[covariance_]};
    std::vector<Index> counts;
    if (request.k) {
      require<DataError>(request.k->last <= rows.rows(),
                         "-k reaches {}, but there are only {} rows", request.k->last, rows.rows());
      counts.resize(request.k->last - request.k->first + 1);
      std::iota(counts.begin(), counts.end(), request.k->first);
    }
    if (bayesian_) {
      options_.bayesian.emplace();
      counts = {request.k ? request.k->last : std::min(kBayesianLimit, rows.rows())};
    }
    if (counts.size() != 1 || types.size() != 1)
      return choose_mixture(rows, options_, counts, types, weights, request.execution);
    options_.n_components = counts[0];
    options_.covariance_type = types[0];
    return {fit_mixture(rows, options_, weights, request.execution), {}};
  }

  Output predict(const ModelFile& file, Dataset& data, const PredictRequest& request) override {
    const auto [model, symbols] = mixture_model(file);
    data.read_in_parts();
    const DenseView rows = rows_of(data, model.family(), symbols, model.n_features());
    const PreparedMixture prepared(model);
    Output output{{label_column("cluster", covey::predict(prepared, rows, request.execution))}};
    if (request.probabilities) {
      Matrix<double> probabilities(rows.rows(), model.n_components());
      predict_proba(prepared, rows, probabilities.span(), request.execution);
      append_columns(output, numbered("p", model.n_components()), std::move(probabilities));
    }
    return output;
  }

  Score score(const ModelFile& file, Dataset& data, const ScoreRequest& request) override {
    const auto [model, symbols] = mixture_model(file);
    data.read_in_parts();
    const DenseView rows = rows_of(data, model.family(), symbols, model.n_features());
    const PreparedMixture prepared(model);
    Score score;
    const MixtureScore piece = covey::score(prepared, rows, {}, {}, request.execution);
    scored_ = {
        scored_.log_likelihood + piece.log_likelihood + total_log_jacobian(data, rows.rows(), {}),
        scored_.total_weight + piece.total_weight, piece.n_parameters};
    score.objective = summarize(scored_, 0, model, score.extra);
    if (request.per_row) {
      std::vector<double> scores(rows.rows());
      score_samples<double>(prepared, rows, scores, request.execution);
      for (Index i = 0; file.scaling.kind != ScalingKind::none && i < rows.rows(); ++i)
        scores[i] += data.log_jacobian(i);
      score.per_row.columns = {number_column("log_likelihood", std::move(scores))};
    }
    return score;
  }

  Output sample(const ModelFile& file, const SampleRequest& request) override {
    const auto [model, symbols] = mixture_model(file);
    MixtureSample drawn = covey::sample(model, request.count, request.seed);
    Output output =
        sampled_columns(drawn.rows, column_names(file, model.n_features()), file.scaling, symbols);
    output.columns.push_back(label_column("cluster", std::move(drawn.components)));
    return output;
  }

  std::string describe(const ModelFile& file) override {
    const auto [model, symbols] = mixture_model(file);
    const Index k = model.n_components();
    const std::vector<std::string> clusters = numbered("cluster ", k);
    const std::vector<std::string> columns = column_names(file, model.n_features());
    std::string text = format_matrix("Weights", clusters, {"weight"}, {model.weights.data(), k, 1});
    if (const auto* gaussian = std::get_if<GaussianEmission>(&model.components))
      return text + describe_gaussian(*gaussian, file, clusters);
    if (const auto* poisson = std::get_if<PoissonEmission>(&model.components))
      return text + format_matrix("Rates", clusters, columns, poisson->rates);
    const auto& tables = std::get<CategoricalEmission>(model.components).probabilities;
    for (std::size_t c = 0; c < tables.size(); ++c) {
      text += format_matrix("Probabilities of " + columns[c], clusters, names_of(symbols[c]),
                            tables[c]);
    }
    return text;
  }

  DenseView rows_of(Dataset& data, MixtureFamily family, const std::vector<ColumnSymbols>& symbols,
                    std::optional<Index> count) {
    if (family == MixtureFamily::categorical)
      return codes_ = encode(data, data.symbols(count), symbols);
    const bool gaussian = family == MixtureFamily::gaussian;
    // Only a spherical model depends on the columns' units.
    const bool spherical = covariance_ == static_cast<int>(CovarianceType::spherical);
    const DenseView rows =
        data.numbers({MissingValues::keep, gaussian && spherical, gaussian}, count);
    if (!gaussian) check_counts(data, rows);
    return rows;
  }

  MixtureOptions options_;
  std::optional<MixtureFamily> family_;
  int covariance_ = 0;  ///< a `CovarianceType`, or `kAnyCovariance`
  bool bayesian_ = false;
  std::string weight_column_;
  Matrix<float> codes_;
  MixtureScore scored_;  ///< of the pieces so far
};

const RegisterMethod mixture({50,
                              "mixture",
                              "A Gaussian, Poisson or categorical mixture, by EM",
                              {"mixture"},
                              make<Mixture>});

}  // namespace
}  // namespace covey::cli
