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
template <class Model, Model (*read_model)(const ModelFile&), class FitOptions>
class CenterMethod : public Method {
 public:
  Output predict(const ModelFile& file, Dataset& data, const PredictRequest& request) override {
    require<ParameterError>(!request.probabilities,
                            "a {} model gives no probabilities; fit a mixture for those",
                            file.kind);
    const Model model = read_model(file);
    const DenseView rows = data.numbers({}, flat(model).centers.cols());
    return {{label_column("cluster", covey::predict(model, rows, request.execution))}};
  }

  Score score(const ModelFile& file, Dataset& data, const ScoreRequest& request) override {
    const Model model = read_model(file);
    const DenseView rows = data.numbers({}, flat(model).centers.cols());
    Assignment assignment = assign(model, rows, {}, request.execution);
    Score score{.objective = {"sse", assignment.sse}};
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

  template <class Fitter>
  Fit fit_with(const Fitter& fitter, Dataset& data, const FitRequest& request) {
    // Standardising would move the origin, from which the cosine measures its angles.
    const DenseView rows = data.numbers({.auto_scale = options_.metric == KMeansMetric::euclidean});
    const auto fit_k = [&](Index k) {
      FitOptions options = options_;
      options.n_clusters = k;
      options.seed = request.seed;
      return fitter(rows, options, {}, request.execution);
    };
    Fit fit;
    fit.k = settle_k(rows, request, [&](Index k) { return fit_k(k).labels; }, fit.evidence);
    auto result = fit_k(fit.k);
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
};

class KMeans : public CenterMethod<KMeansModel, kmeans_model, KMeansOptions> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add("--effort", "X", fit_options().effort,
                "Work spent on escaping local minima; 0 is plain Lloyd. Default: 1");
    add_shared_options(options);
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    return fit_with(fit_kmeans, data, request);
  }
};

class Bisect : public CenterMethod<BisectingModel, bisecting_model, BisectingOptions> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add_choice("--strategy", {"best_split", "biggest_inertia", "largest_cluster"},
                       fit_options().strategy, "Which cluster to split. Default: best_split");
    options.add_flag("--refine", fit_options().refine, "Finish with flat k-means");
    add_shared_options(options);
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    return fit_with(fit_bisecting, data, request);
  }
};

const RegisterMethod kmeans(
    {10, "kmeans", "K-means, refined out of local minima", {"kmeans"}, make<KMeans>});
const RegisterMethod bisect({20, "bisect", "Bisecting k-means", {"bisect"}, make<Bisect>});

}  // namespace
}  // namespace covey::cli
