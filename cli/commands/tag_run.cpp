// covey tag run MODEL [TEXT]
#include "tag_run.h"

#include "core/require.h"
#include "covey/json.h"
#include "covey/tag_spans.h"
#include "io/lines.h"
#include "io/tagged_text.h"
#include "io/text.h"
#include "outputs.h"
#include "saved_tagger.h"
#include "tagging/characters.h"
#include "terminal.h"

namespace covey::cli {
namespace {

constexpr std::size_t kSymbolsPerBatch = 1 << 16;

enum class Layout { words, characters, column };

using Symbols = std::vector<std::string_view>;

std::vector<std::string> split_line(std::string_view line, Layout layout, const Tagger& tagger) {
  std::vector<std::string> symbols;
  bool in_word = false;
  for (std::string_view character; !line.empty(); line.remove_prefix(character.size())) {
    character = tagging::first_character(line);
    const bool is_space = io::trim(character).empty();
    if (layout == Layout::characters) {
      if (!is_space || tagger.knows(character)) symbols.emplace_back(character);
    } else if (!is_space) {
      (in_word ? symbols.back() : symbols.emplace_back()) += character;
    }
    in_word = !is_space;
  }
  return symbols;
}

Layout line_layout(const Tagger& tagger) {
  return tagger.reads_characters() ? Layout::characters : Layout::words;
}

/// A column, if no line has several symbols before a tab.
Layout find_layout(const InputFile& file, const Tagger& tagger) {
  io::LineReader reader(file);
  while (const auto line = reader.next()) {
    const std::string_view text = io::trim(*line);
    if (line->find('\t') != line->npos || tagger.knows(text)) continue;
    if (split_line(text, line_layout(tagger), tagger).size() > 1) return line_layout(tagger);
  }
  return Layout::column;
}

class RunCommand {
 public:
  void declare(const Options& options) {
    options.add("MODEL", "", model_path_, "A model file");
    options.add("[FILE]", "", input_path_, "The text to tag. Default: standard input");
    options.add("-o,--output", "OUT.tsv", output_path_, "Write here, not to standard output");
    options.add_choice(
        "--layout", {"words", "characters", "column"}, layout_,
        "A sequence on each line, or a symbol on each. Default: found from the text");
    options.add("-n", "N", count_, "Write the N best taggings, a column for each. Default: 1");
    options.add_flag("--spans", spans_, "Write the words or names that tags such as B and I mark");
    options.add_flag("--json", json_, "Write an object for each sequence, with log-probabilities");
    options.add("--encoding", "NAME", encoding_, "Such as UTF-16 or GB18030. Default: UTF-8");
    declare_execution(options, execution_);
  }

  void run() {
    require<ParameterError>(count_ > 0, "-n is {}; expected 1 or more", count_);
    require<ParameterError>(!spans_ || (count_ == 1 && !json_),
                            "--spans goes with neither -n nor --json");
    check_outputs({output_path_}, {model_path_, input_path_});
    tagger_ = load_tagger(model_path_);
    require<ParameterError>(!spans_ || marks_spans(tagger_->model().tags),
                            "--spans needs tags such as B, I and O, which {} lacks", model_path_);
    std::optional<InputFile> file;
    if (input_path_ != "-" || output_path_ != "-" || !input_is_terminal()) {
      file.emplace(input_path_, encoding_);
    }
    if (!layout_) layout_ = file ? find_layout(*file, *tagger_) : line_layout(*tagger_);

    Outputs outputs;
    OutputFile& output = outputs.open(output_path_);
    if (file) {
      io::LineReader reader(*file);
      while (const auto line = reader.next()) take(*line, kSymbolsPerBatch, output);
    } else {
      while (const auto line = read_typed_line()) take(*line, 0, output);
    }
    take("", 0, output);
    outputs.commit();
  }

 private:
  /// Tags the finished sequences once they hold `batch_size` symbols.
  void take(std::string_view line, std::size_t batch_size, OutputFile& output) {
    if (layout_ != Layout::column) {
      open_ = split_line(line, *layout_, *tagger_);
    } else if (!io::trim(line).empty() || tagger_->knows(line)) {
      const std::string_view cell = line.substr(0, line.find('\t'));
      open_.emplace_back(io::trim(cell).empty() ? cell : io::trim(cell));
      return;
    }
    waiting_ += open_.size();
    if (!open_.empty()) batch_.push_back(std::exchange(open_, {}));
    if (waiting_ >= batch_size) tag_batch(output);
  }

  void tag_batch(OutputFile& output) {
    std::vector<Symbols> sequences;
    sequences.reserve(batch_.size());
    for (const auto& symbols : batch_) sequences.emplace_back(symbols.begin(), symbols.end());
    const auto taggings = tagger_->tag_all(sequences, count_, execution_);
    std::string text;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      text += json_    ? as_json(batch_[i], taggings[i])
              : spans_ ? as_spans(sequences[i], taggings[i].front())
                       : as_columns(sequences[i], taggings[i]);
    }
    check_signals();
    erase_progress();
    output.write(text);
    batch_.clear();
    waiting_ = 0;
  }

  Symbols names_of(const Tagging& tagging) const {
    Symbols names;
    for (const Label tag : tagging.tags) names.emplace_back(tagger_->model().tags[tag]);
    return names;
  }

  std::string as_columns(const Symbols& symbols, const std::vector<Tagging>& taggings) const {
    const std::vector<std::string>& tags = tagger_->model().tags;
    std::string text;
    for (std::size_t t = 0; t < symbols.size(); ++t) {
      io::append_tagged_cell(symbols[t], text);
      for (const Tagging& tagging : taggings) {
        io::append_tagged_cell(tags[tagging.tags[t]], text += '\t');
      }
      text += '\n';
    }
    return text + '\n';
  }

  std::string as_spans(const Symbols& symbols, const Tagging& tagging) const {
    const std::string_view gap = tagger_->reads_characters() ? "" : " ";
    std::string text;
    for (const auto& [begin, end, type] : find_spans(names_of(tagging))) {
      io::append_tagged_cell(io::join(std::span(symbols).subspan(begin, end - begin), gap), text);
      if (!type.empty()) io::append_tagged_cell(type, text += '\t');
      text += '\n';
    }
    return text + '\n';
  }

  std::string as_json(const std::vector<std::string>& symbols,
                      const std::vector<Tagging>& taggings) const {
    Json::Array items;
    for (const Tagging& tagging : taggings) {
      const Symbols names = names_of(tagging);
      Json& item = items.emplace_back().set("tags", Json::Array(names.begin(), names.end()));
      item.set("log_probability", tagging.log_probability);
    }
    return Json().set("symbols", symbols).set("taggings", std::move(items)).dump();
  }

  std::string model_path_;
  std::string input_path_ = "-";
  std::string output_path_ = "-";
  std::string encoding_;
  std::optional<Layout> layout_;
  Index count_ = 1;
  bool spans_ = false;
  bool json_ = false;
  Execution execution_;

  std::optional<Tagger> tagger_;
  std::vector<std::string> open_;  // the sequence being read
  std::vector<std::vector<std::string>> batch_;
  std::size_t waiting_ = 0;
};

}  // namespace

void add_tag_run(const Options& tag) {
  tag.add_command<RunCommand>("run", "Tag a text, and write lines of symbol<TAB>tag");
}

}  // namespace covey::cli
