#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "covey/matrix.h"

namespace covey {

/// A file that can be read more than once. Gzip is undone, whatever the name. "-" is standard
/// input, which like any pipe is first copied to a temporary file. Failures throw `DataError`.
/// Copies share one position.
class InputFile {
 public:
  /// With an `encoding`, as iconv names it, the content is converted to UTF-8.
  explicit InputFile(const std::string& path, const std::string& encoding = {});

  /// The path, or "standard input".
  const std::string& name() const { return name_; }
  /// Fills `buffer` as far as the content goes, and returns the count of bytes.
  Index read(std::span<char> buffer);
  /// The first `count` bytes, or all if there are fewer. Rewinds before and after.
  std::string head(Index count);
  void rewind();
  /// The share of the file that has been read, from 0 to 1.
  double share_read() const;
  /// No more content than this can follow a rewind. It is exact unless the file is compressed.
  Index max_size() const;

  /// A file of the same name that holds `bytes`, and whose lines count from `lines_before` + 1.
  InputFile piece(std::string_view bytes, Index lines_before) const;
  Index lines_before() const { return lines_before_; }

 private:
  struct Stream;
  std::string name_;
  Index lines_before_ = 0;
  std::shared_ptr<Stream> stream_;
};

/// A file that appears whole at `commit`, or not at all. "-" is standard output, and a name that
/// ends in .gz is compressed. Failures throw `DataError`.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(OutputFile&&) noexcept;
  ~OutputFile();

  const std::string& path() const;
  void write(std::string_view bytes);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace covey
