// covey fit hierarchy and covey fit spectral
#include <algorithm>
#include <numeric>

#include "core/require.h"
#include "covey/hierarchy_file.h"
#include "covey/spectral_file.h"
#include "io/text.h"
#include "method.h"
#include "text.h"

namespace covey::cli {
namespace {

Objective sse(std::span<const double> errors) {
  return {"sse", std::reduce(errors.begin(), errors.end())};
}

/// Both models give a new row the cluster of its nearest training row.
template <class Model, Model (*read_model)(const ModelFile&)>
class NearestRowMethod : public Method {
 public:
  Output predict(const ModelFile& file, Dataset& data, const PredictRequest& request) override {
    require<ParameterError>(!request.probabilities,
                            "a {} model gives no probabilities; fit a mixture for those",
                            file.kind);
    const Model model = read_model(file);
    const DenseView rows = data.numbers({}, model.training.rows.cols());
    return {{label_column("cluster", covey::predict(model, rows, request.execution))}};
  }

  Score score(const ModelFile& file, Dataset& data, const ScoreRequest& request) override {
    const Model model = read_model(file);
    const DenseView rows = data.numbers({}, model.training.rows.cols());
    std::vector<Label> labels = covey::predict(model, rows, request.execution);
    std::vector<double> errors = squared_errors(model.training, rows, labels);
    Score score{.objective = sse(errors)};
    score.per_row.columns = {label_column("cluster", std::move(labels)),
                             number_column("squared_distance", std::move(errors))};
    return score;
  }

  std::string describe(const ModelFile& file) override {
    Model model = read_model(file);
    const std::string particulars = describe_particulars(model);
    model.training.rows = file.scaling.undo(model.training.rows);
    const Matrix<double> means = cluster_means(model.training);
    const bool scaled = file.scaling.kind != ScalingKind::none;
    return particulars + format_matrix(scaled ? "Means, in the original units" : "Means",
                                       numbered("cluster ", means.rows()),
                                       column_names(file, means.cols()), means);
  }

 protected:
  virtual std::string describe_particulars(const Model& model) const = 0;

  static void record(const Model& model, const FitSummary& summary, Fit& fit) {
    fit.model = to_model_file(model);
    fit.k = model.n_clusters;
    fit.labels = model.training.labels;
    fit.objective = sse(squared_errors(model.training, model.training.rows, fit.labels));
    fit.summary = summary;
  }
};

class Hierarchy : public NearestRowMethod<HierarchyModel, hierarchy_model> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add_choice("--linkage", {kLinkageNames.begin(), kLinkageNames.end()}, options_.linkage,
                       "Default: ward");
    options.add_choice("--metric", {kDistanceNames.begin(), kDistanceNames.end()},
                       options_.distance,
                       "Default: euclidean, which ward, centroid and median need");
    options.add("--height", "X", options_.height,
                "Cut the tree at this height, in scaled units, in place of -k");
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    require<ParameterError>(!options_.height || !request.k, "give -k or --height, not both");
    require<ParameterError>(options_.height.value_or(0) >= 0, "--height is {}; expected 0 or more",
                            options_.height.value_or(0));
    // Standardising would move the origin, from which these two measure their angles.
    const bool angular =
        options_.distance == Distance::cosine || options_.distance == Distance::correlation;
    const DenseView rows = data.numbers({.auto_scale = !angular});
    LinkageFit built = linkage(rows, options_, request.execution);
    Fit fit;
    if (!options_.height) {
      const auto cut = [&](Index k) { return cut_by_count(built.tree, k); };
      options_.n_clusters = settle_k(rows, request, cut, fit.evidence);
    }
    if (request.report) fit.details.linkage = linkage_matrix(built.tree);
    fit.details.silhouettes = true;
    record(cut_hierarchy(rows, std::move(built.tree), options_), built.summary, fit);
    return fit;
  }

  std::string describe_particulars(const HierarchyModel& model) const override {
    const std::vector<Merge>& merges = model.tree.merges;
    std::vector<std::string> heights;
    for (Index k = 1; k <= std::min(std::ssize(merges), model.n_clusters + 2); ++k) {
      heights.push_back(io::readable(merges[merges.size() - k].height, 4));
    }
    return format_fact("Linkage",
                       fmt::format("{}, {}", kLinkageNames.at(static_cast<int>(model.linkage)),
                                   kDistanceNames.at(static_cast<int>(model.training.distance)))) +
           format_fact("Top heights", format_list(heights));
  }

  HierarchyOptions options_;
};

class Spectral : public NearestRowMethod<SpectralModel, spectral_model> {
  void add_options(Verb verb, const Options& options) override {
    if (verb != Verb::fit) return;
    options.add_choice("--affinity", {"self_tuning", "rbf", "nearest_neighbors"}, affinity_,
                       "Default: self_tuning, or rbf with --gamma");
    options.add("--gamma", "X", gamma_, "Of the rbf affinity, in scaled units. Default: 1");
    options.add("--neighbors", "N", options_.n_neighbors, "Of the sparse affinities. Default: 10");
    options.add_choice("--assign-labels", {"kmeans", "discretize", "cluster_qr"},
                       options_.assign_labels, "Default: kmeans");
    options.add("--max-iter", "N", options_.max_iter, "Of the eigensolver. Default: 500");
    options.add("--tol", "X", options_.eigen_tol, "Of the eigenvalues. Default: 1e-6");
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    options_.affinity = affinity_.value_or(gamma_ ? Affinity::rbf : Affinity::self_tuning);
    require<ParameterError>(!gamma_ || options_.affinity == Affinity::rbf,
                            "--gamma applies only to --affinity rbf");
    options_.gamma = gamma_.value_or(options_.gamma);
    options_.seed = request.seed;
    const KRange k = request.k.value_or(KRange{options_.min_clusters, options_.max_clusters});
    options_.n_clusters = k.single() ? std::optional(k.first) : std::nullopt;
    options_.min_clusters = k.first;
    options_.max_clusters = k.last;
    const SpectralFit result = fit_spectral(data.numbers(), options_, request.execution);
    Fit fit;
    record(result.model, result.summary, fit);
    fit.extra.set("normalized_cut", result.summary.normalized_cut);
    fit.details.eigenvalues = result.model.eigenvalues;
    if (!k.single()) fit.evidence = eigengaps(result.model, k.first);
    return fit;
  }

  static KEvidence eigengaps(const SpectralModel& model, Index first) {
    KEvidence evidence{
        .k = {},
        .criteria = {{"Eigengap", {}}},
        .reason =
            fmt::format("The eigenvalues rise most steeply after the first {}.", model.n_clusters)};
    for (Index k = first; k < std::ssize(model.eigenvalues); ++k) {
      evidence.k.push_back(k);
      evidence.criteria[0].values.push_back(eigengap(model.eigenvalues, k));
    }
    return evidence;
  }

  std::string describe_particulars(const SpectralModel& model) const override {
    std::vector<std::string> values(model.eigenvalues.size());
    std::ranges::transform(model.eigenvalues, values.begin(),
                           [](double value) { return io::readable(value, 3); });
    return format_fact("Eigenvalues", format_list(values));
  }

  SpectralOptions options_;
  std::optional<Affinity> affinity_;
  std::optional<double> gamma_;
};

const RegisterMethod hierarchy(
    {30, "hierarchy", "Hierarchical clustering", {"hierarchy"}, make<Hierarchy>});
const RegisterMethod spectral({40,
                               "spectral",
                               "Spectral clustering, for clusters of any shape",
                               {"spectral"},
                               make<Spectral>});

}  // namespace
}  // namespace covey::cli
