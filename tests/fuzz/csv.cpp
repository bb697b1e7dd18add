#include "input.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  // The length picks the options, so that the bytes stay a plain file.
  covey::TableOptions options;
  if (size % 7 == 1) options.separator = ",; \t"[size % 4];
  if (size % 11 == 1) options.decimal_mark = ',';
  if (size % 13 == 1) options.header_row = size % 3;
  if (size % 17 == 1) options.missing = {"-999"};
  covey::fuzz::use_table(covey::fuzz::input_file(bytes, size), options);
  return 0;
}
