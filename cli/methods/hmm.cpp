// covey fit hmm
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/require.h"
#include "covey/hmm_fit.h"
#include "emission_columns.h"
#include "hmm_parts.h"
#include "hmm_text.h"
#include "text.h"

namespace covey::cli {
namespace {

constexpr Index kMostStatesTried = 6;
constexpr Index kMostProbabilitiesDrawn = 1 << 25;

enum class Shape { ergodic, left_to_right, banded };

/// Runs `work`, and names the place in the file if a sequence is impossible.
template <class Work>
auto located(const SequenceInput& input, const Work& work) {
  try {
    return work();
  } catch (const ImpossibleSequence& error) {
    input.locate(error);
  }
}

double total_jacobian(const SequenceInput& input) {
  const std::vector<double> each = input.log_jacobians();
  const Weights weights = input.sequences().weights;
  return weights.empty() ? std::reduce(each.begin(), each.end())
                         : std::transform_reduce(each.begin(), each.end(), weights.begin(), 0.0);
}

/// The titles of `expected_observations`.
std::vector<std::string> observation_names(const SavedHmm& saved, const ModelFile& file) {
  std::vector<std::string> names;
  for (const ColumnSymbols& column : saved.symbols) {
    for (const std::string& symbol : names_of(column)) names.push_back("p " + symbol);
  }
  return names.empty() ? column_names(file, n_features(saved.model.emission)) : names;
}

KEvidence evidence_of(const HmmChoice& choice, double log_jacobian) {
  KEvidence evidence{{}, {{"BIC", {}}, {"AIC", {}}}, {}};
  double lowest = HUGE_VAL;
  double picked = 0;
  for (HmmCriteria candidate : choice.candidates) {
    candidate.log_likelihood += log_jacobian;
    evidence.k.push_back(candidate.n_states);
    evidence.criteria[0].values.push_back(candidate.bic());
    evidence.criteria[1].values.push_back(candidate.aic());
    lowest = std::min(lowest, candidate.bic());
    if (candidate.n_states == choice.best.model.n_states()) picked = candidate.bic();
  }
  evidence.reason = fmt::format("k = {} has the lowest BIC{}.", choice.best.model.n_states(),
                                picked > lowest ? " of the fits without a collapsed state" : "");
  return evidence;
}

MethodDetails details_of(const HmmModel& model, const SequenceInput& input,
                         const Execution& execution) {
  const Index k = model.n_states();
  const Sequences data = input.sequences();
  MethodDetails details;
  if (k <= kMostStatesShown) details.transitions = model.chain.transitions.dense();
  if (data.rows() * k <= kMostProbabilitiesDrawn) {
    details.probabilities = Matrix<double>(data.rows(), k);
    smooth(model, data, details.probabilities.span(), execution);
    details.probabilities = input.in_file_order(std::move(details.probabilities));
  }
  if (const auto* gaussian = std::get_if<GaussianEmission>(&model.emission)) {
    details.means = gaussian->means;
    for (Index j = 0; j < k; ++j) details.covariances.push_back(covariance_matrix(*gaussian, j));
  }
  return details;
}

class Hmm : public Method {
  void add_options(Verb verb, const Options& options) override {
    if (verb == Verb::sample) return;
    arguments_.declare(verb, options);
    if (verb == Verb::fit) add_fit_options(options);
    if (verb != Verb::predict) return;
    options.add_choice("--decoder", {"viterbi", "map"}, decoder_,
                       "The best path, or each row's best state. Default: viterbi");
    options.add_flag("--filtered", filtered_, "States and probabilities that use no later row");
    options.add("--best", "N", n_best_, "The N most probable paths of one sequence");
    options.add("--forecast", "N", n_ahead_, "The N steps that follow the last sequence");
  }

  void add_fit_options(const Options& options) {
    options.add_choice("--family", {"gaussian", "poisson", "categorical", "multinomial"}, family_,
                       "Default: gaussian, or categorical if no column holds numbers");
    options.add_choice("--covariance", {"full", "tied", "diag", "spherical"}, covariance_,
                       "Default: diag");
    options.add("--mix", "N", options_.n_mix, "Gaussians in each state. Default: 1");
    options.add_choice("--topology", {"ergodic", "left-to-right", "banded"}, shape_,
                       "Default: ergodic");
    options.add("--max-jump", "N", max_jump_, "The longest step of the last two. Default: 1");
    options.add_list("--end-state", "N", end_states_,
                     "A state, from 0, in which sequences may end. Default: any");
    options.add_flag("--stationary", options_.update.chain.stationary_start,
                     "Tie the start to the stationary distribution");
    options.add_choice("--training", {"baum-welch", "viterbi"}, options_.training,
                       "Default: baum-welch");
    options.add("--start", "MODEL", start_path_, "Start from this model");
    options.add("--pseudo-count", "X", pseudo_count_,
                "Added to each count of a start, transition or symbol. Default: 0");
    options.add_choice("--unknown", {"error", "missing"}, unknown_is_missing_,
                       "What the model makes of a symbol that it has not seen. Default: error");
    options.add("--effort", "X", options_.effort, "Work spent on restarts. Default: 1");
    options.add("--n-init", "N", options_.n_init, "That many starts, each run to the end");
    options.add("--max-iter", "N", options_.max_iter, "Default: 1000");
    options.add("--tol", "X", options_.tol,
                "The gain of log-likelihood to stop at. Default: automatic");
  }

  HmmEmission blank_emission(Family family) const {
    require<ParameterError>(family == Family::gaussian || (options_.n_mix == 1 && !covariance_),
                            "--mix and --covariance suit the gaussian family only");
    GaussianEmission gaussian{covariance_.value_or(CovarianceType::diag), {}, {}};
    if (family == Family::poisson) return PoissonEmission();
    if (family == Family::categorical) return CategoricalEmission();
    if (family == Family::multinomial) return MultinomialEmission();
    if (options_.n_mix == 1) return gaussian;
    return GaussianMixtureEmission{{}, gaussian};
  }

  /// Sets what depends on the number of states.
  void settle_states(SavedHmm& saved, Index k) {
    for (Index j = std::ssize(saved.states); j > 0 && j < k; ++j) {
      saved.states.push_back(fmt::format("unnamed {}", j));
    }
    if (!end_states_.empty()) saved.model.chain.end.assign(k, 0);
    for (const std::string& text : end_states_) {
      Index state = 0;
      parse_value(text, state);
      require<ParameterError>(state >= 0 && state < k, "--end-state is {}; expected 0 to {}", state,
                              k - 1);
      saved.model.chain.end[state] = 1;
    }
    if (pseudo_count_ == 0) return;
    options_.update.chain.start_pseudo_counts.assign(k, pseudo_count_);
    options_.update.chain.transition_pseudo_counts = {1, 1, pseudo_count_};
    for (const ColumnSymbols& column : saved.symbols) {
      options_.update.emission.categorical.pseudo_counts.emplace_back(
          k, std::ssize(names_of(column)), pseudo_count_);
    }
  }

  std::vector<Index> counts_to_try(SavedHmm& saved, const FitRequest& request, Index rows) {
    const Index known = std::max(saved.model.n_states(), std::ssize(saved.states));
    const KRange range = request.k.value_or(
        known > 0 ? KRange{known, known} : KRange{1, std::min(kMostStatesTried, rows)});
    require<ParameterError>(range.first >= known && (start_path_.empty() || range.last == known),
                            "-k does not suit the {} states that are given", known);
    require<DataError>(known == range.last || range.last <= rows,
                       "-k reaches {}, but there are only {} rows", range.last, rows);
    require<ParameterError>(
        range.single() || (known == 0 && end_states_.empty() && pseudo_count_ == 0),
        "--states, --end-state and --pseudo-count need one number for -k");
    if (range.single()) settle_states(saved, range.first);
    std::vector<Index> counts(range.last - range.first + 1);
    std::iota(counts.begin(), counts.end(), range.first);
    return counts;
  }

  Fit fit(Dataset& data, const FitRequest& request) override {
    require<ParameterError>(pseudo_count_ >= 0, "--pseudo-count is {}; expected 0 or more",
                            pseudo_count_);
    const bool started = !start_path_.empty();
    const ModelFile start = started ? load_model(start_path_) : ModelFile();
    SavedHmm saved = started ? hmm_model(start) : SavedHmm();
    saved.unknown_is_missing = unknown_is_missing_.value_or(saved.unknown_is_missing);
    const std::string_view obstacle = request.obstacle(!started);
    if (data.read_in_parts(obstacle.empty() ? obstacle_to_parts(arguments_, data) : obstacle)) {
      const SequenceParts input(data, arguments_, saved, started, family_, request.execution);
      settle_options(saved, start, input.family(), data, request);
      return fit_parts(saved, input, request);
    }
    const SequenceInput input(data, arguments_, saved, started, family_);
    settle_options(saved, start, input.family(), data, request);
    const Sequences sequences = input.sequences();
    const std::vector<Index> counts = counts_to_try(saved, request, sequences.rows());
    const HmmChoice choice = located(input, [&] {
      return saving_best_of(saved, [&] {
        return choose_states(saved.model, sequences, counts, options_, request.execution);
      });
    });
    saved.model = choice.best.model;
    return describe_fit(saved, choice, input, data.is_table(), request);
  }

  void settle_options(SavedHmm& saved, const ModelFile& start, Family family, const Dataset& data,
                      const FitRequest& request) {
    const bool started = !start_path_.empty();
    require<ParameterError>(!started || (start.scaling.kind == ScalingKind::none &&
                                         data.scaling().kind == ScalingKind::none),
                            "--start cannot be used with a scaling");
    require<DataError>(start.columns.size() <= 1 || start.columns == data.column_names(),
                       "--start has the columns {}; name those with --columns",
                       format_list(start.columns));
    if (!started) saved.model.emission = blank_emission(family);
    if (saved.symbols.size() == 1) options_.n_symbols = std::ssize(names_of(saved.symbols[0]));
    if (shape_ != Shape::ergodic)
      options_.topology = {shape_ == Shape::banded ? max_jump_ : 0, max_jump_};
    options_.seed = request.seed;
  }

  template <class Work>
  static std::invoke_result_t<Work> saving_best_of(SavedHmm& saved, const Work& work) {
    return saving_best<HmmModel>(work, [&](const HmmModel& best) {
      saved.model = best;
      return to_model_file(saved);
    });
  }

  Fit fit_parts(SavedHmm& saved, const SequenceParts& input, const FitRequest& request) {
    FileParts& parts = input.parts();
    options_.n_states = counts_to_try(saved, request, parts.rows())[0];
    const HmmFit found = saving_best_of(saved, [&] {
      return fit_hmm(saved.model, parts, options_, request.parts, request.execution);
    });
    saved.model = found.model;
    const PartsScore all = covey::score(saved.model, parts, true, request.execution);
    const Index n_parameters = count_parameters(saved.model, options_.update, options_.topology);
    const HmmCriteria criteria{options_.n_states, n_parameters,
                               all.objective + input.log_jacobian(), all.weight};
    Fit fit = describe_model(saved, found.summary, criteria, parts.sequences());
    fit.sizes = all.sizes;
    return fit;
  }

  static Fit describe_model(const SavedHmm& saved, const HmmSummary& summary,
                            const HmmCriteria& found, Index sequences) {
    Fit fit;
    fit.model = to_model_file(saved);
    fit.k = saved.model.n_states();
    fit.label_name = "state";
    fit.cluster_names = saved.states;
    fit.summary = summary;
    fit.objective = {"log_likelihood", found.log_likelihood};
    fit.extra.set("family", family_name(saved.model.emission)).set("sequences", sequences);
    fit.extra.set("bic", found.bic()).set("aic", found.aic());
    return fit;
  }

  static Fit describe_fit(const SavedHmm& saved, const HmmChoice& choice,
                          const SequenceInput& input, bool is_table, const FitRequest& request) {
    const double jacobian = total_jacobian(input);
    HmmCriteria found =
        *std::ranges::find(choice.candidates, saved.model.n_states(), &HmmCriteria::n_states);
    found.log_likelihood += jacobian;
    Fit fit = describe_model(saved, choice.best.summary, found, std::ssize(input.names()));
    if (choice.candidates.size() > 1) fit.evidence = evidence_of(choice, jacobian);
    if (request.report) fit.details = details_of(saved.model, input, request.execution);
    std::vector<Label> states = located(input, [&] {
      return decode(saved.model, input.sequences(), Decoder::viterbi, request.execution).states;
    });
    if (!is_table) {
      fit.write_labels = [output = input.output(states, {}, saved)](OutputFile& file) {
        write_csv(file, output.columns, *output.rows);
      };
    }
    fit.labels = input.in_file_order(std::move(states));
    return fit;
  }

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
    return located(input, [&] {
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
    const double jacobian = total_jacobian(input);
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
  HmmOptions options_;
  std::optional<Family> family_;
  std::optional<CovarianceType> covariance_;
  Shape shape_ = Shape::ergodic;
  Index max_jump_ = 1;
  std::vector<std::string> end_states_;
  std::string start_path_;
  double pseudo_count_ = 0;
  std::optional<bool> unknown_is_missing_;

  std::optional<Decoder> decoder_;
  bool filtered_ = false;
  std::optional<Index> n_best_, n_ahead_;
  std::optional<StoredPaths> paths_;
};

const RegisterMethod hmm(
    {60, "hmm", "A hidden Markov model of a series, of symbols or of FASTA", {"hmm"}, make<Hmm>});

}  // namespace
}  // namespace covey::cli
