// Data that comes in parts, because it is larger than memory or lies on several machines.
// parts_fit.h fits models to it, and file_parts.h reads it from files.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/hmm.h"

namespace covey {

/// Some of the rows, or none. For an HMM they are whole sequences, and `lengths` must be given. For
/// k-means and mixtures `lengths` is empty, and `weights` has one for each row.
using Part = Sequences;

/// All that a fit asks of its data. Tasks and results are opaque bytes, of a size that does not
/// grow with the data.
class Parts {
 public:
  virtual ~Parts() = default;

  /// Calls `run_task` on every part, and adds the results: each run of `kResultsInSum` neighbours
  /// by `add_results`, then each run of those sums, and so on until one is left.
  virtual std::string run(const std::string& task, const Execution& execution) = 0;
};

constexpr Index kResultsInSum = 8;

/// What speeds up the next pass over one part in one fit, in up to as much memory again as the part
/// takes. Losing it changes nothing but the rounding of k-means' sums. Threads may share it.
class PartCache {
 public:
  PartCache();

  struct State;
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// `number` is the part's place, from 0. With a `cache`, the part's memory must stay where it is.
std::string run_task(std::string_view task, const Part& part, Index number,
                     const PartCache* cache = nullptr, const Execution& execution = {});

std::string add_results(std::span<const std::string> results);

/// Where a part lies in the array or file that it was cut from.
struct PartPlace {
  std::string source{};  ///< such as a file's name; may be empty
  Index first_row = 0;
  Index rows = 0;
  Index first_sequence = 0;
  Index sequences = 0;

  /// The message of an error in the part, with the source, and with rows and sequences counted from
  /// the source's start.
  std::string locate(std::string_view message) const;
};

/// 32 MiB of float64.
constexpr Index kPartValues = Index{1} << 22;

/// Cuts rows into runs of at most `part_values` values, or of one sequence where that is longer.
std::vector<PartPlace> cut_into_parts(Index rows, Index cols, std::span<const Index> lengths = {},
                                      Index part_values = kPartValues);

/// Whether a fit in memory, on data of that many bytes, would need more than this process can have.
bool exceeds_memory(double bytes);

/// A part, and whatever keeps its memory valid.
struct LoadedPart : Part {
  std::shared_ptr<const void> storage{};
};

/// Parts that this process reads itself, one at a time and with all its threads.
class LocalParts : public Parts {
 public:
  virtual const std::vector<PartPlace>& places() const = 0;
  virtual LoadedPart read(Index number) const = 0;

  /// Reads each part in turn. A `DataError` from `visit` gets the part's place.
  void for_each(const std::function<void(const Part&)>& visit,
                const Execution& execution = {}) const;
  std::string run(const std::string& task, const Execution& execution) final;
};

/// Rows that are in memory, or that you have mapped. They must outlive this.
class ArrayParts final : public LocalParts {
 public:
  explicit ArrayParts(const Part& whole, Index part_values = kPartValues);

  const std::vector<PartPlace>& places() const override { return places_; }
  LoadedPart read(Index number) const override;

 private:
  Part whole_;
  std::vector<PartPlace> places_;
};

}  // namespace covey
