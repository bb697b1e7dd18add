#pragma once

#include <optional>

#include "covey/files.h"

namespace covey::io {

/// The lines of a UTF-8 file, whichever way they end. Anything else throws `DataError`.
class LineReader {
 public:
  explicit LineReader(InputFile file);

  /// The next line without its end. It is valid until the next call.
  std::optional<std::string_view> next();
  /// Throws "FILE, line N: `problem`" for the line last read.
  [[noreturn]] void reject(std::string_view problem) const;

 private:
  bool fill();

  InputFile file_;
  std::string buffer_;
  std::size_t begin_ = 0;
  Index number_ = 0;
  bool after_return_ = false;
};

}  // namespace covey::io
