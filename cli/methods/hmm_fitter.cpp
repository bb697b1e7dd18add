#include "hmm_fitter.h"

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

class Fitter : public HmmFitter {
 public:
  explicit Fitter(const SequenceArguments& arguments) : arguments_(arguments) {}

  void declare(const Options& options) override {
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

  Fit fit(Dataset& data, const FitRequest& request) override {
    require<ParameterError>(pseudo_count_ >= 0, "--pseudo-count is {}; expected 0 or more",
                            pseudo_count_);
    const bool started = !start_path_.empty();
    const ModelFile start = started ? load_model(start_path_) : ModelFile();
    SavedHmm saved = started ? read_model(start_path_, start, hmm_model) : SavedHmm();
    data.expect_columns(start.columns);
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
    const HmmChoice choice = input.located([&] {
      return saving_best_of(saved, [&] {
        return choose_states(saved.model, sequences, counts, options_, request.execution);
      });
    });
    saved.model = choice.best.model;
    return describe_fit(saved, choice, input, data.is_table(), request);
  }

 private:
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

  void settle_options(SavedHmm& saved, const ModelFile& start, Family family, const Dataset& data,
                      const FitRequest& request) {
    const bool started = !start_path_.empty();
    require<ParameterError>(!started || (start.scaling.kind == ScalingKind::none &&
                                         data.scaling().kind == ScalingKind::none),
                            "--start cannot be used with a scaling");
    const auto same = [](const std::string& wanted, const std::string& name) {
      return match_column({&name, 1}, wanted).has_value();
    };
    require<DataError>(
        start.columns.size() <= 1 || std::ranges::equal(start.columns, data.column_names(), same),
        "--start has the columns {}; name those with --columns", format_list(start.columns));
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
    const double jacobian = input.total_log_jacobian();
    HmmCriteria found =
        *std::ranges::find(choice.candidates, saved.model.n_states(), &HmmCriteria::n_states);
    found.log_likelihood += jacobian;
    Fit fit = describe_model(saved, choice.best.summary, found, std::ssize(input.names()));
    if (choice.candidates.size() > 1) fit.evidence = evidence_of(choice, jacobian);
    if (request.report) fit.details = details_of(saved.model, input, request.execution);
    std::vector<Label> states = input.located([&] {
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

  const SequenceArguments& arguments_;
  HmmOptions options_;
  std::optional<Family> family_;
  std::optional<CovarianceType> covariance_;
  Shape shape_ = Shape::ergodic;
  Index max_jump_ = 1;
  std::vector<std::string> end_states_;
  std::string start_path_;
  double pseudo_count_ = 0;
  std::optional<bool> unknown_is_missing_;
};

}  // namespace

std::unique_ptr<HmmFitter> make_hmm_fitter(const SequenceArguments& arguments) {
  return std::make_unique<Fitter>(arguments);
}

}  // namespace covey::cli
