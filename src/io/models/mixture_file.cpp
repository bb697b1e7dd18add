#include "covey/mixture_file.h"

#include <array>

#include "core/require.h"
#include "io/models/emission_fields.h"

namespace covey {
namespace {

constexpr std::array<std::string_view, 2> kWeightPriors = {"dirichlet_process",
                                                           "dirichlet_distribution"};

Json write_posterior(const BayesianPosterior& posterior) {
  const BayesianPrior& given = posterior.prior;
  Json prior, object;
  prior.set("weights", kWeightPriors.at(static_cast<int>(given.weight_prior)));
  prior.set("weight_concentration", *given.weight_concentration)
      .set("mean_precision", given.mean_precision);
  prior.set("mean", given.mean)
      .set("degrees_of_freedom", *given.degrees_of_freedom)
      .set("covariance", given.covariance);
  object.set("prior", std::move(prior)).set("concentrations", posterior.concentrations);
  if (!posterior.rest_concentrations.empty())
    object.set("rest_concentrations", posterior.rest_concentrations);
  object.set("mean_precisions", posterior.mean_precisions)
      .set("degrees_of_freedom", posterior.degrees_of_freedom);
  return object;
}

std::vector<double> numbers_or_none(const JsonField& object, std::string_view key) {
  const auto field = object.find(key);
  return field ? field->numbers() : std::vector<double>();
}

BayesianPosterior read_posterior(const JsonField& object) {
  const JsonField prior = object["prior"];
  return {{static_cast<WeightPrior>(prior["weights"].choice(kWeightPriors)),
           prior["weight_concentration"].number(), prior["mean_precision"].number(),
           prior["mean"].numbers(), prior["degrees_of_freedom"].number(),
           prior["covariance"].numbers()},
          object["concentrations"].numbers(),
          numbers_or_none(object, "rest_concentrations"),
          object["mean_precisions"].numbers(),
          object["degrees_of_freedom"].numbers()};
}

CategoricalEmission read_categorical(const JsonField& fields, std::vector<ColumnSymbols>& symbols) {
  CategoricalEmission model;
  for (const JsonField& table : fields["probabilities"].items())
    model.probabilities.push_back(table.matrix());
  const auto listed = fields.find("symbols");
  symbols =
      read_symbols(listed ? listed->items(model.n_features()) : std::vector<JsonField>(), model);
  return model;
}

}  // namespace

ModelFile to_model_file(const MixtureModel& model, const std::vector<ColumnSymbols>& symbols) {
  validate(model);
  ModelFile file{.kind = "mixture"};
  Json& fields = file.fields;
  fields.set("family", name(model.family())).set("weights", model.weights);
  if (const auto* gaussian = std::get_if<GaussianEmission>(&model.components)) {
    write_gaussian(*gaussian, fields);
  } else if (const auto* poisson = std::get_if<PoissonEmission>(&model.components)) {
    fields.set("rates", poisson->rates);
  } else {
    const auto& tables = std::get<CategoricalEmission>(model.components).probabilities;
    if (!symbols.empty()) fields.set("symbols", write_symbols(symbols));
    fields.set("probabilities", Json::Array(tables.begin(), tables.end()));
    // Symbols that do not suit the tables would give a file that cannot be read.
    mixture_model(file);
  }
  if (model.posterior) fields.set("posterior", write_posterior(*model.posterior));
  if (model.weight_seen > 0) fields.set("weight_seen", model.weight_seen);
  if (model.family() == MixtureFamily::gaussian && !model.min_variance.empty())
    fields.set("min_variance", model.min_variance);
  return file;
}

SavedMixture mixture_model(const ModelFile& file) {
  using enum MixtureFamily;
  const JsonField fields = file.read({"mixture"});
  const std::array families = {name(gaussian), name(poisson), name(categorical)};
  const auto family = static_cast<MixtureFamily>(fields["family"].choice(families));
  SavedMixture saved;
  MixtureModel& model = saved.model;
  if (family == gaussian) {
    fields.allow_only({"family", "weights", "covariance_type", "means", "covariances", "posterior",
                       "weight_seen", "min_variance"});
    model.components = read_gaussian(fields);
    if (const auto posterior = fields.find("posterior"))
      model.posterior = read_posterior(*posterior);
    model.min_variance = numbers_or_none(fields, "min_variance");
  } else if (family == poisson) {
    fields.allow_only({"family", "weights", "rates", "weight_seen"});
    model.components = PoissonEmission{fields["rates"].matrix()};
  } else {
    fields.allow_only({"family", "weights", "symbols", "probabilities", "weight_seen"});
    model.components = read_categorical(fields, saved.symbols);
  }
  model.weights = fields["weights"].numbers();
  if (const auto seen = fields.find("weight_seen")) model.weight_seen = seen->number();
  validate_as_data(model);
  file.check_columns(model.n_features());
  require<DataError>(family == gaussian || file.scaling.kind == ScalingKind::none,
                     "a {} mixture cannot have a scaling", name(family));
  return saved;
}

}  // namespace covey
