// The commands that take a saved model: predict, score, sample and show.
#include "core/require.h"
#include "io/text.h"
#include "method.h"
#include "outputs.h"
#include "shards.h"
#include "terminal.h"
#include "text.h"

namespace covey::cli {
namespace {

/// The MODEL argument, and the method that handles its kind.
class SavedModel {
 public:
  void declare(const Options& options) { options.add("MODEL", "", path_, "A model file"); }

  void declare_method_options(Verb verb, const Options& options) {
    for (const MethodEntry& entry : methods()) {
      methods_.push_back(entry.make());
      groups_.push_back(options.group("Options for " + entry.name + " models"));
      methods_.back()->add_options(verb, groups_.back());
    }
  }

  const std::string& path() const { return path_; }
  const ModelFile& file() const { return file_; }

  Method& load() {
    file_ = load_model(path_);
    const std::size_t place = read_model(path_, file_, method_for);
    for (std::size_t other = 0; other < groups_.size(); ++other) {
      const std::optional<std::string> option = groups_[other].any_given();
      require<ParameterError>(other == place || !option,
                              "{} is for {} models, and {} holds a {} model", option.value_or(""),
                              methods()[other].name, path_, file_.kind);
    }
    return *methods_[place];
  }

 private:
  std::string path_;
  ModelFile file_;
  std::vector<std::unique_ptr<Method>> methods_;
  std::vector<Options> groups_;  ///< each method's options
};

/// Where the results for each row go: alone, or beside the input's own columns.
class RowResults {
 public:
  void declare(const Options& options) {
    options.add("-o,--output", "OUT.csv", path_, "Write the results here, not to standard output");
    options.add("--labels", "OUT.csv", labels_path_,
                "Write the input's rows, each with its results");
  }

  bool named() const { return !path_.empty() || !labels_path_.empty(); }

  void check(const SavedModel& model, const DataArguments& data, bool json = false) const {
    std::vector<std::string> inputs = data.paths();
    inputs.push_back(model.path());
    check_outputs({path_, labels_path_, json ? "-" : ""}, inputs);
    if (!labels_path_.empty()) check_same_columns(data);
  }

  /// Takes the results for all the data, or for each piece of it in turn.
  void write(const Output& output, Dataset& data, Outputs& outputs, const Execution& execution) {
    require<ParameterError>(labels_path_.empty() || !output.rows,
                            "--labels needs a result for each row of a table; use -o");
    const bool first = beside_ == nullptr && alone_ == nullptr;
    if (first && !labels_path_.empty()) beside_ = &outputs.open(labels_path_);
    if (first && (!path_.empty() || labels_path_.empty())) {
      alone_ = &outputs.open(path_.empty() ? "-" : path_);
    }
    const auto columns = output.rows ? output.columns : data.on_table_rows(output.columns);
    if (beside_ != nullptr) data.table().write(*beside_, columns, first);
    if (alone_ != nullptr) {
      write_csv(*alone_, columns, output.rows ? *output.rows : data.table().rows(), execution,
                first);
    }
  }

 private:
  std::string path_;
  std::string labels_path_;
  OutputFile* beside_ = nullptr;
  OutputFile* alone_ = nullptr;
};

void mention_dropped_rows(const Dataset& data) {
  if (const Index count = data.rows_left_out()) {
    complain("note", fmt::format("{} left out for a missing value.", io::count_of(count, "row")));
  }
}

class PredictCommand {
 public:
  void declare(const Options& options) {
    model_.declare(options);
    options.add_flag("--probabilities", request_.probabilities,
                     "Add the probability of each component or state");
    results_.declare(options);
    declare_execution(options, request_.execution);
    arguments_.declare(options);
    model_.declare_method_options(Verb::predict, options);
  }

  void run() {
    results_.check(model_, arguments_);
    Method& method = model_.load();
    Dataset data(arguments_, request_.execution, &model_.file());
    Outputs outputs;
    do {
      results_.write(method.predict(model_.file(), data, request_), data, outputs,
                     request_.execution);
    } while (data.next_piece());
    mention_dropped_rows(data);
    outputs.commit();
  }

 private:
  SavedModel model_;
  DataArguments arguments_;
  PredictRequest request_;
  RowResults results_;
};

class ScoreCommand {
 public:
  void declare(const Options& options) {
    model_.declare(options);
    options.add_flag("--json", json_, "Print the result as JSON");
    options.add_flag("--per-row", request_.per_row,
                     "Write a score for each row, to find anomalies");
    results_.declare(options);
    declare_execution(options, request_.execution);
    arguments_.declare(options);
    model_.declare_method_options(Verb::score, options);
  }

  void run() {
    require<ParameterError>(!json_ || !request_.per_row || results_.named(),
                            "with --json, --per-row needs -o or --labels");
    request_.per_row |= results_.named();
    results_.check(model_, arguments_, json_);
    Method& method = model_.load();
    Dataset data(arguments_, request_.execution, &model_.file());
    Outputs outputs;
    Score score;
    Index rows = 0;
    do {
      score = method.score(model_.file(), data, request_);
      if (data.is_table()) rows += data.table().rows();
      if (!request_.per_row) continue;
      require<ParameterError>(!score.per_row.columns.empty(),
                              "a {} model has no score for each row", model_.file().kind);
      results_.write(score.per_row, data, outputs, request_.execution);
    } while (!score.is_of_all_parts && data.next_piece());
    mention_dropped_rows(data);
    outputs.commit();
    const Json totals = totals_of(score, rows, data);
    if (json_) return print(totals.dump());
    (request_.per_row ? print_aside : print)(format_facts(facts_of(totals)));
  }

 private:
  static Json totals_of(const Score& score, Index rows, Dataset& data) {
    Json totals;
    if (data.is_table()) {
      totals.set("rows", rows - data.rows_left_out());
      totals.set("columns", data.column_names()).set("scale", name(data.scaling().kind));
    }
    return totals.set(score.objective.key, score.objective.value).merge(score.extra);
  }

  SavedModel model_;
  DataArguments arguments_;
  ScoreRequest request_;
  RowResults results_;
  bool json_ = false;
};

class SampleCommand {
 public:
  void declare(const Options& options) {
    model_.declare(options);
    options.add("-n", "N", request_.count, "The number of rows to draw");
    options.add("-o,--output", "OUT.csv", path_, "Write the rows here, not to standard output");
    options.add("--seed", "N", request_.seed, "Default: 0");
    declare_execution(options, request_.execution);
    model_.declare_method_options(Verb::sample, options);
  }

  void run() {
    constexpr Index kMaxCount = std::numeric_limits<Label>::max();
    require<ParameterError>(request_.count >= 1 && request_.count <= kMaxCount,
                            "-n must give the number of rows, from 1 to {}", kMaxCount);
    check_outputs({path_}, {model_.path()});
    const Output output = model_.load().sample(model_.file(), request_);
    Outputs outputs;
    write_csv(outputs.open(path_), output.columns, output.rows.value_or(request_.count),
              request_.execution);
    outputs.commit();
  }

 private:
  SavedModel model_;
  SampleRequest request_;
  std::string path_ = "-";
};

class ShowCommand {
 public:
  void declare(const Options& options) { options.add("MODEL", "", path_, "A model file"); }

  void run() {
    const ModelFile file = load_model(path_);
    const KindEntry* own = own_commands_of(file);
    const std::string parameters = read_model(path_, file, [&](const ModelFile& model) {
      return own != nullptr ? own->describe(model)
                            : methods()[method_for(model)].make()->describe(model);
    });
    std::string text = format_fact("Kind", file.kind);
    if (!file.columns.empty()) text += format_fact("Columns", format_list(file.columns));
    if (own == nullptr) text += format_fact("Scaling", name(file.scaling.kind));
    print(text + format_facts(facts_of(file.fit)) + parameters);
  }

 private:
  std::string path_;
};

const Command command(20, [](const Options& covey) {
  covey.add_command<PredictCommand>("predict", "Label each row of a table");
  covey.add_command<ScoreCommand>("score", "Give a table's SSE or log-likelihood under a model");
  covey.add_command<SampleCommand>("sample", "Draw rows from a mixture or an HMM");
  covey.add_command<ShowCommand>("show", "Print a model's parameters");
});

}  // namespace
}  // namespace covey::cli
