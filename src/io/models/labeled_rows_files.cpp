// The kinds of model that predict from their training rows.
#include <algorithm>

#include "core/require.h"
#include "covey/hierarchy_file.h"
#include "covey/spectral_file.h"

namespace covey {
namespace {

void write_training(const LabeledRows& training, Json& fields) {
  require<ParameterError>(training.rows.rows() == std::ssize(training.labels),
                          "a model file needs the dense training rows, which this model lacks");
  fields.set("metric", kDistanceNames.at(static_cast<int>(training.distance)));
  fields.set("labels", training.labels).set("rows", training.rows);
}

LabeledRows read_training(const ModelFile& file, const JsonField& fields) {
  LabeledRows training{fields["rows"].matrix(), {}};
  file.check_columns(training.rows.cols());
  const Index n = training.rows.rows();
  std::vector<bool> used(n);
  for (const Index label : fields["labels"].integers(0, n - 1, n)) {
    training.labels.push_back(static_cast<Label>(label));
    used[label] = true;
  }
  const Index first_unused = std::find(used.begin(), used.end(), false) - used.begin();
  if (first_unused < std::ranges::max(training.labels)) {
    fields["labels"].reject(fmt::format("skips cluster {}", first_unused));
  }
  if (const auto metric = fields.find("metric")) {
    training.distance = static_cast<Distance>(metric->choice(kDistanceNames));
  }
  return training;
}

}  // namespace

ModelFile to_model_file(const HierarchyModel& model) {
  ModelFile file{.kind = "hierarchy"};
  file.fields.set("linkage", kLinkageNames.at(static_cast<int>(model.linkage)));
  write_training(model.training, file.fields);
  if (!model.tree.merges.empty()) file.fields.set("merges", linkage_matrix(model.tree));
  return file;
}

HierarchyModel hierarchy_model(const ModelFile& file) {
  const JsonField fields = file.read({"hierarchy"});
  fields.allow_only({"linkage", "metric", "labels", "rows", "merges"});
  HierarchyModel model;
  model.linkage = static_cast<Linkage>(fields["linkage"].choice(kLinkageNames));
  model.training = read_training(file, fields);
  model.n_clusters = std::ranges::max(model.training.labels) + 1;
  const Index n_merges = model.training.rows.rows() - 1;
  if (n_merges > 0) model.tree = dendrogram_of(fields["merges"].matrix(n_merges, 4));
  return model;
}

ModelFile to_model_file(const SpectralModel& model) {
  ModelFile file{.kind = "spectral"};
  file.fields.set("eigenvalues", model.eigenvalues);
  write_training(model.training, file.fields);
  return file;
}

SpectralModel spectral_model(const ModelFile& file) {
  const JsonField fields = file.read({"spectral"});
  fields.allow_only({"eigenvalues", "metric", "labels", "rows"});
  SpectralModel model;
  model.eigenvalues = fields["eigenvalues"].numbers();
  model.training = read_training(file, fields);
  if (model.training.distance != Distance::euclidean) fields["metric"].reject("is not euclidean");
  model.n_clusters = std::ranges::max(model.training.labels) + 1;
  return model;
}

}  // namespace covey
