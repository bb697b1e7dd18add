#include <cstdint>

#include "../../cli/method.h"
#include "../../cli/text.h"
#include "covey/error.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace covey;
  ModelFile file;
  try {
    file = parse_model({reinterpret_cast<const char*>(bytes), size});
    cli::facts_of(file.fit);
    const auto method = cli::methods()[cli::method_for(file)].make();
    method->describe(file);
    method->sample(file, {.count = 3, .execution = {1}});
  } catch (const Error&) {
    if (file.kind.empty()) return 0;
  }
  // Whatever was read can be written, and read again.
  const std::string text = format_model(file);
  if (parse_model(text).columns != file.columns) std::abort();
  return 0;
}
