#pragma once

#include <span>
#include <string_view>

#include "covey/matrix.h"
#include "io/descriptor.h"

namespace covey::io {

/// What messages call a scratch file.
constexpr std::string_view kScratchName = "a temporary file (TMPDIR sets their folder)";

/// An empty file without a name, which is gone once it is closed, however the process ends.
Descriptor scratch_file();

/// Some bytes of a file as memory, which the system reads on demand and may take back.
class Mapping {
 public:
  /// For reading. Throws `DataError` if the file is shorter.
  Mapping(const Descriptor& file, Index offset, Index bytes, std::string_view name);
  /// For writing, in a scratch file.
  explicit Mapping(Index bytes);
  Mapping(const Mapping&) = delete;
  ~Mapping();

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(pages_.data() + skipped_), (pages_.size() - skipped_) / sizeof(T)};
  }

 private:
  void map(const Descriptor& file, Index offset, Index bytes, int protection,
           std::string_view name);

  std::span<char> pages_;
  Index skipped_ = 0;
};

}  // namespace covey::io
