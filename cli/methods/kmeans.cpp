// covey fit kmeans and covey fit bisect
#include "core/require.h"
#include "covey/kmeans_file.h"
#include "method.h"
#include "text.h"

namespace covey::cli {
namespace {

KMeansModel flat(const KMeansModel& model) { return model; }
KMeansModel flat(const BisectingModel& model) { return model.flat; }

/// What the two methods share: they differ only in their options and in how they fit.
template <class Model, Model (*read_model)(const ModelFile&), class FitOptions, class Result>
class CenterMethod : public Method {
 public:
  Output predict(const ModelFile& file, Dataset& data, const PredictRequest& request) override {
    require<ParameterError>(!request.probabilities,
                            "a {} model gives no probabilities; fit a mixture for those",
                            file.kind);
    const Model model = read_model(file);
    data.read_in_parts();
    const DenseView rows = data.numbers({}, flat(model).centers.cols());
    return {{label_column("cluster", covey::predict(model, rows, request.execution))}};
  }

  Score score(const ModelFile& file, Dataset& data, const ScoreRequest& request) override {
    const Model model = read_model(file);
    data.read_in_parts();
    const DenseView rows = data.numbers({}, flat(model).centers.cols());
    Assignment assignment = assign(model, rows, {}, request.execution);
    Score score{.objective = {"sse", sse_ += assignment.sse}};
    if (request.per_row) {
      std::vector<double> distances =
          squared_errors(flat(model), rows, assignment.labels, request.execution);
      score.per_row.columns = {label_column("cluster", std::move(assignment.labels)),
                               number_column("squared_distance", std::move(distances))};
    }
    return score;
  }

  std::string describe(const ModelFile& file) override {
    const Matrix<double> centers = flat(read_model(file)).centers;
    const bool scaled = file.scaling.kind != ScalingKind::none;
    return format_matrix(scaled ? "Centres, in the original units" : "Centres",
                         numbered("cluster ", centers.rows()), column_names(file, centers.cols()),
                         file.scaling.undo(centers));
  }

 protected:
  void add_shared_options(const Options& options) {
    options.add_choice("--metric", {"euclidean", "cosine"}, options_.metric, "Default: euclidean");
    options.add_choice("--init", {"k-means++", "random"}, options_.init, "Default: k-means++");
    options.add("--n-init", "N", options_.n_init, "Independent starts. Default: 1");
    options.add("--max-iter", "N", options_.max_iter, "Default: 300");
    options.add("--tol", "X", options_.tol,
                "Relative shift of the centres to stop at. Default: 1e-4");
  }

  using Fitter = std::function<Result(const DenseView&, const FitOptions&)>;

  /// `fit_parts` is for data in parts, whose k is chosen on a sample.
  Fit fit_with(Dataset& data, const FitRequest& request, const Fitter& fit_rows,
               const std::function<Result(Parts&, const FitOptions&)>& fit_parts = {}) {
    constexpr Index kSampleRows = 50'000;
    // Standardising would move the origin, from which the cosine measures its angles.
    DenseView rows = data.numbers({.auto_scale = options_.metric == KMeansMetric::euclidean});
    FileParts* parts = data.in_parts() ? &data.parts() : nullptr;
    Matrix<double> sample;
    if (parts != nullptr && !(request.k && request.k->single())) {
      const Index count = std::min(kSampleRows, 2 * kPartValues / rows.cols() + 1000);
      rows = sample = sample_rows(*parts, count, request.seed, request.execution);
    }
    const auto with_k = [&](Index k) {
      FitOptions options = options_;
      options.n_clusters = k;
      options.seed = request.seed;
      return options;
    };
    Fit fit;
    fit.k = settle_k(
        rows, request, [&](Index k) { return fit_rows(rows, with_k(k)).labels; }, fit.evidence);
    Result result = saving_best<Model>(
        [&] {
          return parts != nullptr ? fit_parts(*parts, with_k(fit.k))
                                  : fit_rows(rows, with_k(fit.k));
        },
        [](const Model& best) { return to_model_file(best); });
    if (parts != nullptr) {
      fit.sizes = covey::score(flat(result.model), *parts, true, request.execution).sizes;
    }
    fit.model = to_model_file(result.model);
    fit.labels = std::move(result.labels);
    fit.objective = {"sse", result.sse};
    fit.summary = result.summary;
    fit.details.silhouettes = true;
    fit.details.cosine = options_.metric == KMeansMetric::cosine;
    return fit;
  }

  FitOptions& fit_options() { return options_; }

 private:
  FitOptions options_;
  double sse_ = 0;  ///< of the pieces that have been scored
};

class KMeans : public CenterMethod<KMeansModel, kmeans_model, KMeansOptions, KMeansFit> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add("--effort", "X", fit_options().effort,
                "Work spent on escaping local minima; 0 is plain Lloyd. Default: 1");
    add_shared_options(options);
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    data.read_in_parts(request.obstacle(false));
    return fit_with(
        data, request,
        [&](auto& rows, auto& options) { return fit_kmeans(rows, options, {}, request.execution); },
        [&](auto& parts, auto& options) {
          return fit_kmeans(parts, options, request.parts, request.execution);
        });
  }
};

class Bisect
    : public CenterMethod<BisectingModel, bisecting_model, BisectingOptions, BisectingFit> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add_choice("--strategy", {"best_split", "biggest_inertia", "largest_cluster"},
                       fit_options().strategy, "Which cluster to split. Default: best_split");
    options.add_flag("--refine", fit_options().refine, "Finish with flat k-means");
    add_shared_options(options);
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    return fit_with(data, request, [&](auto& rows, auto& options) {
      return fit_bisecting(rows, options, {}, request.execution);
    });
  }
};

const RegisterMethod kmeans(
    {10, "kmeans", "K-means, refined out of local minima", {"kmeans"}, make<KMeans>});
const RegisterMethod bisect({20, "bisect", "Bisecting k-means", {"bisect"}, make<Bisect>});

}  // namespace
}  // namespace covey::cli
