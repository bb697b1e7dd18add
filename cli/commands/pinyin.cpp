// covey pinyin MODEL [TEXT]
#include "covey/pinyin.h"

#include "core/require.h"
#include "covey/files.h"
#include "io/text.h"
#include "options.h"
#include "saved_tagger.h"
#include "text.h"

namespace covey::cli {
namespace {

Json json_of(const std::vector<PinyinCandidate>& candidates) {
  Json::Array items;
  for (const PinyinCandidate& candidate : candidates) {
    Json& item = items.emplace_back().set("text", candidate.text);
    item.set("syllables", candidate.syllables).set("log_probability", candidate.log_probability);
  }
  return Json().set("candidates", std::move(items));
}

class PinyinCommand {
 public:
  void declare(const Options& options) {
    options.add("MODEL", "", model_path_, "A tagger of syllables with their characters");
    options.add_list("[TEXT]", "", words_,
                     "The keys, such as woaibeijing. Default: each line of standard input");
    options.add("-n", "N", count_, "The number of candidates. Default: 5");
    options.add_flag("--json", json_, "Print JSON, with the syllables and log-probabilities");
  }

  void run() {
    require<ParameterError>(count_ > 0, "-n is {}; expected 1 or more", count_);
    const bool from_input = words_.empty() || words_ == std::vector<std::string>{"-"};
    require<ParameterError>(!from_input || model_path_ != "-",
                            "only one input can be standard input");
    const PinyinDecoder decoder(load_tagger(model_path_));
    if (from_input) return convert_lines(decoder);
    try {
      show(decoder.convert(io::join(words_, " "), count_), '\n');
    } catch (const DataError& error) {
      fail<DataError>("{} cannot read the keys: {}", model_path_, error.what());
    }
  }

 private:
  /// A line that fails gets an empty result, so that the output stays in step with the input.
  void convert_lines(const PinyinDecoder& decoder) {
    const bool interactive = input_is_terminal();
    Index lines = 0;
    Index failures = 0;
    while (const auto line = read_typed_line()) {
      ++lines;
      std::vector<PinyinCandidate> candidates;
      try {
        candidates = decoder.convert(*line, count_);
      } catch (const DataError& error) {
        const auto place = interactive ? "" : fmt::format("standard input, line {}: ", lines);
        complain("error", place + error.what());
        ++failures;
      }
      if (interactive && !json_) {
        show_numbered(candidates);
      } else {
        show(candidates, '\t');
      }
    }
    require<DataError>(interactive || failures == 0, "{} could not read {} of the {} lines",
                       model_path_, failures, lines);
  }

  void show(const std::vector<PinyinCandidate>& candidates, char separator) {
    if (json_) return OutputFile("-").write(json_of(candidates).dump());
    std::string text;
    for (const PinyinCandidate& candidate : candidates) {
      if (&candidate != candidates.data()) text += separator;
      text += candidate.text;
    }
    OutputFile("-").write(text + '\n');
  }

  static void show_numbered(const std::vector<PinyinCandidate>& candidates) {
    for (std::size_t i = 0; i < candidates.size() && !candidates[i].text.empty(); ++i) {
      print(fmt::format("{}. {}  ({})\n", i + 1, candidates[i].text, candidates[i].syllables));
    }
  }

  std::string model_path_;
  std::vector<std::string> words_;
  Index count_ = 5;
  bool json_ = false;
};

const Command command(41, [](const Options& covey) {
  covey.add_command<PinyinCommand>("pinyin", "Turn typed pinyin into Chinese sentences");
});

}  // namespace
}  // namespace covey::cli
