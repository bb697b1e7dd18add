#include "outputs.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "core/require.h"
#include "terminal.h"

namespace covey::cli {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const std::string& a, const std::string& b) {
  if (a == "-" || b == "-" || b.empty()) return a == b;
  std::error_code ignored;
  if (fs::is_other(a, ignored)) return false;  // such as /dev/null
  return fs::equivalent(a, b, ignored) || fs::weakly_canonical(fs::absolute(a), ignored) ==
                                              fs::weakly_canonical(fs::absolute(b), ignored);
}

}  // namespace

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  require<ParameterError>(std::ranges::count(inputs, "-") < 2,
                          "only one input can be standard input");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& path = outputs[i];
    if (path.empty()) continue;
    for (const std::string& input : inputs) {
      require<ParameterError>(
          path == "-" || !is_same_file(path, input == "-" ? "/dev/stdin" : input),
          "{} is an input, and would be overwritten", path);
    }
    for (std::size_t j = 0; j < i; ++j) {
      require<ParameterError>(!is_same_file(path, outputs[j]), "two outputs would go to {}",
                              path == "-" ? "standard output" : path);
    }
    // Opening a pipe and closing it again would end it for its reader.
    std::error_code ignored;
    if (!fs::is_other(path, ignored)) const OutputFile trial(path);
  }
}

OutputFile& Outputs::open(const std::string& path) {
  erase_progress();
  if (path != "-") {
    unwind_on_signals();
    // A reader that stops early must not end the program in silence while this file is unfinished.
    std::signal(SIGPIPE, SIG_IGN);
  }
  return files_.emplace_back(path);
}

void Outputs::commit() {
  check_signals();
  for (OutputFile& file : files_) file.commit();
  std::signal(SIGPIPE, SIG_DFL);
  erase_progress();
}

}  // namespace covey::cli
