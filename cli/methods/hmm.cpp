// The hmm method: what predict, score and sample do with a saved HMM. hmm_fitter.cpp fits one.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "emission_columns.h"
#include "hmm_fitter.h"
#include "hmm_parts.h"
#include "hmm_text.h"
#include "text.h"

namespace covey::cli {
namespace {

/// The titles of `expected_observations`.
std::vector<std::string> observation_names(const SavedHmm& saved, const ModelFile& file) {
  std::vector<std::string> names;
  for (const ColumnSymbols& column : saved.symbols) {
    for (const std::string& symbol : names_of(column)) names.push_back("p " + symbol);
  }
  return names.empty() ? column_names(file, n_features(saved.model.emission)) : names;
}

class Hmm : public Method {
  void add_options(Verb verb, const Options& options) override {
    if (verb == Verb::sample) return;
    arguments_.declare(verb, options);
    if (verb == Verb::fit) fitter_->declare(options);
    if (verb != Verb::predict) return;
    options.add_choice("--decoder", {"viterbi", "map"}, decoder_,
                       "The best path, or each row's best state. Default: viterbi");
    options.add_flag("--filtered", filtered_, "States and probabilities that use no later row");
    options.add("--best", "N", n_best_, "The N most probable paths of one sequence");
    options.add("--forecast", "N", n_ahead_, "The N steps that follow the last sequence");
  }

  Fit fit(Dataset& data, const FitRequest& request) override { return fitter_->fit(data, request); }

  Output predict(const ModelFile& file, Dataset& data, const PredictRequest& request) override {
    require<ParameterError>(
        filtered_ + n_best_.has_value() + n_ahead_.has_value() + decoder_.has_value() <= 1,
        "--decoder, --filtered, --best and --forecast exclude each other");
    SavedHmm saved = hmm_model(file);
    const bool plain =
        !request.probabilities && !filtered_ && !n_best_ && !n_ahead_ && decoder_ != Decoder::map;
    if (data.read_in_parts(plain ? obstacle_to_parts(arguments_, data)
                                 : "anything but the best path")) {
      if (!paths_) {
        const SequenceParts input(data, arguments_, saved, true, {}, request.execution);
        paths_.emplace(saved.model, input.parts(), request.execution);
      }
      return {{label_column("state", paths_->take(data.table().rows()), saved.states)}};
    }
    const SequenceInput input(data, arguments_, saved, true);
    return input.located([&] {
      if (n_best_) return list_paths(saved, input, request.execution);
      if (n_ahead_) return look_ahead(saved, file, input, request.execution);
      return label_rows(saved, input, request);
    });
  }

  Output label_rows(const SavedHmm& saved, const SequenceInput& input,
                    const PredictRequest& request) const {
    const Sequences data = input.sequences();
    Matrix<double> table;
    if (request.probabilities || filtered_) {
      table = Matrix<double>(data.rows(), saved.model.n_states());
      (filtered_ ? filter : smooth)(saved.model, data, table.span(), request.execution);
    }
    std::vector<Label> states;
    for (Index i = 0; filtered_ && i < table.rows(); ++i) {
      states.push_back(
          static_cast<Label>(std::max_element(table.row(i), table.row(i + 1)) - table.row(i)));
    }
    if (!filtered_) {
      states =
          decode(saved.model, data, decoder_.value_or(Decoder::viterbi), request.execution).states;
    }
    return input.output(std::move(states), std::move(table), saved);
  }

  Output list_paths(const SavedHmm& saved, const SequenceInput& input,
                    const Execution& execution) const {
    const std::vector<std::string> names =
        saved.states.empty() ? numbered("", saved.model.n_states()) : saved.states;
    const double jacobian = input.total_log_jacobian();
    std::vector<Label> ranks;
    std::vector<double> scores;
    std::vector<std::string> texts;
    for (const ScoredPath& path : best_paths(saved.model, input.sequences(), *n_best_, execution)) {
      ranks.push_back(static_cast<Label>(ranks.size()));
      scores.push_back(path.log_probability + jacobian);
      std::string& text = texts.emplace_back();
      for (const Label state : path.states)
        text.append(text.empty() ? "" : " > ").append(names[state]);
    }
    return {{label_column("rank", ranks, numbered("", std::ssize(ranks), 1)),
             number_column("log_probability", scores), label_column("path", ranks, texts)},
            std::ssize(ranks)};
  }

  Output look_ahead(const SavedHmm& saved, const ModelFile& file, const SequenceInput& input,
                    const Execution& execution) const {
    require<ParameterError>(file.scaling.kind != ScalingKind::log,
                            "--forecast does not suit a model of logarithms");
    Forecast ahead = forecast(saved.model, input.sequences(), *n_ahead_, execution);
    std::vector<Label> steps(*n_ahead_);
    std::iota(steps.begin(), steps.end(), 1);
    Output output{{label_column("step", std::move(steps))}, n_ahead_};
    append_columns(output, probability_titles(saved), std::move(ahead.states));
    if (ahead.observations.cols() > 0) {
      append_columns(output, observation_names(saved, file), file.scaling.undo(ahead.observations));
    }
    return output;
  }

  Score score(const ModelFile& file, Dataset& data, const ScoreRequest& request) override {
    SavedHmm saved = hmm_model(file);
    if (data.read_in_parts(request.per_row ? "--per-row" : obstacle_to_parts(arguments_, data))) {
      const SequenceParts input(data, arguments_, saved, true, {}, request.execution);
      const PartsScore all = covey::score(saved.model, input.parts(), false, request.execution);
      return {{"log_likelihood", all.objective + input.log_jacobian()},
              Json().set("rows", all.rows).set("sequences", input.parts().sequences()),
              {},
              true};
    }
    const SequenceInput input(data, arguments_, saved, true);
    std::vector<double> scores = log_likelihoods(saved.model, input.sequences(), request.execution);
    std::ranges::transform(scores, input.log_jacobians(), scores.begin(), std::plus());
    Score score{{"log_likelihood", std::reduce(scores.begin(), scores.end())}};
    if (!data.is_table()) score.extra.set("rows", input.sequences().rows());
    score.extra.set("sequences", scores.size());
    const double probability = std::exp(score.objective.value);
    if (input.family() != Family::gaussian && std::isnormal(probability)) {
      score.extra.set("probability", probability);
    }
    std::vector<Label> each(scores.size());
    std::iota(each.begin(), each.end(), 0);
    score.per_row = {
        {label_column("sequence", each, input.names()), number_column("log_likelihood", scores)},
        std::ssize(scores)};
    return score;
  }

  Output sample(const ModelFile& file, const SampleRequest& request) override {
    const SavedHmm saved = hmm_model(file);
    Random random(request.seed);
    HmmSample drawn = covey::sample(saved.model, request.count, random);
    std::vector<std::string> names = column_names(file, drawn.observations.cols());
    if (file.columns.empty() && saved.symbols.size() == 1) names = {"symbol"};
    Output output = sampled_columns(drawn.observations, names, file.scaling, saved.symbols);
    output.columns.push_back(label_column("state", std::move(drawn.states), saved.states));
    return output;
  }

  std::string describe(const ModelFile& file) override { return describe_hmm(file); }

  SequenceArguments arguments_;
  std::unique_ptr<HmmFitter> fitter_ = make_hmm_fitter(arguments_);
  std::optional<Decoder> decoder_;
  bool filtered_ = false;
  std::optional<Index> n_best_, n_ahead_;
  std::optional<StoredPaths> paths_;
};

const RegisterMethod hmm(
    {60, "hmm", "A hidden Markov model of a series, of symbols or of FASTA", {"hmm"}, make<Hmm>});

}  // namespace
}  // namespace covey::cli
