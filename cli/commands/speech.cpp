// covey speech train | recognize | eval | adapt
#include "covey/speech.h"

#include "core/require.h"
#include "covey/speech_file.h"
#include "io/text.h"
#include "method.h"
#include "outputs.h"
#include "terminal.h"
#include "text.h"

namespace covey::cli {
namespace {

using Grid = std::vector<std::vector<std::string>>;

Recognizer load_recognizer(const std::string& path) {
  return Recognizer(read_model(path, load_model(path), speech_model));
}

std::string describe(const ModelFile& file) {
  const SpeechModel model = speech_model(file);
  Grid grid = {{"", "states", "Gaussians in each", "mean seconds"}};
  const auto add = [&](const std::string& name, const WordModel& word) {
    double frames = 0;
    for (const double stay : word.stay) frames += 1 / (1 - stay);
    grid.push_back({name, std::to_string(word.n_states()),
                    std::to_string(word.emission.weights.cols()),
                    fmt::format("{:.2f}", frames * model.features.step)});
  };
  for (const WordModel& word : model.words) add(word.word, word);
  add("(silence)", model.silence);
  return format_fact("Sample rate", fmt::format("{} Hz", *model.features.sample_rate)) +
         format_fact("Features", std::to_string(model.silence.emission.n_features())) + "\n" +
         format_grid(grid);
}

/// `inputs`, and the recordings' files.
std::vector<std::string> with_paths(std::vector<std::string> inputs,
                                    const std::vector<Recording>& recordings) {
  for (const Recording& recording : recordings) inputs.push_back(recording.path);
  return inputs;
}

void write_model(const ModelFile& file, const std::string& path) {
  Outputs outputs;
  outputs.open(path).write(format_model(file));
  outputs.commit();
}

struct List {
  void declare(const Options& options) {
    options.add("LIST.csv", "", path,
                "The columns path (relative to the list), word, and speaker if known");
    options.add("--encoding", "NAME", encoding, "Of the list. Default: UTF-8");
  }

  std::vector<Recording> read() const { return read_recording_list(path, encoding); }

  std::string path, encoding;
};

class TrainCommand {
 public:
  void declare(const Options& options) {
    list_.declare(options);
    options.add("-o,--output", "MODEL", model_path_, "Save the model (required)");
    options.add("--states", "N", options_.n_states, "For each word. Default: by its length");
    options.add("--mix", "N", options_.n_mix, "Gaussians in each state. Default: up to 8");
    options.add("--iterations", "N", options_.n_iter, "Default: 12");
    options.add("--copies", "N", options_.n_copies, "Noisy copies of each recording to add");
    options.add("--variance-floor", "X", options_.variance_floor, "Default: 0.15");
    options.add("--word-penalty", "X", options_.word_penalty,
                "More gives fewer words in a string. Default: 90");
    options.add("--sample-rate", "HZ", options_.features.sample_rate,
                "The lowest that the model will take. Default: 8000");
    options.add("--seed", "N", options_.seed, "Default: 0");
    options.add_flag("--json", json_, "Print the summary as JSON");
    declare_execution(options, execution_);
  }

  void run() {
    require<ParameterError>(!model_path_.empty(), "-o must name the file for the model");
    const std::vector<Recording> recordings = list_.read();
    check_outputs({model_path_, json_ ? "-" : ""}, with_paths({list_.path}, recordings));
    const SpeechFit fit = train_speech(recordings, options_, execution_);
    ModelFile file = to_model_file(fit.model);
    file.fit.set("recordings", fit.summary.recordings).set("seconds", fit.summary.seconds);
    file.fit.set("iterations", fit.summary.iterations);
    write_model(file, model_path_);
    for (const std::string& warning : fit.summary.warnings) complain("warning", warning);
    if (json_) return print(file.fit.set("words", fit.model.words.size()).dump());
    (model_path_ == "-" ? print_aside : print)(format_facts(facts_of(file.fit)) + describe(file));
  }

 private:
  List list_;
  std::string model_path_;
  SpeechOptions options_;
  bool json_ = false;
  Execution execution_;
};

/// MODEL AUDIO... [--connected]
struct Listening {
  void declare(const Options& options) {
    options.add("MODEL", "", model_path, "From `covey speech train`");
    options.add_list("AUDIO", "", paths, "WAV or FLAC files");
    options.add_flag("--connected", connected, "Each file holds a string of words, not one");
    declare_execution(options, execution);
  }

  std::vector<Recording> recordings(const std::string& speaker) const {
    std::vector<Recording> all;
    all.reserve(paths.size());
    for (const std::string& path : paths) all.push_back({.path = path, .speaker = speaker});
    return all;
  }
  Recognizer recognizer() const { return load_recognizer(model_path); }
  Grammar grammar() const { return connected ? Grammar::connected : Grammar::word; }

  std::string model_path;
  std::vector<std::string> paths;
  bool connected = false;
  Execution execution;
};

class RecognizeCommand {
 public:
  void declare(const Options& options) {
    input_.declare(options);
    options.add("-n,--n-best", "N", n_best_, "List this many results, with their scores");
    options.add_flag("--times", times_, "Add each word's start and end, in seconds");
    options.add_flag("--adapt", adapt_, "The files are of one speaker: adapt to them first");
    options.add_flag("--json", json_, "Print the results, with scores and times, as JSON");
  }

  void run() {
    const std::vector<Recording> recordings = input_.recordings(adapt_ ? "one" : "");
    check_outputs({}, with_paths({input_.model_path}, recordings));
    const Recognizer recognizer = input_.recognizer();
    const auto results =
        recognizer.recognize(recordings, {input_.grammar(), n_best_.value_or(1)}, input_.execution);
    std::string text;
    Json::Array files;
    for (std::size_t i = 0; i < results.size(); ++i) {
      Json::Array hypotheses;
      for (const Hypothesis& hypothesis : results[i]) {
        hypotheses.push_back(as_json(recognizer, hypothesis));
        text +=
            (results.size() > 1 ? input_.paths[i] + ": " : "") + as_text(recognizer, hypothesis);
      }
      files.emplace_back().set("path", input_.paths[i]).set("text", recognizer.text(results[i][0]));
      files.back().set("hypotheses", std::move(hypotheses));
    }
    print(json_ ? Json().set("results", std::move(files)).dump() : text);
  }

 private:
  static Json as_json(const Recognizer& recognizer, const Hypothesis& hypothesis) {
    Json::Array words;
    for (const auto& [word, start, end] : hypothesis.words) {
      words.emplace_back().set("word", recognizer.model().words[word].word);
      words.back().set("start", start).set("end", end);
    }
    Json object;
    object.set("text", recognizer.text(hypothesis)).set("score", hypothesis.score);
    return object.set("words", std::move(words));
  }

  std::string as_text(const Recognizer& recognizer, const Hypothesis& hypothesis) const {
    std::string text = recognizer.text(hypothesis);
    text += n_best_ ? fmt::format("  {:.1f}\n", hypothesis.score) : "\n";
    if (!times_) return text;
    for (const auto& [word, start, end] : hypothesis.words) {
      text += fmt::format("{:8.2f}{:8.2f}  {}\n", start, end, recognizer.model().words[word].word);
    }
    return text;
  }

  Listening input_;
  std::optional<Index> n_best_;
  bool times_ = false, adapt_ = false, json_ = false;
};

class AdaptCommand {
 public:
  void declare(const Options& options) {
    input_.declare(options);
    options.add("-o,--output", "MODEL", path_, "Save the adapted model (required)");
  }

  void run() {
    require<ParameterError>(!path_.empty(), "-o must name the file for the adapted model");
    const std::vector<Recording> recordings = input_.recordings("");
    check_outputs({path_}, with_paths({input_.model_path}, recordings));
    write_model(
        to_model_file(input_.recognizer().adapt(recordings, input_.grammar(), input_.execution)),
        path_);
  }

 private:
  Listening input_;
  std::string path_;
};

class EvalCommand {
 public:
  void declare(const Options& options) {
    options.add("MODEL", "", model_path_, "From `covey speech train`");
    list_.declare(options);
    options.add_flag("--connected", connected_, "Listen for strings, even if the list has none");
    options.add_flag("--no-adapt", no_adapt_, "Do not adapt to each speaker's audio");
    options.add_flag("--json", json_, "Print the result as JSON");
    declare_execution(options, execution_);
  }

  void run() {
    check_outputs({}, {model_path_, list_.path});
    const Recognizer recognizer = load_recognizer(model_path_);
    const SpeechEvaluation result = evaluate(
        recognizer, list_.read(), connected_ ? std::optional(Grammar::connected) : std::nullopt,
        !no_adapt_, execution_);
    const std::vector unknown(result.words.begin() + std::ssize(recognizer.model().words),
                              result.words.end());
    if (!unknown.empty()) {
      complain("warning",
               "the model lacks these words, which count as errors: " + format_list(unknown));
    }
    print(json_ ? as_json(result).dump() : as_text(result));
  }

 private:
  /// Without the row and column of insertions and deletions, where there can be none.
  static Matrix<double> confusion(const SpeechEvaluation& result) {
    const Index size = std::ssize(result.words) + (result.grammar == Grammar::connected ? 1 : 0);
    Matrix<double> counts(size, size);
    for (Index i = 0; i < size; ++i) std::copy_n(result.confusion.row(i), size, counts.row(i));
    return counts;
  }

  static Json as_json(const SpeechEvaluation& result) {
    Json object;
    object.set("recordings", result.heard.size()).set("accuracy", result.accuracy);
    object.set("adapted_speakers", result.speakers);
    object.set("unadapted_accuracy", result.unadapted_accuracy);
    object.set("word_error_rate", result.word_error_rate()).set("words_said", result.words_said);
    object.set("substitutions", result.substitutions).set("deletions", result.deletions);
    object.set("insertions", result.insertions).set("words", result.words);
    return object.set("confusion", confusion(result)).set("heard", result.heard);
  }

  static std::string as_text(const SpeechEvaluation& result) {
    const auto percent = [](double share) { return fmt::format("{:.2f}%", 100 * share); };
    std::string text = format_fact("Recordings", io::with_commas(std::ssize(result.heard))) +
                       format_fact("Accuracy", percent(result.accuracy));
    if (result.speakers > 0) {
      text += format_fact("Adapted", fmt::format("to the audio, not the words, of {}; without, {}",
                                                 io::count_of(result.speakers, "speaker"),
                                                 percent(result.unadapted_accuracy)));
    }
    if (result.grammar == Grammar::connected) {
      text += format_fact("Word errors",
                          fmt::format("{} of {}: {} substituted, {} deleted, {} inserted",
                                      percent(result.word_error_rate()), result.words_said,
                                      result.substitutions, result.deletions, result.insertions));
    }
    std::vector<std::string> names = result.words;
    names.emplace_back("(none)");
    const Matrix<double> counts = confusion(result);
    constexpr Index kWidest = 40;
    if (counts.rows() <= kWidest) {
      return text + format_matrix("Said (rows) and heard (columns)", names, names, counts);
    }
    Grid grid = {{"said", "heard", "times"}};
    for (Index i = 0; i < counts.rows(); ++i) {
      for (Index j = 0; j < counts.cols(); ++j) {
        if (i == j || counts(i, j) == 0) continue;
        grid.push_back({names[i], names[j], std::to_string(result.confusion(i, j))});
      }
    }
    return text + "\nConfusions\n" + format_grid(grid);
  }

  std::string model_path_;
  List list_;
  bool connected_ = false, no_adapt_ = false, json_ = false;
  Execution execution_;
};

const RegisterKind kind({"speech", "covey speech", describe});

const Command command(30, [](const Options& covey) {
  const Options speech = covey.subcommand("speech", "Recognise spoken words");
  speech.add_command<TrainCommand>("train", "Learn a model for each word of a list of recordings");
  speech.add_command<RecognizeCommand>("recognize", "Print the words in audio files");
  speech.add_command<EvalCommand>("eval", "Print accuracy and confusions on a list of recordings");
  speech.add_command<AdaptCommand>("adapt", "Adapt a model to a speaker's audio, without labels");
});

}  // namespace
}  // namespace covey::cli
