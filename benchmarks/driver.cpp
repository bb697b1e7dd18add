// Times one operation through the public C++ interface, for interfaces.py.
//
//     driver JOB PATIENCE
//
// JOB is a JSON object that names the family, the operation, the files and the options.
#include <covey/hierarchy_file.h>
#include <covey/hmm_file.h>
#include <covey/hmm_fit.h>
#include <covey/kmeans_file.h>
#include <covey/metrics.h>
#include <covey/mixture_file.h>
#include <covey/report.h>
#include <covey/spectral_file.h>
#include <malloc.h>

#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>

namespace {

using namespace covey;

/// Runs the operation once, and returns its objective or NaN.
using Run = std::function<double()>;
using Runs = std::map<std::string, Run>;

template <class Call>
Run unjudged(const Call& call) {
  return [call] {
    call();
    return std::nan("");
  };
}

TableNumbers read_array(const std::string& path) {
  Table table{InputFile(path)};
  std::vector<Index> columns(table.columns().size());
  std::iota(columns.begin(), columns.end(), 0);
  return table.numbers(columns, MissingValues::keep);
}

struct Job {
  explicit Job(const Json& json) : fields(json), numbers(read_array(text("X"))) {
    if (fields.find("model")) file = load_model(text("model"));
  }

  std::string text(std::string_view key) const {
    const auto field = fields.find(key);
    return field ? field->text() : "";
  }
  Index count(std::string_view key) const { return fields[key].integer(); }
  int iterations() const { return static_cast<int>(count("iterations")); }
  template <class T>
  std::vector<T> integers(std::string_view key) const {
    return read_array(text(key)).view().visit(
        [](auto array) { return std::vector<T>(array.data(), array.data() + array.size()); });
  }
  /// Calls `fill` with room for `cols` results a row, in the rows' own precision.
  template <class Fill>
  void with_table(Index cols, Fill fill) const {
    rows.visit([&]<class T>(MatrixView<T>) {
      const auto room = std::make_unique_for_overwrite<T[]>(rows.rows() * cols);
      fill(MatrixSpan<T>(room.get(), rows.rows(), cols));
    });
  }

  JsonField fields;
  TableNumbers numbers;
  DenseView rows = numbers.view();
  Index k = count("k");
  double n = static_cast<double>(rows.rows());
  ModelFile file;
};

/// What every model has. `read` takes it out of a file, and `label` predicts.
template <class Read, class Predict>
Runs common_runs(const Job& job, Read read, const Predict& label) {
  const auto model = read(job.file);
  const auto save = [&job, model] {
    if constexpr (requires { to_model_file(model); }) {
      save_model(to_model_file(model), job.text("output"));
    } else {
      save_model(to_model_file(model.model, model.symbols), job.text("output"));
    }
  };
  const auto report = [&job, model, label] {
    const auto labels = label(model);
    Report page;
    page.labels = labels;
    page.k = job.k;
    page.data = job.rows;
    render_report(page);
  };
  return {{"predict", unjudged([=] { label(model); })},
          {"save", unjudged(save)},
          {"load", unjudged([&job, read] { read(load_model(job.text("model"))); })},
          {"report", unjudged(report)}};
}

template <class Read>
Runs common_runs(const Job& job, Read read) {
  return common_runs(job, read, [&job](const auto& model) { return predict(model, job.rows); });
}

Runs kmeans_runs(const Job& job) {
  if (job.text("method") == "bisect") {
    Runs runs = common_runs(job, bisecting_model);
    runs["fit"] = [&] { return fit_bisecting(job.rows, {.n_clusters = job.k}).sse; };
    runs["score"] = [&, model = bisecting_model(job.file)] { return assign(model, job.rows).sse; };
    return runs;
  }
  Runs runs = common_runs(job, kmeans_model);
  if (const auto state = minibatch_state(job.file)) {
    const MiniBatchOptions options{.n_clusters = job.k};
    runs["fit"] = [=, &job] { return fit_minibatch(job.rows, options).sse; };
    runs["partial_fit"] = unjudged([=, &job] { partial_fit(*state, job.rows, options); });
    return runs;
  }
  const KMeansModel model = kmeans_model(job.file);
  const KMeansOptions from_start{.n_clusters = job.k,
                                 .initial_centers = model.centers,
                                 .max_iter = job.iterations(),
                                 .tol = 0};
  runs["fit"] = [&] { return fit_kmeans(job.rows, {.n_clusters = job.k}).sse; };
  runs["iterate"] = [=, &job] { return fit_kmeans(job.rows, from_start).sse; };
  runs["seed"] = unjudged([&] { kmeans_plus_plus(job.rows, job.k); });
  runs["score"] = [=, &job] { return assign(model, job.rows).sse; };
  runs["transform"] = unjudged(
      [=, &job] { job.with_table(job.k, [&](auto table) { transform(model, job.rows, table); }); });
  return runs;
}

Runs metrics_runs(const Job& job) {
  const auto labels = job.integers<Label>("labels");
  return {{"silhouette", [=, &job] { return silhouette_score(job.rows, labels); }},
          {"calinski_harabasz", [=, &job] { return calinski_harabasz_score(job.rows, labels); }},
          {"davies_bouldin", [=, &job] { return davies_bouldin_score(job.rows, labels); }}};
}

Runs mixture_runs(const Job& job) {
  const MixtureModel model = mixture_model(job.file).model;
  const PreparedMixture prepared(model);
  Runs runs = common_runs(job, mixture_model,
                          [=, &job](const auto&) { return predict(prepared, job.rows); });
  MixtureOptions options{.n_components = job.k, .family = model.family()};
  if (const auto* gaussians = std::get_if<GaussianEmission>(&model.components)) {
    options.covariance_type = gaussians->covariance_type;
  }
  if (model.posterior) options.bayesian.emplace();
  runs["fit"] = unjudged([=, &job] { fit_mixture(job.rows, options); });
  options.init = MixtureInit::random_from_data;
  if (job.fields.find("start")) {
    options.start = mixture_model(load_model(job.text("start"))).model;
    options.reg_covar = 1e-6;
  }
  options.max_iter = job.iterations();
  options.tol = 0;
  runs["iterate"] = unjudged([=, &job] { fit_mixture(job.rows, options); });
  runs["score"] = [=, &job] { return score(prepared, job.rows).log_likelihood / job.n; };
  runs["predict_proba"] = unjudged([=, &job] {
    job.with_table(job.k, [&](auto table) { predict_proba(prepared, job.rows, table); });
  });
  runs["sample"] = unjudged([=, &job] { sample(model, job.count("n_samples")); });
  return runs;
}

Runs hmm_runs(const Job& job) {
  const HmmModel model = hmm_model(job.file).model;
  const auto data = [&job, lengths = job.integers<Index>("lengths")] {
    return Sequences{job.rows, lengths};
  };
  Runs runs = common_runs(
      job, hmm_model, [=](const SavedHmm& saved) { return decode(saved.model, data()).states; });
  runs["fit"] = [=, &job] {
    HmmModel outline{.emission = CategoricalEmission{}};
    if (job.text("kind") == "diag")
      outline.emission = GaussianEmission{CovarianceType::diag, {}, {}};
    if (job.text("kind") == "poisson") outline.emission = PoissonEmission{};
    return fit_hmm(outline, data(), {.n_states = job.k}).summary.objective_history.back() / job.n;
  };
  runs["iterate"] = [=, &job] {
    const HmmFit fit = fit_hmm(model, data(), {.max_iter = job.iterations(), .tol = 0});
    return fit.summary.objective_history.back() / job.n;
  };
  runs["score"] = [=, &job] { return log_likelihood(model, data()) / job.n; };
  runs["predict_proba"] = unjudged([=, &job] {
    const auto room = std::make_unique_for_overwrite<double[]>(job.rows.rows() * job.k);
    smooth(model, data(), {room.get(), job.rows.rows(), job.k});
  });
  runs["sample"] = unjudged([=, &job] {
    Random random(0);
    sample(model, job.count("n_samples"), random);
  });
  return runs;
}

double heights(const Dendrogram& tree) {
  double sum = 0;
  for (const Merge& merge : tree.merges) sum += merge.height;
  return sum;
}

Runs hierarchy_runs(const Job& job) {
  Runs runs = job.file.kind.empty() ? Runs{} : common_runs(job, hierarchy_model);
  HierarchyOptions options;
  options.n_clusters = job.k;
  options.linkage = static_cast<Linkage>(job.fields["linkage"].choice(kLinkageNames));
  if (const auto metric = job.fields.find("metric")) {
    options.distance = static_cast<Distance>(metric->choice(kDistanceNames));
  }
  runs["fit"] = [=, &job] { return heights(fit_hierarchy(job.rows, options).model.tree); };
  runs["linkage"] = [=, &job] {
    if (!job.fields.find("given")) return heights(linkage(job.rows, options).tree);
    const auto column = std::get<MatrixSpan<double>>(job.numbers.values);
    const std::span<const double> condensed(column.data(), column.size());
    return heights(linkage(PairwiseDistances(condensed), options).tree);
  };
  return runs;
}

Runs spectral_runs(const Job& job) {
  constexpr std::array<std::string_view, 3> kAffinities = {"self_tuning", "rbf",
                                                           "nearest_neighbors"};
  const SpectralOptions options{
      .n_clusters = job.k,
      .affinity = static_cast<Affinity>(job.fields["affinity"].choice(kAffinities))};
  Runs runs = common_runs(job, spectral_model);
  runs["fit"] = [=, &job] { return fit_spectral(job.rows, options).summary.normalized_cut; };
  return runs;
}

double memory_mb(std::string_view field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes / 1024;
}

/// Follows measure.py.
Json measure(const Run& run, double patience) {
  constexpr int kMinRepeats = 3;
  constexpr int kMaxRepeats = 500;
  Json result;
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
  const double before = memory_mb("VmRSS:");
  double best = INFINITY;
  double total = 0;
  for (int count = 0; count < kMaxRepeats; ++count) {
    if (count > 1 && total >= (count < kMinRepeats ? patience : patience / 20)) break;
    const auto start = std::chrono::steady_clock::now();
    const double objective = run();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::min(best, seconds.count());
    total += seconds.count();
    if (count == 0) result.set("memory", memory_mb("VmHWM:") - before).set("objective", objective);
  }
  return result.set("seconds", best);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: driver JOB PATIENCE");
  const std::map<std::string, Runs (*)(const Job&)> families = {
      {"kmeans", kmeans_runs}, {"metrics", metrics_runs},     {"mixture", mixture_runs},
      {"hmm", hmm_runs},       {"hierarchy", hierarchy_runs}, {"spectral", spectral_runs}};
  const Json json = Json::parse(argv[1]);
  const Job job(json);
  const Runs runs = families.at(job.text("family"))(job);
  std::cout << measure(runs.at(job.text("operation")), std::stod(argv[2])).dump() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
