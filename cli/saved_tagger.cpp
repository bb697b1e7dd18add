#include "saved_tagger.h"

#include <unistd.h>

#include <cstdio>

#include "core/require.h"
#include "covey/tagger_file.h"
#include "io/text.h"
#include "method.h"
#include "text.h"

namespace covey::cli {

Tagger load_tagger(const std::string& path) {
  return read_model(path, load_model(path),
                    [](const ModelFile& file) { return Tagger(tagger_model(file)); });
}

bool input_is_terminal() { return isatty(STDIN_FILENO) != 0; }

std::optional<std::string> read_typed_line() {
  static const bool prompts = input_is_terminal();
  if (prompts) print_aside("> ");
  static bool after_return = false;
  int c = std::getchar();
  if (after_return && c == '\n') c = std::getchar();
  if (c == EOF) {
    if (prompts) print_aside("\n");
    return {};
  }
  std::string line;
  for (; c != EOF && !io::is_line_end(static_cast<char>(c)); c = std::getchar()) {
    line += static_cast<char>(c);
  }
  after_return = c == '\r';
  if (line.starts_with(io::kByteOrderMark)) line.erase(0, io::kByteOrderMark.size());
  return line;
}

}  // namespace covey::cli
