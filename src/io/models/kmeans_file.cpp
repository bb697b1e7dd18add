#include "covey/kmeans_file.h"

#include <algorithm>
#include <array>

#include "core/require.h"

namespace covey {
namespace {

constexpr std::array<std::string_view, 2> kMetrics = {"euclidean", "cosine"};

ModelFile flat_file(std::string kind, const KMeansModel& model) {
  ModelFile file{.kind = std::move(kind)};
  file.fields.set("metric", kMetrics.at(static_cast<int>(model.metric)));
  file.fields.set("centers", model.centers);
  return file;
}

KMeansModel read_flat(const ModelFile& file, const JsonField& fields) {
  KMeansModel model{.centers = fields["centers"].matrix()};
  if (const auto metric = fields.find("metric")) {
    model.metric = static_cast<KMeansMetric>(metric->choice(kMetrics));
  }
  file.check_columns(model.centers.cols());
  return model;
}

/// The nodes must form one tree, with children after their parent and one leaf for each cluster.
std::vector<BisectingNode> read_nodes(const JsonField& tree, Index k) {
  const Index count = 2 * k - 1;
  const std::vector<Index> left = tree["left"].integers(-1, count - 1, count);
  const std::vector<Index> right = tree["right"].integers(-1, count - 1, count);
  const std::vector<Index> label = tree["label"].integers(-1, k - 1, count);
  const std::vector<double> weight = tree["weight"].numbers(count);
  const std::vector<double> sse = tree["sse"].numbers(count);
  std::vector<BisectingNode> nodes;
  std::vector<int> parents(count), leaves(k);
  for (Index i = 0; i < count; ++i) {
    const bool leaf = label[i] >= 0 && left[i] < 0 && right[i] < 0;
    const bool inner = label[i] < 0 && left[i] > i && right[i] > i;
    const bool sound = leaf ? ++leaves[label[i]] == 1
                            : inner && ++parents[left[i]] == 1 && ++parents[right[i]] == 1;
    if (!sound || (i > 0 && parents[i] == 0)) {
      tree.reject(fmt::format("is not a binary tree with a leaf for each cluster, at node {}", i));
    }
    nodes.push_back({left[i], right[i], static_cast<Label>(label[i]), weight[i], sse[i]});
  }
  return nodes;
}

}  // namespace

ModelFile to_model_file(const KMeansModel& model) { return flat_file("kmeans", model); }

ModelFile to_model_file(const BisectingModel& model) {
  const auto each = [&](auto member) {
    Json::Numbers values;
    for (const BisectingNode& node : model.nodes) values.push_back(node.*member);
    return values;
  };
  Json tree;
  tree.set("left", each(&BisectingNode::left)).set("right", each(&BisectingNode::right));
  tree.set("label", each(&BisectingNode::label)).set("weight", each(&BisectingNode::weight));
  tree.set("sse", each(&BisectingNode::sse)).set("centers", model.node_centers);
  ModelFile file = flat_file("bisect", model.flat);
  file.fields.set("refined", model.refined).set("tree", std::move(tree));
  return file;
}

ModelFile to_model_file(const MiniBatchState& state) {
  ModelFile file = to_model_file(state.model);
  file.fields.set("minibatch", Json().set("weights", state.weights).set("steps", state.steps));
  return file;
}

KMeansModel kmeans_model(const ModelFile& file) {
  const JsonField fields = file.read({"kmeans"});
  fields.allow_only({"metric", "centers", "minibatch"});
  return read_flat(file, fields);
}

std::optional<MiniBatchState> minibatch_state(const ModelFile& file) {
  const std::optional<JsonField> field = file.read({"kmeans"}).find("minibatch");
  if (!field) return std::nullopt;
  MiniBatchState state{kmeans_model(file), {}, (*field)["steps"].integer(0, Index{1} << 53)};
  state.weights = (*field)["weights"].numbers(state.model.centers.rows());
  if (std::ranges::min(state.weights) < 0) (*field)["weights"].reject("holds a negative number");
  return state;
}

BisectingModel bisecting_model(const ModelFile& file) {
  const JsonField fields = file.read({"bisect"});
  fields.allow_only({"metric", "centers", "refined", "tree"});
  const JsonField tree = fields["tree"];
  BisectingModel model;
  model.flat = read_flat(file, fields);
  model.nodes = read_nodes(tree, model.flat.centers.rows());
  model.node_centers = tree["centers"].matrix(std::ssize(model.nodes), model.flat.centers.cols());
  model.refined = fields["refined"].boolean();
  return model;
}

}  // namespace covey
