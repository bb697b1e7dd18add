#include <array>
#include <cmath>
#include <set>

#include "covey/speech_file.h"
#include "emissions/gaussian_mixture.h"
#include "io/models/emission_fields.h"
#include "io/text.h"
#include "speech/front_end.h"
#include "speech/limits.h"

namespace covey {
namespace {

/// In the order of `Normalization`.
constexpr std::array<std::string_view, 4> kNormalizations = {"none", "level", "mean",
                                                             "mean_variance"};

bool is_integer(std::string_view text) {
  if (text.size() > 1 && text[0] == '-') text.remove_prefix(1);
  return std::ranges::all_of(text, io::is_digit);
}

void validate(const WordModel& word, Index n_features, std::string_view name) try {
  const GaussianMixtureEmission& emission = word.emission;
  validate(emission);
  require<ParameterError>(emission.components.covariance_type == CovarianceType::diag,
                          "the covariances are not diagonal");
  require<ParameterError>(
      emission.n_components() == word.n_states() && emission.n_features() == n_features,
      "the emission has {} states of {} features; expected {} of {}", emission.n_components(),
      emission.n_features(), word.n_states(), n_features);
  for (const double stay : word.stay) {
    require<ParameterError>(stay > 0 && stay < 1, "stay holds {}; expected above 0 and below 1",
                            stay);
  }
} catch (const ParameterError& error) {
  fail<ParameterError>("in the model of {}: {}", name, error.what());
}

Json write_features(const MfccOptions& options) {
  Json object;
  object.set("sample_rate", *options.sample_rate).set("window", options.window);
  object.set("step", options.step).set("preemphasis", options.preemphasis);
  object.set("n_filters", options.n_filters).set("low_frequency", options.low_frequency);
  object.set("high_frequency", speech::high_frequency(options));
  object.set("n_coefficients", options.n_coefficients).set("dynamic_range", options.dynamic_range);
  object.set("normalization", kNormalizations.at(static_cast<int>(options.normalization)));
  return object.set("deltas", options.deltas).set("delta_width", options.delta_width);
}

/// No field has a default, so that a later release's defaults cannot change an old model.
MfccOptions read_features(const JsonField& field) {
  field.allow_only({"sample_rate", "window", "step", "preemphasis", "n_filters", "low_frequency",
                    "high_frequency", "n_coefficients", "dynamic_range", "normalization", "deltas",
                    "delta_width"});
  return {
      .sample_rate = static_cast<int>(field["sample_rate"].integer()),
      .window = field["window"].number(),
      .step = field["step"].number(),
      .preemphasis = field["preemphasis"].number(),
      .n_filters = field["n_filters"].integer(),
      .low_frequency = field["low_frequency"].number(),
      .high_frequency = field["high_frequency"].number(),
      .n_coefficients = field["n_coefficients"].integer(),
      .dynamic_range = field["dynamic_range"].extended_number(),
      .normalization = static_cast<Normalization>(field["normalization"].choice(kNormalizations)),
      .deltas = static_cast<int>(field["deltas"].integer()),
      .delta_width = field["delta_width"].integer()};
}

Json write_word(const WordModel& word) {
  Json object;
  if (!word.word.empty()) object.set("word", word.word);
  object.set("stay", word.stay).set("weights", word.emission.weights);
  write_gaussian(word.emission.components, object);
  return object;
}

WordModel read_word(const JsonField& field) {
  field.allow_only({"word", "stay", "weights", "covariance_type", "means", "covariances"});
  const auto name = field.find("word");
  return {name ? name->text() : "",
          field["stay"].numbers(),
          {field["weights"].matrix(), read_gaussian(field)}};
}

}  // namespace

void validate(const SpeechModel& model) {
  const Index n_features = speech::FrontEnd(model.features).n_features();
  speech::check_settings(model.features, model.word_penalty);
  require<ParameterError>(!model.words.empty() && std::ssize(model.words) <= speech::kMostWords,
                          "the model has {} words; expected 1 to {}", model.words.size(),
                          speech::kMostWords);
  std::set<std::string> seen;
  for (const WordModel& word : model.words) {
    require<ParameterError>(!word.word.empty(), "word {} has no name", seen.size());
    require<ParameterError>(seen.insert(io::lower_case(word.word)).second,
                            "the model has the word {} twice", io::excerpt(word.word));
    require<ParameterError>(!model.integer_words || is_integer(word.word),
                            "integer_words is set, but {} is no integer", io::excerpt(word.word));
    validate(word, n_features, io::excerpt(word.word));
  }
  validate(model.silence, n_features, "silence");
}

HmmModel to_hmm(const WordModel& word) {
  const Index k = word.n_states();
  MarkovChain chain = make_chain(k, Topology::left_to_right());
  const std::span<double> arcs = chain.transitions.probabilities();
  for (Index s = 0; s + 1 < k; ++s) {
    arcs[chain.transitions.find_arc(s, s)] = word.stay[s];
    arcs[chain.transitions.find_arc(s, s + 1)] = 1 - word.stay[s];
  }
  chain.end.assign(k - 1, 0);
  chain.end.push_back(1);
  return {std::move(chain), word.emission};
}

ModelFile to_model_file(const SpeechModel& model) {
  validate(model);
  Json::Array words;
  for (const WordModel& word : model.words) words.push_back(write_word(word));
  ModelFile file{.kind = "speech"};
  file.fields.set("features", write_features(model.features));
  file.fields.set("word_penalty", model.word_penalty);
  if (model.integer_words) file.fields.set("integer_words", true);
  file.fields.set("words", std::move(words)).set("silence", write_word(model.silence));
  return file;
}

SpeechModel speech_model(const ModelFile& file) {
  const JsonField fields = file.read({"speech"});
  fields.allow_only({"features", "word_penalty", "integer_words", "words", "silence"});
  require<DataError>(file.columns.empty() && file.scaling.kind == ScalingKind::none,
                     "a speech model cannot have columns or a scaling");
  SpeechModel model{.features = read_features(fields["features"]),
                    .silence = read_word(fields["silence"]),
                    .word_penalty = fields["word_penalty"].number()};
  if (const auto integers = fields.find("integer_words")) model.integer_words = integers->boolean();
  for (const JsonField& word : fields["words"].items()) model.words.push_back(read_word(word));
  validate_as_data(model);
  return model;
}

}  // namespace covey
