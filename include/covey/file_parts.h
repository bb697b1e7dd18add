#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/parts.h"
#include "covey/table.h"

namespace covey {

struct FileOptions {
  TableOptions table{};
  std::string encoding{};
  /// By name, or by number from 1. Empty means the measurements of the first file.
  std::vector<std::string> columns{};
  MissingValues missing = MissingValues::keep;
  /// Reads the cells as text, and gives each its place in `FileParts::symbols`.
  bool symbols = false;
  std::string weight_column{};  ///< not for sequences

  /// For an HMM. Each file is then one sequence, unless one of the next three says otherwise.
  bool sequences = false;
  std::vector<Index> lengths{};   ///< of the sequences in all the files, of which none spans two
  std::string sequence_column{};  ///< the rows of each name in it must be consecutive
  bool split_at_blank_lines = false;

  Index part_values = kPartValues;
};

/// The rows of some files, one file after another, of which one part at a time is in memory. A
/// plain .npy array is mapped where it lies. Any other table is parsed once, a piece at a time,
/// into a temporary file of 8 bytes a value.
class FileParts final : public LocalParts {
 public:
  explicit FileParts(const std::vector<std::string>& paths, const FileOptions& options = {},
                     const Execution& execution = {});
  FileParts(FileParts&&) noexcept;
  ~FileParts() override;

  const std::vector<PartPlace>& places() const override;
  LoadedPart read(Index number) const override;

  Index rows() const;
  Index dropped_rows() const;
  Index sequences() const;
  const std::vector<std::string>& columns() const;
  /// Whether the names are the first file's own, and not "column1" and so on.
  bool has_header() const;
  /// Each column's texts, in order of first appearance.
  const std::vector<std::vector<std::string>>& symbols() const;
  /// One sentence for each thing that was skipped or is in doubt.
  const std::vector<std::string>& notes() const;

  /// Replaces the values by what `change` makes of a copy of them. No file of yours is written.
  void transform(const std::function<void(MatrixSpan<double>)>& change,
                 const Execution& execution = {});
  /// Shows `visit` a copy of all values, some rows at a time, even where a sequence is longer.
  void for_values(const std::function<void(MatrixSpan<double>)>& visit,
                  const Execution& execution = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace covey
