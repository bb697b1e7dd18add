// covey tag train | run | eval
#include <cmath>

#include "core/require.h"
#include "covey/tagger_file.h"
#include "io/text.h"
#include "method.h"
#include "outputs.h"
#include "saved_tagger.h"
#include "tag_run.h"
#include "terminal.h"
#include "text.h"

namespace covey::cli {
namespace {

constexpr Index kShownConfusions = 10;
constexpr Index kShownSymbols = 5;
constexpr std::size_t kShownTags = 50;

class CorpusArgument {
 public:
  void declare(const Options& options) {
    options.add("DATA", "", path_, "Lines of symbol<TAB>tag, with a blank one after each sequence");
    options.add("--encoding", "NAME", encoding_, "Such as UTF-16 or GB18030. Default: UTF-8");
  }

  const std::string& path() const { return path_; }

  TaggedCorpus read() const {
    InputFile file(path_, encoding_);
    return read_tagged(file);
  }

 private:
  std::string path_;
  std::string encoding_;
};

Json sizes_of(const TaggerModel& model) {
  Json sizes;
  sizes.set("order", model.order).set("symbols", model.symbols.size());
  return sizes.set("tags", model.tags.size()).set("lexical_states", model.n_lexical);
}

/// The most frequent tags, each with its most frequent symbols.
std::string describe(const ModelFile& file) {
  TaggerModel model = tagger_model(file);
  std::ranges::stable_sort(model.emissions, std::greater(), &TaggerModel::Emission::count);
  struct Row {
    std::string tag;
    double count = 0;
    std::vector<std::string> symbols{};
  };
  std::vector<Row> rows(model.tags.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].tag = io::shorten(model.tags[i], 30);
  for (const auto& [symbol, tag, count] : model.emissions) {
    rows[tag].count += static_cast<double>(count);
    if (std::ssize(rows[tag].symbols) < kShownSymbols) {
      rows[tag].symbols.push_back(io::shorten(model.symbols[symbol], 12));
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::count);
  std::vector<std::vector<std::string>> grid{{"Tag", "Count", "Most frequent symbols"}};
  for (const Row& row : std::span(rows).first(std::min(rows.size(), kShownTags))) {
    grid.push_back({row.tag, io::readable(row.count, 8), io::join(row.symbols, " ")});
  }
  const std::string rest =
      rows.size() > kShownTags ? fmt::format("(and {} more)\n", rows.size() - kShownTags) : "";
  return format_facts(facts_of(sizes_of(model))) + "\n" + format_grid(grid) + rest;
}

class TrainCommand {
 public:
  void declare(const Options& options) {
    data_.declare(options);
    options.add("-o,--output", "MODEL", model_path_, "Where to save the model");
    options.add("--order", "1|2", options_.order, "How many tags a tag depends on. Default: 2");
    options.add("--lexical-count", "N", options_.lexical_count,
                "Symbols seen N times get states of their own. Default: 10, or 0 (none) if better");
    options.add_flag("--json", json_, "Print the summary as JSON");
    declare_execution(options, execution_);
  }

  void run() {
    require<ParameterError>(!model_path_.empty(), "-o must name the model file");
    check_outputs({model_path_, json_ ? "-" : ""}, {data_.path()});
    const TaggedCorpus corpus = data_.read();
    const TaggerModel model = train_tagger(corpus, options_, execution_);
    ModelFile file = to_model_file(model);
    file.fit.set("sequences", corpus.size()).set("tokens", corpus.n_tokens());
    Outputs outputs;
    outputs.open(model_path_).write(format_model(file));
    outputs.commit();
    const Json summary = file.fit.merge(sizes_of(model));
    if (json_) return print(summary.dump());
    (model_path_ == "-" ? print_aside : print)(format_facts(facts_of(summary)));
  }

 private:
  CorpusArgument data_;
  std::string model_path_;
  TaggerOptions options_;
  Execution execution_;
  bool json_ = false;
};

std::string format_tally(std::string_view name, const Tally& tally, std::string_view things) {
  if (tally.total == 0) return {};
  return format_fact(
      name, fmt::format("{:.2f}% ({} of {} {})", 100 * tally.share(), io::with_commas(tally.right),
                        io::with_commas(tally.total), things));
}

std::string format_evaluation(const TaggerEvaluation& result) {
  std::string text = format_tally("Accuracy", result.tokens, "tokens") +
                     format_tally("Unseen", result.unseen, "tokens new to the model") +
                     format_tally("Whole", result.sequences, "sequences");
  if (result.spans && !std::isnan(result.spans->f1())) {
    text += format_fact("Span F1", fmt::format("{:.2f}", 100 * result.spans->f1())) +
            format_tally("Precision", result.spans->precision, "spans found") +
            format_tally("Recall", result.spans->recall, "spans expected");
  }
  std::vector<std::vector<std::string>> grid{{"Expected", "Found", "Times"}};
  for (const auto& [expected, found, count] : result.confusions) {
    if (std::ssize(grid) > kShownConfusions) break;
    grid.push_back({io::shorten(expected, 40), io::shorten(found, 40), io::with_commas(count)});
  }
  return grid.size() == 1 ? text : text + "\nThe most frequent errors\n" + format_grid(grid);
}

Json json_of(const TaggerEvaluation& result) {
  Json json;
  json.set("accuracy", result.tokens.share()).set("tokens", result.tokens.total);
  json.set("unseen_accuracy", result.unseen.share()).set("unseen_tokens", result.unseen.total);
  json.set("sequence_accuracy", result.sequences.share()).set("sequences", result.sequences.total);
  if (result.spans) {
    json.set("f1", result.spans->f1()).set("precision", result.spans->precision.share());
    json.set("recall", result.spans->recall.share());
  }
  Json::Array confusions;
  for (const auto& [expected, found, count] : result.confusions) {
    confusions.emplace_back().set("expected", expected).set("found", found).set("count", count);
  }
  return json.set("confusions", std::move(confusions));
}

class EvalCommand {
 public:
  void declare(const Options& options) {
    options.add("MODEL", "", model_path_, "A model file");
    data_.declare(options);
    options.add_flag("--json", json_, "Print the result as JSON");
    declare_execution(options, execution_);
  }

  void run() {
    check_outputs({}, {model_path_, data_.path()});
    const Tagger tagger = load_tagger(model_path_);
    const TaggerEvaluation result = evaluate(tagger, data_.read(), execution_);
    print(json_ ? json_of(result).dump() : format_evaluation(result));
  }

 private:
  std::string model_path_;
  CorpusArgument data_;
  Execution execution_;
  bool json_ = false;
};

const RegisterKind kind({"tagger", "covey tag", describe});

const Command command(40, [](const Options& covey) {
  const Options tag = covey.subcommand("tag", "Tag sequences of words or other symbols");
  tag.add_command<TrainCommand>("train", "Learn a tagger from tagged sequences");
  add_tag_run(tag);
  tag.add_command<EvalCommand>("eval", "Compare a tagger's tags with the right ones");
});

}  // namespace
}  // namespace covey::cli
