#include "input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  covey::fuzz::use_table(covey::fuzz::input_file(bytes, size, "\x93NUMPY"), {});
  return 0;
}
