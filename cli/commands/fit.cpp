// covey fit METHOD DATA
#include <filesystem>

#include "core/require.h"
#include "fit_report.h"
#include "fit_summary.h"
#include "io/text.h"
#include "method.h"
#include "outputs.h"
#include "shards.h"
#include "terminal.h"
#include "text.h"

namespace covey::cli {
namespace {

KRange parse_k(const std::string& text) {
  const std::size_t dots = text.find("..");
  require<ParameterError>(
      dots != std::string::npos || text.find_first_of("-:,", 1) == std::string::npos,
      "{} is not a whole number; write a range as 2..5", io::excerpt(text));
  KRange range;
  parse_value(text.substr(0, dots), range.first);
  parse_value(dots == std::string::npos ? text : text.substr(dots + 2), range.last);
  require<ParameterError>(range.first >= 1, "k is {}; expected at least 1", range.first);
  require<ParameterError>(range.first <= range.last, "{} is an empty range", io::excerpt(text));
  return range;
}

class FitCommand {
 public:
  explicit FitCommand(const MethodEntry& entry) : name_(entry.name), method_(entry.make()) {}

  void declare(const Options& options) {
    options.add_setter(
        "-k", "K|A..B", [this](auto& text) { request_.k = parse_k(text); },
        "The number of clusters or states, or a range to pick it from");
    options.add("-o,--output", "MODEL", model_path_, "Save the model");
    options.add("--labels", "OUT.csv", labels_path_, "Write the rows, each with its label");
    options.add("--report", "OUT.html", report_path_, "Write a page that explains the result");
    options.add_flag("--json", json_, "Print the summary as JSON");
    options.add_choice(
        "--scale", {"none", "standard", "log", "auto"}, scale_,
        "auto, the default, standardises where one column would decide the distances");
    options.add("--seed", "N", request_.seed, "Default: 0");
    options.add("--checkpoint", "FILE", request_.parts.checkpoint,
                "Keep the state of the fit here, and resume from it. Implies --out-of-core");
    options.add("--sample-rows", "N", request_.parts.sample_rows,
                "For data in parts, the size of the sample on which a start is sought");
    declare_execution(options, request_.execution);
    method_->add_options(Verb::fit, options.group("Options of " + name_));
    arguments_.declare(options);
  }

  void run() {
    const std::vector<std::string> paths = {model_path_, labels_path_, report_path_,
                                            request_.parts.checkpoint, json_ ? "-" : ""};
    check_outputs(paths, arguments_.paths());
    if (!labels_path_.empty()) check_same_columns(arguments_);
    arguments_.out_of_core |= !request_.parts.checkpoint.empty();
    if (scale_ != kAutoScale) arguments_.scale = static_cast<ScalingKind>(scale_);
    request_.report = !report_path_.empty();
    Dataset data(arguments_, request_.execution);
    Fit fit = fit_or_save_best(data);
    for (const std::string& warning : fit.summary.warnings) complain("warning", warning);
    add_columns(fit.model, data);
    fit.model.fit = fit_record(fit, request_.seed);
    const std::string summary = json_ ? fit_json(fit, data, name_).dump()
                                      : format_facts(fit_facts(fit, data, name_)) +
                                            format_evidence(fit) + method_->describe(fit.model);
    const std::string page =
        request_.report ? fit_report(fit, data, *method_, name_, request_) : "";

    Outputs outputs;
    if (request_.report) outputs.open(report_path_).write(page);
    if (!model_path_.empty()) outputs.open(model_path_).write(format_model(fit.model));
    if (!labels_path_.empty()) write_labels(fit, data, outputs.open(labels_path_));
    outputs.commit();
    const bool output_taken = !json_ && std::ranges::count(paths, "-") > 0;
    (output_taken ? print_aside : print)(summary);
  }

 private:
  static constexpr int kAutoScale = 3;

  static void add_columns(ModelFile& model, Dataset& data) {
    if (data.is_table() && data.table().has_header()) model.columns = data.column_names();
    model.scaling = data.scaling();
  }

  /// An unfinished model goes beside the one that was asked for, and never takes its place.
  Fit fit_or_save_best(Dataset& data) {
    try {
      return method_->fit(data, request_);
    } catch (InterruptedFit<ModelFile>& interrupt) {
      std::error_code ignored;
      std::filesystem::path path = model_path_;
      if (path.empty() || path == "-" || std::filesystem::is_other(path, ignored)) throw;
      path.replace_extension(".interrupted" + path.extension().string());
      add_columns(interrupt.model, data);
      interrupt.model.fit.set("converged", false);
      save_model(interrupt.model, path);
      complain("note", fmt::format("Interrupted. The best model so far is in {}.", path.string()));
      throw;
    }
  }

  void write_labels(Fit& fit, Dataset& data, OutputFile& file) {
    if (data.in_parts()) {
      data.restart(fit.model);
      for (bool first = true; first || data.next_piece(); first = false) {
        const Output output = method_->predict(fit.model, data, {false, request_.execution});
        data.table().write(file, data.on_table_rows(output.columns), first);
      }
      return;
    }
    if (fit.write_labels) return fit.write_labels(file);
    data.table().write(file, data.on_table_rows({label_column(fit.label_name, std::move(fit.labels),
                                                              fit.cluster_names)}));
  }

  std::string name_;
  std::unique_ptr<Method> method_;
  DataArguments arguments_;
  FitRequest request_;
  int scale_ = kAutoScale;
  std::string model_path_;
  std::string labels_path_;
  std::string report_path_;
  bool json_ = false;
};

const Command command(10, [](const Options& covey) {
  const Options fit = covey.subcommand("fit", "Fit a model to a table");
  for (const MethodEntry& entry : methods()) {
    fit.add_command<FitCommand>(entry.name, entry.help, entry);
  }
});

}  // namespace
}  // namespace covey::cli
